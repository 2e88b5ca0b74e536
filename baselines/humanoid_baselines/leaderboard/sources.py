"""What an entry is made from: run folders, policy files and code."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.training.run_folder import RunFolder, base_env_id, core_seconds
from humanoid_envs.errors import InputError
from humanoid_envs.policies import POLICY_FILE, load_policy, locate
from humanoid_envs.scoring.agents import named_factories, names_policy_file

# Env options that leave the task as it is. Any policy can keep a history in its own memory.
SAME_TASK = ("critic_observation", "history", "skin", "backend", "device")


@dataclass
class Source:
    """One agent, and as much of its training as is on record."""

    label: str
    file: Path | None = None  # A policy file, or the file of the code.
    code: str | None = None
    env_id: str | None = None  # The built-in env that it was trained on, or that its env derives from.
    own_env_id: str | None = None
    curve: Path | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # Fields of its `Seed`.
    shared: dict[str, Any] = field(default_factory=dict)  # Fields of the `Entry`.
    departure: str | None = None  # Why it is not a run from scratch on its env's default task.


def read_source(agent: str) -> Source:
    """From an AGENT, as the commands take it."""
    if not names_policy_file(agent):
        module, _, factory = agent.rpartition(":")
        file = Path(module if module.endswith(".py") else f"{module}.py")
        if module.endswith(".py") or (module and file.is_file()):
            return Source(agent, file, f"{file.name}:{factory}")
        return Source(agent, code=agent if module else agent.lower())
    if agent.lower().endswith(".py"):
        raise InputError(f"Name the factory in this file too, as in {agent}:make.")
    file = locate(agent, POLICY_FILE, also_valid=named_factories())
    run = RunFolder(file.parent)
    if file.name != POLICY_FILE or not run.record.exists():
        policy = load_policy(file)
        return Source(agent, file, env_id=policy.base_env_id, own_env_id=policy.metadata.get("env_id"))
    try:
        return _of_run(agent, run)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{run.record}: damaged: {error!r}.") from None


def _of_run(label: str, run: RunFolder) -> Source:
    record = run.read_record()
    if not record["finished"]:
        raise InputError(f"{run.path} is not finished. Continue it with --resume.")
    config = record["config"]
    facts = {"seed": config["seed"], "command": record.get("command", "")}
    if not config.get("init"):  # A later stage knows only its own cost.
        facts |= {"steps": record["steps"], "core_seconds": core_seconds(record)}
    unused = {"ppo", "stream", "dagger"} - {config.get("algorithm")}
    left_out = {"version", "summary", "seed", "threads", "device", "checkpoint_seconds", *unused}
    settings = {key: value for key, value in config.items() if key not in left_out}
    changed = [key for key, value in config["env"].items() if key not in SAME_TASK and value != {}]
    departures = ["went on from other weights"] if config.get("init") else []
    departures += [f"changed the env's {key}" for key in changed]
    departures += ["trained in rounds, which raise reward weights"] if config.get("rounds") else []
    return Source(
        label,
        run.policy,
        env_id=base_env_id(record),
        own_env_id=config["env_id"].removeprefix("humanoid_envs:"),
        curve=run.log if run.log.exists() and "return" in read_log(run.log, finished=True) else None,
        facts=facts,
        shared={"settings": settings, "versions": record["versions"], "hardware": record["hardware"]},
        departure=next(iter(departures), None),
    )
