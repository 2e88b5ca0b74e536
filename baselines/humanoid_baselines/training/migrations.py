"""Settings and records as release 0.1.0 wrote them, brought up to date when they are read."""

from collections.abc import Mapping
from typing import Any

from humanoid_envs.locomotion.conditions import NORMAL_FRICTION

OLD_SHAPING = "humanoid_baselines.shaping:"
CONTACTS = "undesired_contacts"


def renamed(value: Any) -> Any:
    """Settings that name our functions by the modules that they are in now."""
    if isinstance(value, Mapping):
        return {key: renamed(item) for key, item in value.items()}
    if not isinstance(value, str) or not value.startswith(OLD_SHAPING):
        return value
    name = value.removeprefix(OLD_SHAPING)
    return f"humanoid_envs.locomotion.{'terms' if name in ('velocity_error', 'turn_error') else 'shaping'}:{name}"


def implied_collisions(settings: Mapping[str, Any]) -> dict[str, Any]:
    """In version 1, a weight on `undesired_contacts` made every link collide: the env option that does so now."""
    env = table(settings, "env")
    for name, term in table(env, "rewards").items():
        term = term if isinstance(term, Mapping) else {"weight": term}
        function = term.get("function", name)
        if function in (CONTACTS, f"humanoid_envs.locomotion.terms:{CONTACTS}"):
            weight = term.get("weight", float("function" in term))
            if isinstance(weight, int | float) and weight and "collisions" not in env:
                return {"collisions": "floor"}
    return {}


def migrated(settings: Mapping[str, Any], version: Any) -> dict[str, Any]:
    """A recipe's settings, from a file of this version. One that states none is of the latest."""
    settings = renamed(settings)
    if version == 1 and (implied := implied_collisions(settings)):
        settings["env"] |= implied
    return settings | ({"version": 2} if settings.get("version") == 1 else {})


def migrated_record(record: dict[str, Any]) -> dict[str, Any]:
    """A `run.json`, of a training run or a lifetime."""
    if record["version"] == 1 and isinstance(record.get("config"), Mapping):
        record["config"] = config = migrated(record["config"], 1)
        phases = config.get("schedule")
        for phase in phases if isinstance(phases, list) else ():
            match phase:
                case [{"friction": friction}, *_] if friction == NORMAL_FRICTION:
                    phase[0]["friction"] = None  # It stood for "unchanged".
    return record | {"version": 2}


def table(record: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """A table within a stored record, or an empty one."""
    return record[key] if isinstance(record.get(key), Mapping) else {}
