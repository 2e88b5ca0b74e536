"""What houses and planning cost, and whether A* is optimal.

    python benchmarks/planning.py [MAPS]

MAPS is a folder searched for ROS maps (*.yaml) and Moving AI scenarios (*.scen, beside their .map).
"""

import argparse
import copy
import functools
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from humanoid_agents.navigation import Navigator, astar
from humanoid_envs.errors import InputError
from humanoid_envs.houses import (
    TIERS,
    House,
    Target,
    draw_episode,
    generate_house,
    load_house,
    scan,
    shipped_houses,
)


def report(label: str, jobs: Iterable[Callable[[], object]]) -> None:
    """Time each job but the first, which may have to compile."""
    seconds = []
    for job in jobs:
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    print(
        f"{label:<64} median {1e3 * np.median(seconds[1:]):8.3f} ms   worst {1e3 * max(seconds[1:]):8.3f} ms"
    )


def plan(house: House, target: Target, x: float, y: float) -> Navigator:
    """Plan from nothing: the copy has no grid yet."""
    navigator = Navigator()
    navigator.begin(copy.copy(house), target)
    navigator.plan_from(x, y)
    return navigator


def report_planning(label: str, houses: list[House]) -> None:
    rng = np.random.default_rng(0)
    episodes = [(house, draw_episode(house, rng)) for house in houses]
    report(f"plan: {label}", (functools.partial(plan, h, e.goal.target, *e.start[:2]) for h, e in episodes))


def length_errors(scenarios: Path, every: int = 1) -> list[float]:
    """How far the length of each A* path is from the optimum that a Moving AI file records."""
    rows = [line.split("\t") for line in scenarios.read_text().splitlines()[1::every] if line]
    lines = scenarios.with_name(Path(rows[0][1]).name).read_text().splitlines()[4:]
    cost = np.where(np.array([list(line) for line in lines if line]) == ".", 1, np.inf).astype(np.float32)
    errors = []
    for *_, x, y, goal_x, goal_y, optimal in rows:
        goal = np.zeros(cost.shape, bool)
        goal[int(goal_y), int(goal_x)] = True
        path = astar(cost, (int(y), int(x)), goal)
        errors.append(abs(float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum()) - float(optimal)))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", nargs="?", type=Path)
    maps = parser.parse_args().maps
    if maps and not maps.is_dir():
        parser.error(f"{maps} is not a folder")

    rng = np.random.default_rng(0)

    def reset(seed: int, tier: int) -> None:
        draw_episode(generate_house(seed, tier), rng)

    for tier in TIERS:
        report(f"new house and episode: tier {tier}", (functools.partial(reset, s, tier) for s in range(200)))
        report_planning(f"tier {tier}", [generate_house(seed, tier) for seed in range(100)])
    for name in shipped_houses():
        report_planning(name, [load_house(name)] * 30)

    house = generate_house(0, 3)
    episode = draw_episode(house, rng)
    x, y, yaw = episode.start
    poses, spans = np.tile(episode.start, (1024, 1)), np.tile([0, len(house.boxes)], (1024, 1))
    report("scan: 1,024 robots, tier 3", [functools.partial(scan, poses, house.boxes, spans)] * 20)
    obs = {
        "pose": np.array([x, y, np.cos(yaw), np.sin(yaw)], np.float32),
        "velocity": np.zeros(3, np.float32),
    }
    report("navigator call", [functools.partial(plan(house, episode.goal.target, x, y), obs)] * 1000)

    for path in sorted(maps.rglob("*.yaml")) if maps else []:
        label = str(path.relative_to(maps))
        try:
            report(f"load: {label}", [functools.partial(load_house, path)] * 4)
            report_planning(label, [load_house(path)] * 20)
        except InputError as error:
            print(f"plan: skipped. {error}")
    for path in sorted(maps.rglob("*.scen")) if maps else []:
        errors = length_errors(path)
        print(f"A*: {path.name}: {sum(e < 1e-3 for e in errors)} of {len(errors)} optimal to 1e-3")


if __name__ == "__main__":
    main()
