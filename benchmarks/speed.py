"""H1Velocity-v0 beside EnvPool and bare MuJoCo; start-up time; memory; the cost of a user's term.

pip install envpool
python benchmarks/speed.py [--peer-python PYTHON_THAT_HAS_ENVPOOL]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np

from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import measure
from humanoid_envs import RewardTerm

ENV_ID = "H1Velocity-v0"
THREADS = 2
PEER_MOST = 64  # With 1,024 robots, EnvPool is killed on a machine of 24 GB.
PEER = """
import sys, time, envpool, numpy as np
robots, threads = map(int, sys.argv[1:])
envs = envpool.make_gymnasium("H1JoystickGaitTracking-v1", num_envs=robots, num_threads=threads)
actions = np.random.default_rng(0).uniform(-0.2, 0.2, (16, robots, 19))
envs.reset()
calls, start = 0, time.perf_counter()
while time.perf_counter() - start < 2:
    envs.step(actions[calls % 16])
    calls += 1
print(calls * robots / (time.perf_counter() - start))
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


def run(script, *words, python=sys.executable, **variables):
    command = [python, "-c", script, *map(str, words)]
    output = subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, text=True)
    return [float(word) for word in output.stdout.split()]


def stepping(peer_python):
    for interface, robots in (("make", 1), ("make_vec", 256), ("make_vec", 4096)):
        ours = measure(ENV_ID, interface, robots, THREADS, seconds=2)
        (peer,) = run(PEER, min(ours["robots"], PEER_MOST), ours["threads"], python=peer_python)
        rate = ours["steps_per_second"]
        yield ours["interface"], ours["robots"], rate, ours["share_of_bare"], peer, rate / peer


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first time, compiling", "after that"):
            start = time.perf_counter()
            run(FIRST_STEP, NUMBA_CACHE_DIR=cache)
            yield name, time.perf_counter() - start


def own_term_cost(robots=256):
    """Two envs on the same seed and actions, stepped in turn, so that both do the same physics."""

    def knee_bend(state):
        return state.joint_pos[:, state.joints(".*_knee")].mean(axis=1)

    term = RewardTerm(knee_bend, -0.1, schedule=[(0, 0), (10**6, 1)])
    pair = [
        gym.make_vec(ENV_ID, robots, num_threads=THREADS, rewards=each) for each in ({}, {"knee_bend": term})
    ]
    for envs in pair:
        envs.reset(seed=0)
    rng, ratios = np.random.default_rng(0), []
    for step in range(400):
        actions, seconds = rng.uniform(-0.2, 0.2, (robots, 19)), [0.0, 0.0]
        for index in (step % 2, 1 - step % 2):
            start = time.perf_counter()
            pair[index].step(actions)
            seconds[index] = time.perf_counter() - start
        ratios.append(seconds[1] / seconds[0])
    return 100 * (statistics.median(ratios) - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    args = parser.parse_args()
    print_table(("interface", "robots", "steps/s", "of bare", "EnvPool", "ratio"), stepping(args.peer_python))
    print_table(("import, make and step", "seconds"), start_up())
    sizes = {4096: (30, 120), 40_960: (2,)}
    rows = [
        (robots, int(steps), kilobytes / 1000)
        for robots, stretches in sizes.items()
        for steps, kilobytes in zip(np.cumsum(stretches), run(MEMORY, robots, *stretches), strict=True)
    ]
    print_table(("robots", "steps of each", "peak MB"), rows)
    print(f"A user's NumPy term with a schedule costs 256 robots {own_term_cost():.1f}%.")


if __name__ == "__main__":
    main()
