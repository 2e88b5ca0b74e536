"""A short video of the best entry of each track."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from humanoid_baselines.leaderboard.board import Table
from humanoid_baselines.leaderboard.rows import Row
from humanoid_baselines.views import house_walk, walk
from humanoid_envs.adapters.env import HumanoidEnv
from humanoid_envs.rendering.camera import Camera
from humanoid_envs.rendering.video import write_video
from humanoid_envs.scoring.agents import loaded, make_agent
from humanoid_envs.scoring.house import JOINTS_ENV_ID, choose_env
from humanoid_envs.scoring.lifetime import Lifetime
from humanoid_envs.scoring.setting import options_for

SIZE, FRAMES = (400, 300), 150
ICE_STEPS = 60_000
SCENES = {"rough": "on stairs", "continual": f"after {ICE_STEPS:,} steps on ice", "house": "in a test house"}


def clip_name(row: Row) -> str:
    """After what it shows, so that no clip passes for another entry's."""
    return f"clip-{row.entry.checksum()[:12]}.mp4"


def stars(tables: Sequence[Table], track: str) -> list[Row]:
    """The ranked entries of a track that can be filmed without running their code, the leader first."""
    return [row for table in tables if table.track == track for row in table.ranked if not row.entry.is_code]


def write_clips(board: Path, tables: Sequence[Table]) -> None:
    """Film the leaders that have no clip, and remove the clips of those that lead no longer."""
    leaders = [row for track in {table.track for table in tables} for row in stars(tables, track)[:1]]
    for row in leaders:
        if not (path := board / clip_name(row)).exists():
            fps = house_walk.FPS if row.entry.track == "house" else walk.FPS
            with closing(Camera(*SIZE)) as camera:
                write_video(path, itertools.islice(_frames(row, camera), FRAMES), fps)
    for path in board.glob(f"clip-{'[0-9a-f]' * 12}.mp4"):
        if path.name not in map(clip_name, leaders):
            path.unlink()


def _frames(row: Row, camera: Camera) -> Iterator[np.ndarray]:
    entry, seed = row.entry, row.entry.seeds[0]
    agent = loaded(row.folder / seed.agent if seed.is_data else seed.agent)
    if entry.track == "house":
        env_id, options = choose_env(
            agent, entry.walker and row.folder / entry.walker, entry.env_id == JOINTS_ENV_ID
        )
        tour = house_walk.HouseWalk(HumanoidEnv(env_id, tier=2, split="test", **options), agent)
        return house_walk.house_walk_frames(tour, tour, camera)
    if entry.track == "continual":
        life = Lifetime(agent, [("ice", 2 * ICE_STEPS)], 0)
        while life.steps < ICE_STEPS:
            life.live_episode()
        steps: Any = itertools.chain.from_iterable(life.episode() for _ in itertools.count())
        return walk.walk_frames(life.env.unwrapped, steps, camera)
    ground: dict[str, Any] = {"terrain": "stairs_up", "level": 3} if entry.track == "rough" else {}
    env = HumanoidEnv(entry.env_id, **options_for(agent, entry.env_id) | ground)
    return walk.walk_frames(env, walk.walk(env, make_agent(agent, env, 0), 0, (0.7, 0, 0)), camera)
