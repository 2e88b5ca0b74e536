"""The env ids. A change to a task's physics, observation or reward takes a new version number."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.loading import load_object

TABLES = ("observations", "rewards", "terminations", "events")


class Entry(NamedTuple):
    """What an env id stands for. Ours name their task, so that registering them imports nothing."""

    task: Any  # A `Task` class, or `module:name`.
    max_episode_steps: int | None
    summary: str = ""
    options: Mapping[str, Any] = {}
    origin: str | None = None  # For a user's id, the built-in one that it comes from, if any.

    def load(self) -> Any:
        return load_object(self.task) if isinstance(self.task, str) else self.task

    def built_in_id(self) -> str | None:
        """The id of the built-in task that this one is, or derives from."""
        ids = {entry.task: env_id for env_id, entry in TASKS.items() if not entry.options}
        names = (f"{kind.__module__}:{kind.__name__}" for kind in self.load().__mro__)
        return next((ids[name] for name in names if name in ids), None)


ROBUST = {
    "observations": {"lin_vel": {"critic_only": True}},
    "commands": {"forward": (-0.5, 1.0), "sideways": (-0.3, 0.3), "stand_share": 0.1},
    "action_delay": (0.0, 0.04),
    "gains": (0.8, 1.2),
    "motor_strength": (0.8, 1.0),
    "friction": (0.4, 1.2),
    "trunk_mass": (-3.0, 5.0),
    "trunk_com": (0.05, 0.05, 0.02),
    "link_mass": (0.9, 1.1),
    "armature": (0.5, 1.5),
    "joint_friction": (0.0, 1.0),
    "encoder_bias": (-0.015, 0.015),
    "shoves": True,
    "shove_speed": 0.5,
    "shove_seconds": (4.0, 8.0),
    "scale_to_robot": True,
}

TASKS = {
    "H1Velocity-v0": Entry(
        "humanoid_envs.tasks.velocity:VelocityTask", 1000, "An H1 follows a commanded speed and turn rate"
    ),
    "HumanoidWalk-v0": Entry(
        "humanoid_envs.tasks.walk:WalkTask", 1000, "Any biped strides at a commanded velocity"
    ),
    "H1Robust-v0": Entry(
        "humanoid_envs.tasks.walk:WalkTask",
        1000,
        "The same, with delays, shoves and uncertain physics",
        ROBUST,
    ),
    "H1Rough-v0": Entry(
        "humanoid_envs.tasks.rough:RoughTask", 1000, "An H1 crosses stairs, blocks and slopes"
    ),
    "G1Continual-v0": Entry(
        "humanoid_envs.tasks.continual:ContinualTask", 1000, "A G1 walks forward while its world changes"
    ),
    "H1House-v0": Entry("humanoid_envs.tasks.house.task:HouseTask", None, "Steer a walking H1 to a room"),
    "H1HouseJoints-v0": Entry(
        "humanoid_envs.tasks.house.task:HouseJointsTask", None, "The same, joint by joint"
    ),
}


def register(env_id: str, base: Any, **options: Any) -> None:
    """Make an env id of your own: another id with these options as its defaults, or a `Task` class."""
    from humanoid_envs.tasks.task import Task

    if env_id in TASKS:
        raise InputError(f"{env_id} is built in. Choose another id, such as 'My{env_id}'.")
    if not isinstance(base, str) and not (isinstance(base, type) and issubclass(base, Task)):
        raise InputError(f"The base of {env_id} is an env id or a subclass of Task, got {base!r:.80}.")
    entry = find(base) if isinstance(base, str) else Entry(base, 1000)
    origin = origin_of(base) if isinstance(base, str) else entry.built_in_id()
    if origin and not isinstance(base, str):
        entry = Entry(base, TASKS[origin].max_episode_steps)
    limit = options.pop("max_episode_steps", entry.max_episode_steps)
    options = with_options(entry.options, options)
    entry = Entry(entry.task, None if limit == -1 else limit, options=options, origin=origin)
    entry.load().CONFIG.parse(entry.options, env_id)
    gym.registry.pop(env_id, None)  # A file that registers an id may be run twice.
    try:
        # The spec carries the entry, so that it reaches the processes of an AsyncVectorEnv.
        _tell_gymnasium(env_id, entry, registered=entry)
    except gym.error.Error as error:
        raise InputError(f"{env_id!r} cannot be registered: {error}") from None


def find(env_id: str) -> Entry:
    """The entry of a built-in id, or of one that `register` has made."""
    entries = TASKS | {
        key: spec.kwargs["registered"] for key, spec in gym.registry.items() if "registered" in spec.kwargs
    }
    name = env_id.removeprefix("humanoid_envs:")
    if name not in entries:
        raise unknown("env", env_id, entries)
    return entries[name]


def origin_of(env_id: str) -> str | None:
    """The built-in id that this one is, or was registered from."""
    name = env_id.removeprefix("humanoid_envs:")
    return name if name in TASKS else find(env_id).origin


def with_options(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Options with others laid over them. Tables of terms or of settings are merged, and the rest replaced."""
    from humanoid_envs.locomotion.tables import overlay

    merged = {**below, **above}
    for key in below.keys() & above.keys():
        if isinstance(below[key], Mapping) and isinstance(above[key], Mapping):
            if key in TABLES:
                merged[key] = overlay(below[key], above[key])
            elif key in ("commands", "curriculum"):
                merged[key] = {**below[key], **above[key]}
    return merged


def register_built_in() -> None:
    """Make our ids known to `gymnasium.make` and `gymnasium.make_vec`."""
    for env_id, entry in TASKS.items():
        _tell_gymnasium(env_id, entry)


def _tell_gymnasium(env_id: str, entry: Entry, **kwargs: Any) -> None:
    gym.register(
        env_id,
        entry_point="humanoid_envs.adapters.env:HumanoidEnv",
        vector_entry_point="humanoid_envs.adapters.vector:HumanoidVectorEnv",
        max_episode_steps=entry.max_episode_steps,
        kwargs={"env_id": env_id, **kwargs},
    )
