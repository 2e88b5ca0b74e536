"""Our H1 beside EnvPool's and bare MuJoCo; start-up time; memory; the cost of options.

pip install envpool
python benchmarks/speed.py [--peer-python PYTHON_THAT_HAS_ENVPOOL] [--only stepping start_up memory options]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from timing import in_turn

from humanoid_baselines import machine
from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import LEAST_CALLS, Trial, Workload, spread
from humanoid_envs import EventTerm, ObservationTerm, RewardTerm, TerminationTerm

THREADS = 2
SIZES = (1, 16, 64)  # With 1,024 robots, EnvPool is killed on a machine of 24 GB.
ROUNDS, SECONDS = 7, 0.25
PEER = """
import itertools, sys, time, envpool, numpy as np
robots, threads, least_calls = map(int, sys.argv[1:])
envs = envpool.make_gymnasium("H1JoystickGaitTracking-v1", num_envs=robots, num_threads=threads)
actions = itertools.cycle(np.random.default_rng(0).uniform(-0.2, 0.2, (16, robots, 19)))
envs.reset()
for _ in range(300):  # Until the robots no longer fall all at once.
    envs.step(next(actions))
print("ready", flush=True)
for line in sys.stdin:
    seconds, calls, start = float(line), 0, time.perf_counter()
    while time.perf_counter() - start < seconds or calls < least_calls:
        envs.step(next(actions))
        calls += 1
    print(calls * robots / (time.perf_counter() - start), flush=True)
"""
FIRST_STEP = """
import gymnasium as gym
env = gym.make("humanoid_envs:H1Velocity-v0")
env.reset()
env.step(env.action_space.sample())
"""
MEMORY = """
import sys, gymnasium as gym
envs = gym.make_vec("humanoid_envs:H1Velocity-v0", int(sys.argv[1]))
envs.reset(seed=0)
actions = envs.action_space.sample()
for steps in map(int, sys.argv[2:]):
    for _ in range(steps):
        envs.step(actions)
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def run(script, *words, **variables):
    command = [sys.executable, "-c", script, *map(str, words)]
    output = subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, text=True)
    return [float(word) for word in output.stdout.split()]


def interface_for(robots):
    return "make" if robots == 1 else "make_vec"


def stepping(args):
    """Ours and the peer take turns, with the same number of robots and threads."""
    workloads, rows = [Workload("H1Velocity-v0"), Workload("HumanoidWalk-v0")], []
    for robots in SIZES:
        threads, ours, theirs = min(THREADS, robots), [], []
        command = [args.peer_python, "-c", PEER, *map(str, (robots, threads, LEAST_CALLS))]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            trials = [Trial(workload, interface_for(robots), robots, threads) for workload in workloads]
            if "ready\n" not in peer.stdout:
                sys.exit("EnvPool did not start. Give --peer-python, a Python that has it.")
            for _ in range(ROUNDS):
                ours.append([trial.stretch(SECONDS) for trial in trials])
                print(SECONDS, file=peer.stdin, flush=True)
                theirs.append(float(peer.stdout.readline()))
        for workload, (_, rate, _, share) in zip(workloads, np.moveaxis(ours, 0, -1), strict=True):
            figures = spread(rate, ",.0f"), spread(share, ".0%"), spread(rate / theirs, ".2f")
            rows.append((workload.env_id, robots, threads, *figures))
        rows.append(("EnvPool's H1", robots, threads, spread(theirs, ",.0f"), None, None))
    print_table(("env", "robots", "threads", "steps/s", "of bare", "times EnvPool"), rows)


def start_up(_):
    with tempfile.TemporaryDirectory() as cache:
        job = partial(run, FIRST_STEP, NUMBA_CACHE_DIR=cache)
        first, *later = in_turn([job], stretches=6)[0]
    rows = [("first time, compiling", first), ("after that", spread(later, ".2f"))]
    print_table(("import, make and step", "seconds"), rows)


def memory(_):
    sizes = {4096: (30, 60), 40_960: (2,)}
    rows = [
        (robots, int(steps), kilobytes / 1000)
        for robots, stretches in sizes.items()
        for steps, kilobytes in zip(np.cumsum(stretches), run(MEMORY, robots, *stretches), strict=True)
    ]
    print_table(("robots", "steps of each", "peak MB"), rows)


def knees(state):
    return state.joint_pos[:, state.joints(".*_knee")]


def wind(physics, mask):
    physics["xfrc_applied"][mask, physics.model.body("torso_link").id, 0] = physics.uniform(mask, 0.0, 40.0)


TERMS = {
    "observations": {"knees": ObservationTerm(knees, noise=0.01)},
    "rewards": {"knee_bend": RewardTerm(lambda state: knees(state).mean(axis=1), -0.1)},
    "terminations": {"flat": TerminationTerm(lambda state: state.gravity[:, 2] > -0.1)},
    "events": {"wind": EventTerm(wind, on="reset")},
}
RANDOMISED = {
    **{"shoves": True, "trunk_mass": (-3, 5), "trunk_com": (0.05, 0.05, 0.02), "friction": (0.4, 1.2)},
    **{"link_mass": (0.9, 1.1), "gains": (0.8, 1.2), "motor_strength": (0.8, 1), "armature": (0.5, 1.5)},
    **{"encoder_bias": (-0.015, 0.015), "action_delay": (0, 0.04)},
}
OPTIONS = {
    "H1Velocity-v0": {
        "history of 5": {"history": 5},
        "a user's term in each table": TERMS,
        "the critic's view": {"critic_observation": True},
        "a delay, and every randomisation but joint_friction": RANDOMISED,
        "joint_friction": {"joint_friction": (0, 1)},
    },
    "H1Rough-v0": {
        "no height scan": {"observations": {"height_scan": None}},
        "history of 5": {"history": 5},
    },
}


def options(_):
    """Envs on the same seed and actions, stepped in turn, resets included."""
    rows = []
    for env_id, variants in OPTIONS.items():
        workloads, columns = [Workload(env_id, **each) for each in ({}, *variants.values())], []
        for robots, calls in ((1, 500), (256, LEAST_CALLS)):
            steps = [workload.open(interface_for(robots), robots, THREADS)[1] for workload in workloads]
            in_turn(steps, calls, stretches=1)
            default, *others = in_turn(steps, calls)
            columns.append([spread(default / seconds, ".0%") for seconds in others])
        rows += [(env_id, *row) for row in zip(variants, *columns, strict=True)]
    print_table(("env", "with", "1 robot", "256 robots"), rows, "Of the default's speed")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stepping, start_up, memory, options)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    print(machine.processor_line())
    for name in args.only:
        parts[name](args)
