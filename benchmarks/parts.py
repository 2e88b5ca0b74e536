"""All that users wait for besides stepping, each beside its limit: the same work with nothing of ours around it.

python benchmarks/parts.py [PART ...] [--small]

A figure is the median of several stretches, with their range. Scoring, and a long sim2sim, are timed once.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from functools import partial
from itertools import pairwise

import gymnasium as gym
import mujoco
import numpy as np
import torch
from mujoco.batch import Batch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from timing import MENAGERIE, in_turn, time_within

import humanoid_envs
from humanoid_agents.navigation import Navigator
from humanoid_agents.ppo.algorithm import PPO
from humanoid_agents.ppo.devices import fast_matmul
from humanoid_baselines import machine
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.learners import stream_fast
from humanoid_baselines.speed import spread
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs.houses import draw_episode, floor_of, generate_house
from humanoid_envs.physics.simulator import Simulator
from humanoid_envs.scoring import sim2sim as other_model

H1 = "H1Velocity-v0"
MJCFS = (
    MENAGERIE / "berkeley_humanoid/berkeley_humanoid.xml",
    MENAGERIE / "unitree_g1/g1.xml",
)  # 12 and 29 joints
H1_SCENE = MENAGERIE / "unitree_h1/scene.xml"
STRETCH_SECONDS = 0.04


def side_by_side(ours, limit, stretches=5):
    """The seconds a call of each, in each stretch, after a first call that is not counted."""
    ours(), limit()
    seconds = in_turn([ours, limit], stretches=1)
    if seconds[0] > STRETCH_SECONDS:
        return np.hstack([seconds, in_turn([ours, limit], stretches=stretches - 1)])
    return in_turn([ours, limit], math.ceil(STRETCH_SECONDS / seconds[0, 0]), stretches)


def make(env_id, robots, **options):
    return gym.make(env_id, **options) if robots == 1 else gym.make_vec(env_id, robots, **options)


def making(sizes):
    for env_id in (H1, "H1Rough-v0"):
        for robots in sizes(1, 4096):
            job = partial(make, env_id, robots)
            simulator = job().unwrapped.task.robots.simulator
            spec = simulator.scene.spec()

            def limit(spec=spec, simulator=simulator):
                Batch(spec.compile(), simulator.num_envs, simulator.threads)

            yield f"make {env_id}, {robots}", "compile, Batch", *side_by_side(job, limit)
    for file in sizes(*MJCFS):
        jobs = (
            partial(make, "HumanoidWalk-v0", 1, robot=file),
            partial(mujoco.MjModel.from_xml_path, str(file)),
        )
        yield f"make from {file.name}", "from_xml_path", *side_by_side(*jobs, stretches=3)


def resets(sizes):
    for env_id in (H1, "H1Robust-v0", "H1Rough-v0", "G1Continual-v0", "H1House-v0"):
        for robots in sizes(1, 16 if "House" in env_id else 256):
            env = make(env_id, robots)
            simulator = env.unwrapped.task.robots.simulator
            limit = partial(Batch(simulator.model, robots, simulator.threads).reset, keyframe=0)
            yield f"reset {env_id}, {robots}", "Batch.reset", *side_by_side(env.reset, limit)


def policies(sizes):
    policy, weights = humanoid_envs.load_policy("h1-walk"), humanoid_envs.load_weights("h1-walk")
    layers = [np.ascontiguousarray(weights[f"actor.{2 * index}.weight"].T) for index in range(4)]

    def products(x):
        for layer in layers:
            x = x @ layer

    for robots in sizes(1, 256, 4096):
        obs, both = (
            np.zeros((robots, 69), np.float32),
            np.ones((2 * robots, 69), np.float32),
        )  # With its mirror image.
        yield f"policy, {robots}", "products", *side_by_side(partial(policy, obs), partial(products, both))


def ppo_update(sizes):
    for name in sizes("h1-walk", "h1-stock"):
        recipe = load_recipe(name)
        config, envs = (
            recipe.ppo,
            gym.make_vec(H1, recipe.num_envs, autoreset_mode="SameStep", **recipe.env),
        )
        ppo, rows = PPO(envs, config), recipe.num_envs * config.horizon // config.minibatches
        with torch.no_grad():
            samples = ppo._prepare(ppo.collector.collect(ppo._act, config.horizon)[0])
        shapes = [
            (count, *layer.weight.shape)
            for net, count in ((ppo.model.actor, rows * (1 + config.mirror)), (ppo.model.critic, rows))
            for layer in net[::2]
        ]
        factors = [
            (torch.rand(n, inputs), torch.rand(outputs, inputs), torch.rand(n, outputs))
            for n, outputs, inputs in shapes
        ]
        hidden = torch.rand(6, 128, 128)  # Muon takes 15 products for each hidden layer.

        def products(config=config, factors=factors, hidden=hidden):
            for _ in range(config.epochs * config.minibatches):
                for x, weight, gradient in factors:
                    x @ weight.T, gradient @ weight, gradient.T @ x
                for _ in range(15 * (config.optimizer == "muon")):
                    hidden @ hidden

        with fast_matmul():
            yield (
                f"PPO update, {name}",
                "products",
                *side_by_side(partial(ppo._learn, samples, config.kl_target), products),
            )


def streaming(_):
    env = gym.make("G1Continual-v0")
    learner, (obs, _) = stream_fast(env.observation_space, env.action_space, 0), env.reset(seed=0)
    nets = [
        [
            (np.ones(a, np.float32), np.ones((a, b), np.float32), np.ones(b, np.float32))
            for a, b in pairwise(sizes)
        ]
        for sizes in (learner.actor.sizes, learner.critic.sizes)
    ]

    def products():
        for net in nets:  # Two passes forward, and one back.
            for x, weight, gradient in net:
                x @ weight, x @ weight, weight @ gradient, np.outer(x, gradient)

    yield (
        "streaming act and update",
        "its products in NumPy",
        *side_by_side(lambda: learner.update(obs, learner.act(obs), 0.0, obs, False, False), products),
    )


def planning(_):
    house = generate_house(0, 3)
    episode, floor, navigator = draw_episode(house, np.random.default_rng(0)), floor_of(house), Navigator()
    free, width = (floor.areas > 0).ravel(), floor.areas.shape[1]
    steps = [1, width - 1, width, width + 1]
    graph = sparse.diags([free[:-step] & free[step:] for step in steps], steps, format="csr", dtype=float)
    graph.eliminate_zeros()
    start = np.ravel_multi_index(floor.way_out(*episode.start[:2]), floor.areas.shape)

    def plan():
        navigator.begin(house, episode.goal.target)
        navigator.plan_from(*episode.start[:2])

    yield (
        "a plan, tier 3",
        "SciPy's Dijkstra",
        *side_by_side(plan, partial(dijkstra, graph, directed=False, indices=start)),
    )


def rendering(_):
    env = gym.make(H1, render_mode="rgb_array")
    env.reset(seed=0)
    frame, camera = env.render(), env.unwrapped._screen

    def bare():
        viewport = mujoco.MjrRect(0, 0, camera.width, camera.height)
        mujoco.mjr_render(viewport, camera._scene, camera._resources)
        mujoco.mjr_readPixels(frame, None, viewport, camera._resources)

    yield "a frame, 640 x 480", "mjr_render", *side_by_side(env.render, bare)
    env.close()


def scoring(sizes):
    """One episode, and the whole track."""
    tracks = {"velocity": "h1-walk", "walk": "h1-robust", "robust": "h1-robust", "rough": "h1-rough"}
    for track, policy in tracks.items():
        job = partial(humanoid_envs.evaluate, track, policy)
        humanoid_envs.evaluate(track, "do-nothing", episodes=1)  # It loads the compiled code.
        for label, options in sizes(("1 episode", {"episodes": 1}), ("the track", {})):
            seconds = time_within(partial(job, **options), Simulator, "step")
            yield f"evaluate {track}, {label}", "its physics", *np.array(seconds)[:, None]


def sim2sim(sizes):
    policy = humanoid_envs.load_policy("h1-robust")
    simulation = other_model.Simulation(policy, H1_SCENE)
    for episodes, repeats in sizes((1, 3), (8, 1)):
        job = partial(other_model.sim2sim, simulation, other_model.draw_commands(policy, episodes))
        seconds = [time_within(job, mujoco, "mj_step") for _ in range(repeats)]
        yield f"sim2sim, {episodes} x 20 s", "its mj_step", *np.transpose(seconds)


def python(*words):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, *(str(word).replace("OUT", out) for word in words)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def starts(sizes):
    """The smallest job of each command, against importing the libraries that it cannot do without."""
    core = "import gymnasium, mujoco, numba, onnxruntime; numba.njit(lambda: 0)()"
    commands = {
        "list": [],
        "robot": [MJCFS[0]],
        "train": ["h1-walk", "--steps", 1, "--num-envs", 2, "--out", "OUT"],
        "evaluate": ["velocity", "do-nothing", "--episodes", 1, "--json"],
        "sim2sim": ["h1-robust", "--model", H1_SCENE, "--episodes", 1, "--seconds", 0.1],
        "continual": ["--schedule", "ice:1", "--out", "OUT"],
        "navigate": ["--house", "three_rooms", "--goal", "bedroom"],
        "bench": ["--env", H1, "--interface", "make", "--seconds", 0.001],
    }
    jobs = [partial(python, "-c", core), partial(python, "-c", f"{core}; import torch")]
    jobs += [partial(python, "-m", "humanoid_baselines", name, *words) for name, words in commands.items()]
    imports, with_torch, *ours = in_turn(jobs, stretches=sizes(1, 3)[-1])
    for name, seconds in zip(commands, ours, strict=True):
        yield f"humanoid {name}", "imports", seconds, with_torch if name == "train" else imports


def cell(values, form):
    return spread(values, form) if len(values) > 1 else format(values[0], form)


if __name__ == "__main__":
    jobs = making, resets, policies, ppo_update, streaming, planning, rendering, scoring, sim2sim, starts
    parts = {part.__name__: part for part in jobs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--small", action="store_true", help="only the smallest size of each job")
    args = parser.parse_args()
    print(machine.processor_line())
    for name in args.parts or parts:
        rows = []
        for job, limit, ours, its in parts[name](lambda *sizes: sizes[:1] if args.small else sizes):
            form = ",.0f" if np.median(ours) > 0.1 else ".3g"
            rows.append((job, cell(1e3 * ours, form), limit, 1e3 * np.median(its), cell(ours / its, ".2f")))
        print_table(("job", "ms", "limit", "its ms", "ratio"), rows)
