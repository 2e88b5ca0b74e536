"""H1Velocity-v0 beside EnvPool and bare MuJoCo; start-up time; memory; the cost of options.

pip install envpool
python benchmarks/speed.py [--peer-python PYTHON_THAT_HAS_ENVPOOL]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np

from humanoid_baselines.commands.output import print_table
from humanoid_baselines.speed import measure
from humanoid_envs import EventTerm, ObservationTerm, RewardTerm, TerminationTerm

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


def stepping(peer_python, runs=3):
    """Ours and the peer take turns. Each ratio is the median of the runs, then their range."""
    cases = [(ENV_ID, "make", 1), ("G1Continual-v0", "make", 1), (ENV_ID, "make_vec", PEER_MOST)]
    for env_id, interface, robots in cases:
        rows = []
        for _ in range(runs):
            ours = measure(env_id, interface, robots, THREADS, seconds=1.5)
            (peer,) = run(PEER, robots, ours["threads"], python=peer_python)
            rows.append(
                (ours["steps_per_second"], ours["share_of_bare"], peer, ours["steps_per_second"] / peer)
            )
        rate, of_bare, peer, ratio = np.transpose(rows)
        yield env_id, robots, round(np.median(rate)), spread(of_bare), round(np.median(peer)), spread(ratio)


def spread(values):
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first time, compiling", "after that"):
            start = time.perf_counter()
            run(FIRST_STEP, NUMBA_CACHE_DIR=cache)
            yield name, time.perf_counter() - start


def knees(state):
    return state.joint_pos[:, state.joints(".*_knee")]


def wind(physics, mask):
    physics["xfrc_applied"][mask, physics.model.body("torso_link").id, 0] = physics.uniform(mask, 0.0, 40.0)


TERMS = {
    "history": 5,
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
    "default": {},
    "5 frames, and a user's term in each table": TERMS,
    "and a delay, and every randomisation but joint_friction": TERMS | RANDOMISED,
    "and joint_friction": TERMS | RANDOMISED | {"joint_friction": (0, 1)},
    "joint_friction alone": {"joint_friction": (0, 1)},
}


def option_costs(robots=256, steps=300, settling=60):
    """Envs on the same seed and actions, stepped in turn, resets included."""
    envs = {name: gym.make_vec(ENV_ID, robots, num_threads=THREADS, **each) for name, each in OPTIONS.items()}
    seconds = dict.fromkeys(envs, 0.0)
    for each in envs.values():
        each.reset(seed=0)
    for step, actions in enumerate(np.random.default_rng(0).uniform(-0.2, 0.2, (steps, robots, 19))):
        for name, each in envs.items():
            start = time.perf_counter()
            each.step(actions)
            seconds[name] += (time.perf_counter() - start) * (step >= settling)
    return [(name, seconds["default"] / own) for name, own in seconds.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    args = parser.parse_args()
    print_table(("env", "robots", "steps/s", "of bare", "EnvPool", "ratio"), stepping(args.peer_python))
    print_table(("import, make and step", "seconds"), start_up())
    sizes = {4096: (30, 120), 40_960: (2,)}
    rows = [
        (robots, int(steps), kilobytes / 1000)
        for robots, stretches in sizes.items()
        for steps, kilobytes in zip(np.cumsum(stretches), run(MEMORY, robots, *stretches), strict=True)
    ]
    print_table(("robots", "steps of each", "peak MB"), rows)
    print_table(("256 robots with", "of the default's speed"), option_costs())


if __name__ == "__main__":
    main()
