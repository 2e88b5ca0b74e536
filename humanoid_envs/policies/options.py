"""From what a policy file says it observes and drives, to the options of an env that gives it that."""

import json
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from humanoid_envs.archive import parse_header
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes
from humanoid_envs.loading import load_object

MAX_RUN_BYTES = 64_000_000


class _Term(Config):
    frame: str = ""
    unit: str = ""
    built_in: bool = True


class _Interface(Config):
    """The keys of the metadata that say how to build an env. Files of release 0.1.0 have the first three."""

    robot: str
    joint_names: list[str]
    observation_layout: dict[str, int]
    robot_description: dict[str, Any] | None = None
    action_joints: list[str] | None = None
    history: int = 1
    gait_period: float | None = None
    height_scan: dict[Literal["size", "spacing", "ahead", "noise"], Any] = {}  # noqa: RUF012
    observation_terms: dict[str, _Term] | None = None
    unobserved_terms: list[str] = []  # noqa: RUF012


def _interface(metadata: Mapping[str, Any], path: Path) -> _Interface:
    return _Interface.parse(
        {key: metadata[key] for key in _Interface.model_fields if key in metadata}, str(path)
    )


def own_terms(metadata: Mapping[str, Any], path: Path) -> list[str]:
    """The observation terms that are a user's code."""
    terms = _interface(metadata, path).observation_terms if "robot" in metadata else None
    return [name for name, term in (terms or {}).items() if not term.built_in]


def env_options(metadata: Mapping[str, Any], path: Path, run: Path | None) -> dict[str, Any]:
    """A policy file names no code. Users' terms come from its env, if that is registered, or from its `run` folder."""
    if "robot" not in metadata:
        return {}
    made_for = _interface(metadata, path)
    base = str(metadata.get("base_env_id") or metadata.get("env_id"))
    options: dict[str, Any] = {"history": made_for.history}
    if not base.startswith("H1House"):
        options["robot"] = made_for.robot_description or made_for.robot
        if not made_for.robot_description and made_for.robot not in ("h1", "g1"):
            raise InputError(
                f"{path}: made for the robot {made_for.robot!r:.80}, which it does not describe."
            )
    elif made_for.observation_terms is None:
        return options
    if base != "H1House-v0":  # There, the walker drives the joints.
        options["action_joints"] = made_for.action_joints or made_for.joint_names
    seen = list(made_for.observation_terms or made_for.observation_layout)
    terms: dict[str, Any] = dict.fromkeys([*made_for.unobserved_terms, "gait_clock", "height_scan"])
    terms |= {name: {"critic_only": False} for name in seen}
    if "gait_clock" in seen and made_for.gait_period:
        terms["gait_clock"]["period"] = made_for.gait_period
    if "height_scan" in seen:
        terms["height_scan"] |= made_for.height_scan
    if own := own_terms(metadata, path):
        terms |= _as_trained(own, str(metadata.get("env_id")), options, run)
    return options | {"observations": terms, "observation_order": seen}


def _as_trained(names: list[str], env_id: str, options: dict[str, Any], run: Path | None) -> dict[str, Any]:
    settings = {}
    if run and (run / "run.json").is_file():
        config = parse_header(read_bytes(run / "run.json", MAX_RUN_BYTES), "run", run / "run.json").get(
            "config", {}
        )
        trained_with = config.get("env", {}).get("observations", {})
        settings = {name: trained_with[name] for name in names if name in trained_with}
        if source := str(config.get("env_id")).rpartition(":")[0]:
            load_object(f"{source}:__name__")  # Which registers the id.
    if env_id not in gym.registry or not (settings or "registered" in gym.registry[env_id].kwargs):
        return {}
    with closing(gym.make(env_id, observations=settings, **options)) as env:
        terms = env.unwrapped.task.observations.terms  # type: ignore[attr-defined]
    return {name: terms[name] for name in names if name in terms}


def differences(metadata: Mapping[str, Any], description: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    """What a policy needs and an env, given by its `describe()`, has otherwise: the key, and both values."""

    def interface(side: Mapping[str, Any]) -> dict[str, Any]:
        keys = ("robot", "joint_names", "observation_layout", "action_joints", "history", "gait_period")
        known = {key: side[key] for key in keys if key in side}
        if isinstance(scan := side.get("height_scan"), Mapping):
            known["height_scan"] = [scan.get(key) for key in ("size", "spacing", "ahead")]
        if "default_pose" in side:
            known["default_pose"] = np.round(side["default_pose"], 6).tolist()
        if "joint_names" in side:
            known = known | {"action_joints": side["joint_names"], "history": 1} | known
            terms = side.get("observation_terms", {})
            known["terms of your own"] = [
                name for name, term in terms.items() if not term.get("built_in", True)
            ]
        if (side.get("base_env_id") or side.get("env_id")) == "H1House-v0":
            known.pop("action_joints", None)
        return known

    needed, given = interface(metadata), interface(description)
    return [
        (k, v, given[k]) for k, v in needed.items() if k in given and json.dumps(v) != json.dumps(given[k])
    ]
