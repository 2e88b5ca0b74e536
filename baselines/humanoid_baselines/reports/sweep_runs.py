"""Reading a sweep's folder. What is wrong with one run is noted, and costs no other."""

from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from pydantic import NonNegativeInt

from humanoid_baselines.reports.curves import Log, read_log
from humanoid_baselines.reports.measures import checked_score
from humanoid_baselines.sweeps.plan import SWEEP_FILE
from humanoid_baselines.sweeps.sweep_file import MAX_RUNS
from humanoid_baselines.training.run_folder import RunFolder, track_env_id
from humanoid_envs.archive import parse_header
from humanoid_envs.config import Config
from humanoid_envs.errors import InputError, unknown
from humanoid_envs.files import read_bytes
from humanoid_envs.scoring.setting import WALKING_TRACKS


class _Listed(Config):
    name: str
    folder: str
    changes: dict[str, Any] = {}  # noqa: RUF012


class Index(Config):
    """What `sweep.json` says."""

    name: str
    recipe: str
    baseline: str
    seeds: list[NonNegativeInt]
    variants: list[_Listed]


@dataclass
class Run:
    """As much of a run as could be read."""

    seed: int
    folder: RunFolder
    record: dict[str, Any] = field(default_factory=dict)
    log: Log = field(default_factory=dict)
    score: dict[str, Any] | None = None
    problems: list[str] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.record.get("finished") is True

    @property
    def env_id(self) -> str | None:
        """Of the track on which it is scored, if there is one."""
        return env_id if (env_id := str(track_env_id(self.record))) in WALKING_TRACKS else None


@dataclass
class Variant:
    name: str
    changes: dict[str, Any]
    runs: list[Run]

    def values(self, measure: str) -> list[float]:
        """A measure, for each seed that has it."""
        return [run.score[measure] for run in self.runs if run.score and run.score[measure] is not None]


def read_sweep(path: Path) -> tuple[Index, list[Variant]]:
    """The index and the variants, of which the first is the baseline."""
    file = path / SWEEP_FILE
    header = parse_header(read_bytes(file, 10_000_000), "sweep", file)
    index = Index.parse({key: header[key] for key in Index.model_fields if key in header}, str(file))
    names = [listed.name for listed in index.variants]
    if not 1 <= len(names) * len(index.seeds) <= MAX_RUNS:
        raise InputError(f"{file}: a sweep has 1 to {MAX_RUNS:,} runs.")
    if index.baseline not in names:
        raise InputError(f"{file}: {unknown('baseline', index.baseline, names)}")
    if len(set(names)) < len(names) or len(set(index.seeds)) < len(index.seeds):
        raise InputError(f"{file}: a variant or a seed is listed twice.")
    variants = []
    for listed in sorted(index.variants, key=lambda listed: listed.name != index.baseline):
        if PurePath(listed.folder).anchor or ".." in PurePath(listed.folder).parts:
            raise InputError(f"{file}: the folder {listed.folder!r} must lie within the sweep's.")
        runs = [_read_run(path / listed.folder / f"seed-{seed}", seed) for seed in index.seeds]
        variants.append(Variant(listed.name, listed.changes, runs))
    return index, variants


def _read_run(path: Path, seed: int) -> Run:
    run = Run(seed, RunFolder(path))
    try:
        if not path.is_dir():
            raise InputError("missing.")
        run.record = run.folder.read_record()
        if not run.finished:
            raise InputError("unfinished: it failed, was stopped or is still training.")
        if run.env_id:
            run.score = checked_score(path)
    except InputError as error:
        run.problems.append(str(error))
    try:
        run.log = read_log(run.folder.log, run.finished) if run.record else {}
    except InputError as error:
        run.problems.append(str(error))
    return run
