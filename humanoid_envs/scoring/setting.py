"""The env in which an agent is scored or watched: a task's own, giving what the agent observes and drives."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from humanoid_envs.adapters.shared import TaskAdapter
from humanoid_envs.errors import InputError
from humanoid_envs.locomotion.observations import BUILT_IN, FEET, is_built_in
from humanoid_envs.locomotion.physics import Physics
from humanoid_envs.locomotion.tables import EventTerm
from humanoid_envs.policies import OnnxPolicy
from humanoid_envs.policies.commands import CommandRange, command_range
from humanoid_envs.registry import TABLES, find, with_options
from humanoid_envs.tasks.walk import body

INTERFACE = {"robot", "observations", "observation_order", "history", "action_joints"}
ANY_ROBOT = "HumanoidWalk-v0"
ROUGH = "H1Rough-v0"
SCALED = (ANY_ROBOT, ROUGH)  # The tasks that take any robot, and scale their speeds to it.
WALKING_TRACKS = {"H1Velocity-v0": "velocity", ANY_ROBOT: "walk", "H1Robust-v0": "robust"}  # By their envs.
_TIMES: tuple[Literal["reset", "step"], ...] = ("reset", "step")


def env_id_for(agent: Any, default: str = "H1Velocity-v0") -> str:
    """The id of the env that a loaded policy was made for, if that is registered, or else of its base."""
    if not isinstance(agent, OnnxPolicy) or not agent.base_env_id:
        return default
    try:
        find(env_id := str(agent.metadata.get("env_id")))
    except InputError:
        return str(agent.base_env_id)
    return env_id


def command_scale(env: TaskAdapter) -> float:
    """An env's speeds over the H1's."""
    return env.state.robot.scale if env.base_env_id in SCALED else 1.0


def options_for(agent: Any, env_id: str, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The options of `env_id` that suit a loaded agent, with a user's `changes` on top."""
    changes, entry = dict(changes or {}), find(env_id)
    for key in TABLES:
        if not isinstance(changes.get(key, {}), Mapping):
            raise InputError(
                f"{key} is a table of terms, as in --env.{key}.NAME VALUE; got {changes[key]!r:.80}."
            )
    options = dict(getattr(agent, "env_options", {}))
    if isinstance(agent, OnnxPolicy):
        task, made_for = entry.built_in_id(), agent.base_env_id
        if str(task).startswith("H1House") != str(made_for).startswith("H1House"):
            return changes  # The policy's own check then says how the two differ.
        if task not in (*SCALED, made_for):
            options.pop("robot", None)
            usual = {**entry.options, **changes}.get("robot", getattr(entry.load().CONFIG(), "robot", "h1"))
            if usual in ("h1", "g1"):
                agent.check_fits({"env_id": env_id, "robot": usual})
        given = {**entry.options.get("observations", {}), **changes.get("observations", {})}
        for name in agent.own_terms:
            if isinstance(options["observations"][name], Mapping) and name not in given:
                raise InputError(
                    f"{agent.path} observes {name!r}, a term of its author's own, which a policy file does not hold. "
                    f"Give the run's folder instead, or the term: --env.observations.{name}.function FILE.py:NAME."
                )
            if name in given:
                del options["observations"][name]
    return with_options(options, changes)


def keeping_to_commands(agent: Any) -> dict[str, Any]:
    """Options under which an env's commands stay within the range that an agent states."""
    params = {"within": command_range(agent)}
    return {"events": {f"clip_command_on_{on}": EventTerm(_clip_command, on, params=params) for on in _TIMES}}


def _clip_command(physics: Physics, mask: np.ndarray, within: CommandRange) -> None:
    command = physics.robots.state["command"]
    command[mask] = within.clip(command[mask])


def why_unranked(agent: Any, env: TaskAdapter, changes: Mapping[str, Any] | None) -> str | None:
    """What sets a score in this env apart from its track's, if anything does."""
    robot, walker = env.task.robots.robot, getattr(env.task, "walker", None)
    if keys := [*(changes or {}), *(getattr(agent, "env_options", {}).keys() - INTERFACE)]:
        return f"the env's options were changed: {', '.join(keys)}"
    if env.env_id != ANY_ROBOT and robot.name != getattr(type(env.task.config)(), "robot", "h1"):
        return f"the robot is {robot.name}"
    built_in = BUILT_IN | body(command_scale(env))
    for table in (part.observations for part in (env.task, walker) if part):
        for name in table.layout:
            term = table.terms[name]
            usual = built_in[name].noise if name in built_in and env.task.NOISY else 0
            is_stated = name == "height_scan"  # A policy chooses its scanner, and its file says which.
            if name in FEET or not is_built_in(name, term) or (term.noise != usual and not is_stated):
                return f"the track does not give this observation: {name}"
    return None


def ranking(reason: str | None) -> dict[str, Any]:
    """The keys by which a score says whether it is its track's own."""
    return {"ranked": reason is None} | ({"unranked_because": reason} if reason else {})
