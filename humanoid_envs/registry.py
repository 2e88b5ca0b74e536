"""The env ids. A change to a task's physics, observation or reward takes a new version number."""

from typing import NamedTuple

import gymnasium as gym


class Entry(NamedTuple):
    """Where a task is, so that registering it imports nothing."""

    task: str
    max_episode_steps: int | None
    summary: str


TASKS = {
    "H1Velocity-v0": Entry(
        "humanoid_envs.tasks.velocity:VelocityTask", 1000, "An H1 follows a commanded speed and turn rate"
    ),
    "G1Continual-v0": Entry(
        "humanoid_envs.tasks.continual:ContinualTask", 1000, "A G1 walks forward while its world changes"
    ),
    "H1House-v0": Entry("humanoid_envs.tasks.house:HouseTask", None, "Steer a walking H1 to a room"),
    "H1HouseJoints-v0": Entry("humanoid_envs.tasks.house:HouseJointsTask", None, "The same, joint by joint"),
}


def register() -> None:
    """Make the ids known to `gymnasium.make` and `gymnasium.make_vec`."""
    for env_id, entry in TASKS.items():
        gym.register(
            env_id,
            entry_point="humanoid_envs.adapters.env:HumanoidEnv",
            vector_entry_point="humanoid_envs.adapters.vector:HumanoidVectorEnv",
            max_episode_steps=entry.max_episode_steps,
            kwargs={"env_id": env_id},
        )
