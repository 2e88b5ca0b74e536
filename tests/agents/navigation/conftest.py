"""A stand-in for the walking H1: a unicycle that lags, sways, and has shoulders and forearms."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from humanoid_envs.houses import floor_of

BODY = np.array([0.255j, -0.255j, 0.35 + 0.24j, 0.35 - 0.24j, 0.18 + 0.255j, 0.18 - 0.255j, 0.35, -0.12])


def walk(house, episode, navigator, speed_lag=0.4, turn_lag=0.15, shove=None):
    """Run one episode under the rules of the house task. `shove` is (step, dx + dy j)."""
    clearance, dt = floor_of(house).clearance, 0.05
    place, yaw = complex(*episode.start[:2]), episode.start[2]
    speed = turn_rate = length = 0.0
    track, collisions, touching, success = [], 0, False, False
    navigator.begin(house, episode.goal.target)
    for step in range(round((20 + 3 * episode.shortest_path) / dt)):
        if shove and step == shove[0]:
            place += shove[1]
        phase, heading = math.tau * step * dt / 0.8, complex(math.cos(yaw), math.sin(yaw))
        seen = place + 0.04j * math.sin(phase) * heading
        if step % 2 == 0:
            seen_yaw = yaw + 0.03 * math.sin(phase)
            velocity = (
                speed + 0.08 * math.sin(2 * phase),
                0.3 * math.cos(phase),
                turn_rate + 0.24 * math.cos(phase),
            )
            pose = seen.real, seen.imag, math.cos(seen_yaw), math.sin(seen_yaw)
            action = navigator({"pose": np.float32(pose), "velocity": np.float32(velocity)})
        speed += (max(float(action[0]), 0) - speed) * (1 - math.exp(-dt / speed_lag))
        turn_rate += (2 * float(action[1]) - turn_rate) * (1 - math.exp(-dt / turn_lag))
        place, yaw, length = place + speed * dt * heading, yaw + turn_rate * dt, length + speed * dt
        track.append((place.real, place.imag))
        gap = clearance.along((seen + BODY * heading).view(float).reshape(-1, 2)).min()
        collisions += gap < 0.01 and not touching
        touching = gap < (0.1 if touching else 0.01)
        if (
            step > 20
            and episode.goal.contains(seen.real, seen.imag)
            and math.dist(track[-1], track[-21]) < 0.1
        ):
            success = True
            break
    shortest = episode.shortest_path
    return SimpleNamespace(
        success=success,
        spl=success * shortest / max(length, shortest),
        score=success * shortest / max(step * dt - 1, shortest) * 0.5**collisions,
        collisions=collisions,
        track=np.array(track),
        action=action,
    )


@pytest.fixture(name="walk")
def walk_fixture():
    return walk


@pytest.fixture
def public_maps():
    folder = Path(__file__).parents[4] / "shared" / "maps"
    if not folder.is_dir():
        pytest.skip("the public maps are not on this machine")
    return folder
