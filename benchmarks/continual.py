"""The G1's figures, each part in one process.

python benchmarks/continual.py frozen | speed | ranked | returning | untuned | memory | h1
"""

import itertools
import resource
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from mujoco.batch import Batch

from humanoid_agents.streaming.learner import StreamAC
from humanoid_agents.streaming.recall import StreamRecall
from humanoid_agents.streaming.trainer import StreamTrainer
from humanoid_baselines.commands.output import print_phases, print_table
from humanoid_baselines.leaderboard.folders import read_checks
from humanoid_baselines.training.recipe import load_recipe
from humanoid_envs import Condition, Load
from humanoid_envs.physics.scene import SUBSTEPS
from humanoid_envs.scoring.continual import summarize
from humanoid_envs.scoring.lifetime import ENV_ID, Frozen, Lifetime

CHANGES = ("ice", "injured_leg", "backpack")
SEEDS = range(10, 12)  # None was tuned on.


def live_until(life, steps):
    while life.steps < steps:
        life.live_episode()


def lived(agent, schedule, seed, **env_options):
    life = Lifetime(agent, schedule, seed, env_options=env_options)
    live_until(life, life.schedule.steps)
    return summarize(life.episodes, life.schedule)


def frozen():
    """`g1-walk` with learning off, with `stream-fast`'s noise and without."""
    rows = []
    for condition, noisy in itertools.product(("normal", *CHANGES), (True, False)):
        life = Lifetime("stream-fast", condition, 0)
        life.learner = Frozen(life.learner.act if noisy else life.learner.frozen())
        for _ in range(30):
            life.live_episode()
        fallen, finished = life.episodes[life.episodes["fell"]], life.episodes[~life.episodes["fell"]]
        to_fall = np.median(fallen["steps"]) * life.env.unwrapped.dt if len(fallen) else None
        turns = np.abs(finished["turn_deg"])
        rows.append(
            (
                condition,
                noisy,
                len(finished),
                to_fall,
                *((turns.mean(), turns.max()) if len(turns) else [None] * 2),
            )
        )
    print_table(("condition", "noise", "finished, of 30", "median s to a fall", "mean turn", "largest"), rows)


def speed():
    """Episodes with learning on take turns with bare `mujoco.batch`, which replays one of them."""
    rows = []
    for agent in ("stream-ac", "stream-fast", "stream-recall"):
        earlier = [(name, 4000) for name in ("normal", *CHANGES)] if agent == "stream-recall" else []
        life = Lifetime(agent, [*earlier, ("normal", 10**6)], 0)
        live_until(life, 4000 * len(earlier) + 2000)  # Each context that it knows costs time.
        simulator = life.env.unwrapped.task.robots.simulator
        recorded = [(simulator.batch.state.copy(), simulator.ctrl.copy()) for _ in life.episode()]
        bare, first, seconds, bare_seconds, turns = Batch(simulator.model, 1, 1), life.steps, 0.0, 0.0, 25
        for _ in range(turns):
            start = time.process_time()
            life.live_episode()
            seconds += (middle := time.process_time()) - start
            ctrl = bare.ctrl
            for step in range(1, len(recorded)):
                if step % 20 == 1:  # Without feedback, the least difference would end in a fall.
                    bare.state[:] = recorded[step - 1][0]
                ctrl[:] = recorded[step][1]
                bare.step(nstep=SUBSTEPS)
            bare_seconds += time.process_time() - middle
        rate, bare_rate = (life.steps - first) / seconds, turns * (len(recorded) - 1) / bare_seconds
        rows.append((agent, getattr(life.learner, "num_contexts", None), rate, bare_rate, rate / bare_rate))
    print_table(("agent", "contexts", "steps a second", "bare", "fraction"), rows)


def ranked():
    """The lifetimes that `humanoid leaderboard verify leaderboard/stream-recall --record` has recorded."""
    rows, keys = [], ("score", "forgetting", "relearning_cost")
    for name, check in read_checks(Path(__file__).parents[1] / "leaderboard").items():
        for result in check.results if name.startswith("stream") else ():
            rounds = result["phases"][:6], result["phases"][6:]
            drifts = [row["heading_drift_deg"] for row in result["phases"] if row["heading_drift_deg"]]
            falls = [sum(row["falls"] for row in each) for each in rounds]
            rows.append((name, *map(result.get, keys), *falls, np.median(drifts), max(drifts)))
    print_table(("entry", *keys, "falls, round 1", "round 2", "median drift", "largest"), rows)


def two_rounds(first, second, seeds=SEEDS, agent="stream-recall", **env_options):
    """Each condition for 40,000 steps, and later for 20,000, with the normal floor before each."""
    changes = [(each, 40_000) for each in first] + [(each, 20_000) for each in second]
    schedule = [phase for change in changes for phase in (("normal", 5000), change)]
    lives = [lived(agent, schedule, seed, **env_options)["phases"] for seed in seeds]
    rows = [
        (
            same[0]["condition"],
            same[0]["steps"],
            *(", ".join(f"{row[key]:.0f}" for row in same) for key in ("falls", "score")),
        )
        for same in zip(*lives, strict=True)
    ]
    print_table(("condition", "steps", "falls, by seed", "score"), rows)


def returning():
    """Friction 0.15 comes back as 0.13, a leg's 20% as 17%, and 15 kg as 17."""
    others = [
        Condition(name="ice", friction=0.13),
        Condition(name="injured_leg", torque_share={"right_leg": 0.17}),
        Condition(name="backpack", loads=(Load(mass=17),)),
    ]
    two_rounds(CHANGES, others)


def untuned():
    """Conditions that no setting was chosen on."""
    two_rounds(*[("slope", "wind", "delay")] * 2)


def memory():
    """30 changes, among more conditions than it has contexts."""
    names = (
        *CHANGES,
        "slope",
        "wind",
        "delay",
        "ice+backpack",
        "wind+injured_leg",
        "delay+backpack",
        "normal",
    )
    life, rows = (
        Lifetime("stream-recall", [("normal", 5000), *[(name, 10_000) for name in names] * 3], 10),
        [],
    )
    for changes in range(0, 31, 5):
        live_until(life, life.schedule.starts[changes + 1])
        state = sum(array.nbytes for array in life.learner.get_state().values())
        rows.append(
            (
                changes,
                life.learner.num_contexts,
                state,
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
            )
        )
    print_table(("changes", "contexts", "bytes of state", "peak MB"), rows)
    print_phases(summarize(life.episodes, life.schedule)["phases"])


def h1():
    """No streaming weights are shipped for the H1, so it first learns the normal floor from scratch."""
    env = gym.make(ENV_ID, robot="h1", schedule="normal")
    walker = StreamAC(env.observation_space, env.action_space, 0, load_recipe("stream-ac").stream)
    trainer = StreamTrainer(env, walker)
    while trainer.steps < 1_000_000:
        metrics = trainer.iterate()
    print_table(("after pretraining", ""), metrics.items())

    def agent(observation_space, action_space, seed):
        velocities = {"stream": {"recall": {"predicted": [*range(6), *range(31, 50)]}}}
        learner = StreamRecall(
            observation_space, action_space, seed, load_recipe("stream-recall", velocities).stream
        )
        learner.set_weights(walker.weights())
        return learner

    two_rounds(CHANGES, CHANGES, SEEDS[:1], agent, robot="h1")


if __name__ == "__main__":
    {part.__name__: part for part in (frozen, speed, ranked, returning, untuned, memory, h1)}[sys.argv[1]]()
