"""The navigator on the real robot: the house track, ROS maps, the envs' speed, and the lookahead.

    python benchmarks/house.py [MAPS] [--only track maps speed lookahead] [--picture FILE]

MAPS is a folder searched for ROS maps (*.yaml).
"""

import argparse
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from humanoid_agents.navigation import Navigator, PursuitConfig
from humanoid_baselines.views.house_plan import draw_house_plan
from humanoid_baselines.views.house_walk import HouseWalk
from humanoid_envs import evaluate, load_policy
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.files import atomic
from humanoid_envs.houses import House, floor_of, load_house, make_goal
from humanoid_envs.physics.scene import CONTROL_DT
from humanoid_envs.physics.simulator import available_cores
from humanoid_envs.scoring.house import MEASURES
from humanoid_envs.tasks.house.task import WALKER

PARTS = ("track", "maps", "speed", "lookahead")
LOOKAHEADS = {"too short": 0.15, "default": PursuitConfig().lookahead, "too long": 2.0}


def show(label: str, result: dict[str, Any], keys: Any = MEASURES, suffix: str = "") -> None:
    values = [(key, result[key + suffix]) for key in keys]
    print(f"{label:<28}", *(f"{k} {v:.3f} " if isinstance(v, float) else f"{k} {v} " for k, v in values))


def track(args: argparse.Namespace) -> None:
    for agent in ("navigator", "do-nothing"):
        start = time.perf_counter()
        result = evaluate("house", agent, num_threads=args.threads, walker=args.walker)
        show(f"{agent}, in {time.perf_counter() - start:.1f} s", result)
        for tier in (1, 2, 3) if agent == "navigator" else ():
            show(f"  tier {tier}", result, suffix=f"_tier{tier}")


def far_ends(house: House) -> list[tuple[float, float]]:
    """Two open places of the largest connected area, each the farthest by path from the one before."""
    floor = floor_of(house)
    largest = np.bincount(floor.areas[floor.areas > 0]).argmax()
    points = floor.clearance.points(np.argwhere((floor.areas == largest) & (floor.clearance.values > 0.6)))
    ends = [tuple(point) for point in points[:1].tolist()]
    for _ in range(2 * len(ends)):
        distances = make_goal(house, ends[-1], ends[-1]).field.along(points)
        ends.append(tuple(points[distances.argmax()].tolist()))
    return ends[1:]


def maps(args: argparse.Namespace) -> None:
    for path in sorted(args.maps.rglob("*.yaml")) if args.maps else []:
        house = load_house(path)
        if not floor_of(house).areas.any() or not (ends := far_ends(house)):
            print(f"{path.name}: too small to walk in")
            continue
        env = HumanoidEnv("H1House-v0", house=house, walker=args.walker)
        for start, goal in (ends, ends[::-1]):
            result = HouseWalk(
                env, "navigator", options={"start_pose": (*start, 0), "goal_xy": goal}
            ).result()
            keys = "outcome", "shortest_path", "seconds", "spl", "collisions"
            show("{} from ({:.2f}, {:.2f})".format(path.parent.name, *start), result, keys)


def speed(args: argparse.Namespace) -> None:
    """Control steps a second of robots that walk, with every reset counted. The envs take turns."""
    walker, count = load_policy(args.walker), args.robots

    def ahead(obs: dict[str, np.ndarray]) -> np.ndarray:
        """Head straight for the goal, and so lean on walls much of the time, which is the dearest physics."""
        x, y = obs["goal"].T
        return np.stack([np.clip(x, 0, 1) * (abs(y) < x), np.arctan2(y, x).clip(-1, 1) / 2], axis=1)

    def joints(obs: dict[str, np.ndarray]) -> np.ndarray:
        return walker(np.insert(obs["body"], [9] * 3, ahead(obs) @ [[1, 0, 0], [0, 0, 2]], axis=1))

    navigators: dict[int, tuple[House, Navigator]] = {}

    def navigate(obs: dict[str, np.ndarray]) -> np.ndarray:
        env, actions = envs["H1House-v0 navigator"], np.zeros((count, 2))
        for i, (house, goal) in enumerate(zip(env.houses, env.goals, strict=True)):
            if i not in navigators or navigators[i][0] is not house:
                navigators[i] = house, Navigator()
                navigators[i][1].begin(house, goal.target)
            actions[i] = navigators[i][1]({key: rows[i] for key, rows in obs.items()})
        return actions

    agents = {
        "H1Velocity-v0": walker,
        "H1House-v0 navigator": navigate,
        "H1House-v0 into walls": ahead,
        "H1HouseJoints-v0 into walls": joints,
    }
    envs: dict[str, Any] = {}
    for name in agents:
        env_id = name.split()[0]
        options = {"walker": walker} if env_id == "H1House-v0" else {}
        envs[name] = gym.make_vec(
            env_id, count, num_threads=args.threads, autoreset_mode="SameStep", **options
        )
    obs = {name: env.reset(seed=0)[0] for name, env in envs.items()}
    seconds, resets = dict.fromkeys(envs, 0.0), dict.fromkeys(envs, 0)
    for turn in range(31):  # A simulated second each. The first compiles, and is not counted.
        for name, env in envs.items():
            for _ in range(round(1 / env.dt)):
                action, start = agents[name](obs[name]), time.perf_counter()
                obs[name], _, terminated, truncated, _ = env.step(action)
                seconds[name] += (time.perf_counter() - start) * (turn > 0)
                resets[name] += int((terminated | truncated).sum()) * (turn > 0)
    for name, spent in seconds.items():
        rate, share = 30 / CONTROL_DT * count / spent, seconds["H1Velocity-v0"] / spent
        print(f"{name:<28} {rate:,.0f} control steps/s, {share:.0%} of H1Velocity-v0, {resets[name]} resets")


def lookahead(args: argparse.Namespace) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 4.6), dpi=110, layout="compressed")
    env = HumanoidEnv("H1House-v0", house="three_rooms", walker=args.walker)
    ends = {"start_pose": (2.2, 0.6, 1.57), "goal_xy": (4.2, 0.6)}
    for axes, (name, metres) in zip(figure.subplots(1, 3), LOOKAHEADS.items(), strict=True):
        navigator = Navigator(pursuit=PursuitConfig.looking_ahead(metres))
        result = evaluate("house", navigator, episodes=90, num_threads=args.threads, walker=args.walker)
        show(f"lookahead {metres} m", result)
        walk = HouseWalk(env, navigator, options=ends)
        title = "{outcome} after {seconds:.1f} s, collisions: {collisions}".format(**walk.result())
        handles = draw_house_plan(axes, env.house, walk.first_plan, np.array(walk.track))
        axes.set(xlim=(1, 5), ylim=(-0.2, 3.2), title=f"{metres:g} m: {name}\n{title}")
        for label in axes.texts:
            label.set_visible(False)
    figure.legend(handles=handles, loc="outside lower center", ncols=6, frameon=False)
    if args.picture:
        with atomic(args.picture) as temporary:
            figure.savefig(temporary, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--picture", type=Path, help="where to write the lookahead comparison")
    parser.add_argument("--walker", default=WALKER)
    parser.add_argument("--robots", type=int, default=256)
    parser.add_argument("--threads", type=int, default=available_cores())
    args = parser.parse_args()
    if args.maps and not args.maps.is_dir():
        parser.error(f"{args.maps} is not a folder")
    for part in (track, maps, speed, lookahead):
        if part.__name__ in args.only:
            part(args)


if __name__ == "__main__":
    main()
