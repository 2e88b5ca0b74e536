"""All that users wait for besides stepping, each beside its limit: the same work with nothing of ours around it.

python benchmarks/parts.py [PART ...]
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise

import gymnasium as gym
import mujoco
import numpy as np
import torch
from mujoco.batch import Batch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import humanoid_envs
from humanoid_agents.navigation import Navigator
from humanoid_agents.ppo.algorithm import PPO
from humanoid_agents.ppo.devices import fast_products
from humanoid_baselines.cli import COMMANDS
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.learners import stream_fast
from humanoid_baselines.speed import measure
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs.houses import draw_episode, floor_of, generate_house
from humanoid_envs.physics.simulator import available_cores

H1 = "H1Velocity-v0"


def side_by_side(ours, limit, seconds=0.6):
    """The median seconds of each, called in turn after a first call."""
    ours(), limit()
    times, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end or len(times) < 2:
        stamps = [time.perf_counter()]
        for job in (ours, limit):
            job()
            stamps.append(time.perf_counter())
        times.append(np.diff(stamps))
    return np.median(times, axis=0)


def resets():
    for env_id, robots in (
        (H1, 1),
        (H1, 256),
        ("G1Continual-v0", 1),
        ("G1Continual-v0", 256),
        ("H1House-v0", 16),
    ):
        env = gym.make(env_id) if robots == 1 else gym.make_vec(env_id, robots)
        simulator = env.unwrapped.task.robots.simulator
        bare = Batch(simulator.model, robots, simulator.threads)
        yield (
            f"reset {env_id}, {robots}",
            "Batch.reset",
            *side_by_side(env.reset, partial(bare.reset, keyframe=0)),
        )


def policies():
    policy, weights = humanoid_envs.load_policy("h1-walk"), humanoid_envs.load_weights("h1-walk")
    layers = [np.ascontiguousarray(weights[f"actor.{2 * index}.weight"].T) for index in range(4)]

    def products(x):
        for layer in layers:
            x = x @ layer

    for robots in (1, 256, 4096):
        obs, both = (
            np.zeros((robots, 69), np.float32),
            np.ones((2 * robots, 69), np.float32),
        )  # With its mirror image.
        yield f"policy, {robots}", "products", *side_by_side(partial(policy, obs), partial(products, both))


def ppo_update():
    for name in ("h1-walk", "h1-stock"):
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

        with fast_products():
            yield (
                f"PPO update, {name}",
                "products",
                *side_by_side(partial(ppo._learn, samples, config.kl_target), products),
            )


def streaming():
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
        "products",
        *side_by_side(lambda: learner.update(obs, learner.act(obs), 0.0, obs, False, False), products),
    )


def planning():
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


def rendering():
    env = gym.make(H1, render_mode="rgb_array")
    env.reset(seed=0)
    frame, camera = env.render(), env.unwrapped._screen

    def bare():
        viewport = mujoco.MjrRect(0, 0, camera.width, camera.height)
        mujoco.mjr_render(viewport, camera._scene, camera._resources)
        mujoco.mjr_readPixels(frame, None, viewport, camera._resources)

    yield "a frame, 640 x 480", "mjr_render", *side_by_side(env.render, bare)
    env.close()


def scoring():
    bare = measure(H1, "make_vec", 256, available_cores(), 1.0)["bare_steps_per_second"]
    start = time.perf_counter()
    command("-m", "humanoid_baselines", "evaluate", "velocity", "h1-walk", "--json")
    yield "humanoid evaluate velocity", "bare steps", time.perf_counter() - start, 448_000 / bare


def command(*words):
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def starts():
    """The smallest job of each command, against importing the libraries that it cannot do without."""
    core = "import gymnasium, mujoco, numba, onnxruntime; numba.njit(lambda: 0)()"
    jobs = {
        "list": "list",
        "train": "train h1-walk --steps 1 --num-envs 2 --out {out}",
        "evaluate": "evaluate velocity do-nothing --episodes 1 --json",
        "continual": "continual --schedule ice:1 --out {out}",
        "navigate": "navigate --house three_rooms --goal bedroom",
        "bench": "bench --env H1Velocity-v0 --interface make --seconds 0.001",
    }

    def run(words):
        with tempfile.TemporaryDirectory() as out:
            command("-m", "humanoid_baselines", *words.format(out=out).split())

    for name in COMMANDS:
        words, libraries = jobs.get(name, f"{name} --help"), core + "; import torch" * (name == "train")
        label = f"humanoid {name}" + " --help" * (name not in jobs)
        yield label, "imports", *side_by_side(partial(run, words), partial(command, "-c", libraries), 0)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (resets, policies, ppo_update, streaming, planning, rendering, scoring, starts)
    }
    rows = [row for name in sys.argv[1:] or parts for row in parts[name]()]
    print_table(
        ("job", "ms", "limit", "its ms", "ratio"),
        [(job, 1e3 * a, limit, 1e3 * b, a / b) for job, limit, a, b in rows],
    )
