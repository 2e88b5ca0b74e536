"""20M random and extreme actions across the envs: all outputs finite, no robot through a wall, memory flat.

python benchmarks/extreme_actions.py [--share 0.01] [--env ENV_ID ...]
"""

import argparse
import math
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
from numba import njit

from humanoid_baselines.commands.output import print_table

ROBOTS = 256
ACTIONS = {  # One action of H1House-v0 is five control steps.
    "H1Velocity-v0": 9_000_000,
    "G1Continual-v0": 9_700_000,
    "H1HouseJoints-v0": 1_000_000,
    "H1House-v0": 300_000,
}
OPTIONS = {
    "H1Velocity-v0": {"shoves": True, "friction": (0.1, 1.5)},
    "G1Continual-v0": {
        "schedule": [
            (name, 2_000_000) for name in ("normal", "ice", "injured_leg", "backpack", "ice+backpack")
        ]
    },
}


def actions(shape, rng):
    """Each robot is gentle, uniform, bang-bang, held at a corner or far out of bounds, for 40 steps at a time."""
    while True:
        kind, corner = rng.integers(5, size=(shape[0], 1)), rng.choice([-1.0, 1.0], shape)
        ahead = np.where(rng.random(shape) < 0.5, 1.0, 0.0)
        held = ahead if shape[1] == 2 else corner  # Steering at full speed ends at a wall.
        for _ in range(40):
            draw = rng.uniform(-1, 1, shape)
            yield np.choose(kind, [draw / 5, draw, np.sign(draw), held, draw * 1e30])


@njit
def crossings(before, after, moved, boxes, spans):
    """How often a pelvis went through the middle of a solid, below its top."""
    count = 0
    for i in np.flatnonzero(moved):
        for box in boxes[spans[i, 0] : spans[i, 1]]:
            yaw = box[2] if box[3] >= box[4] else box[2] + math.pi / 2
            cos, sin = math.cos(yaw), math.sin(yaw)
            a, b = before[i, :2] - box[:2], after[i, :2] - box[:2]
            side_a, side_b = cos * a[1] - sin * a[0], cos * b[1] - sin * b[0]
            if side_a * side_b < 0 and after[i, 2] < box[5]:
                at = a + (b - a) * side_a / (side_a - side_b)
                count += abs(cos * at[0] + sin * at[1]) < max(box[3], box[4])
    return count


def not_finite(value):
    if isinstance(value, dict | tuple):
        return sum(map(not_finite, value.values() if isinstance(value, dict) else value))
    return int((~np.isfinite(value)).sum()) if value.dtype.kind == "f" else 0


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 // 10**6


def trial(env_id, total):
    envs = gym.make_vec(f"humanoid_envs:{env_id}", ROBOTS, **OPTIONS.get(env_id, {}))
    envs.reset(seed=0)
    native, drawn = envs.unwrapped, actions(envs.action_space.shape, np.random.default_rng(0))
    houses = getattr(native.task, "episodes", None)
    moved, memory, taken, bad, through, touches = np.ones(ROBOTS, bool), [], 0, 0, 0, 0
    while taken < total:
        before, result = native.state.base_pos.copy(), envs.step(next(drawn))
        bad += not_finite(result)
        taken += int(moved.sum())
        if houses:
            through += crossings(before, native.state.base_pos.copy(), moved, houses.boxes, houses.spans)
            touches += int(native.state.new_collisions[moved].sum())
        moved = ~(result[2] | result[3])
        if taken >= total * (len(memory) + 1) / 4:
            memory.append(str(megabytes()))
    walls = (touches, through) if houses else (None, None)
    return native.env_id, taken, bad, native.divergences, *walls, ", ".join(memory)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="of the 20M")
    parser.add_argument("--env", nargs="+", default=list(ACTIONS))
    args = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # Divergences are counted.
    wall, ends = np.array([[0, 0, 0, 2, 0.05, 2.5, 0]]), np.array([[[0, -0.1, 1]], [[0, 0.1, 1]]])
    assert crossings(*ends, np.ones(1, bool), wall, np.array([[0, 1]])) == 1
    rows = [trial(name, ACTIONS[name] * args.share) for name in args.env]
    print_table(("env", "actions", "not finite", "diverged", "collisions", "through", "MB by quarter"), rows)
    raise SystemExit(any(row[2] or row[5] for row in rows))
