"""The files that a run's settings name: what must travel with the run, and must not change under it."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes
from humanoid_envs.policies import POLICY_FILE, WEIGHTS_FILE, locate, shipped_policies

MAX_BYTES = 256_000_000
OURS = ("humanoid_envs", "humanoid_agents", "humanoid_baselines")  # An upgrade is no edit.
# Settings that may name a shipped policy or a run folder, and the file of it that they read.
RUN_FILES = {"init": WEIGHTS_FILE, "env.walker": POLICY_FILE, "agent": POLICY_FILE}
_CODE = re.compile(r"(.+\.py):[\w./-]+")
_MODULE = re.compile(r"((?!\d)\w+(?:\.\w+)*):(?!\d)[\w./-]+")
_IN_SCHEDULE = re.compile(r"[^,+]+?\.(?:py|toml)(?=[:,+]|$)")  # As in "ice:2000,gusts.py:wind:500".


class Input(NamedTuple):
    path: Path
    root: Path | None = None  # For a module, the folder from which it is imported.

    @property
    def installed(self) -> bool:
        return self.root is not None and self.root.name in ("site-packages", "dist-packages")


def map_files(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """Settings with `change(dotted name, text)` in place of each text, or of the part of it that names a file."""
    if isinstance(value, Mapping):
        return {name: map_files(item, change, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_files(item, change, f"{key}.{index}") for index, item in enumerate(value)]
    if not isinstance(value, str) or key == "summary":
        return value
    if key.endswith("schedule") and _IN_SCHEDULE.search(value):
        return _IN_SCHEDULE.sub(lambda file: change(f"{key}.{Path(file[0]).name}", file[0]), value)
    file = code[1] if (code := _CODE.fullmatch(value)) else value
    return change(key, file) + value[len(file) :]


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Settings with the paths in them taken as relative to `folder`."""

    def anchor(key: str, text: str) -> str:
        if key in RUN_FILES and text.lower() in shipped_policies():
            return text
        is_path = key == "init" or text.endswith(".py") or (key != "extends" and _exists(key, folder / text))
        return str((folder / text).resolve()) if is_path else text

    return map_files(settings, anchor)


def find_inputs(settings: Mapping[str, Any]) -> dict[str, Input]:
    """The files behind settings, and those that they import or name, by names that outlast a move of the project."""
    found: dict[str, Input] = {}
    seen: set[Path] = set()

    def add(key: str, file: Input) -> None:
        found[key] = file
        if file.path not in seen and file.path.is_file():
            seen.add(file.path)
            for name, other in _needed_by(key, file):
                add(name, other)

    def note(key: str, text: str) -> str:
        if key == "init" or (key == "env.walker" and not _MODULE.fullmatch(text)):
            add(key, Input(locate(text, RUN_FILES[key]).resolve()))
        elif text.endswith(".py") or _exists(key, Path(text)):
            add(key, Input(locate(Path(text), RUN_FILES.get(key, "")).resolve()))
        elif module := _MODULE.fullmatch(text):
            for name, file in _modules(module[1], _import_path()):
                add(name, file)
        return text

    map_files(settings, note)
    return found


def digests(inputs: Mapping[str, Input]) -> dict[str, str]:
    """The SHA-256 of each file. The line ends of code do not count: git changes them."""
    hashes = {}
    for path in {file.path for file in inputs.values()}:
        content = read_bytes(path, MAX_BYTES)
        plain = content.replace(b"\r\n", b"\n") if path.suffix == ".py" else content
        hashes[path] = hashlib.sha256(plain).hexdigest()
    return {key: hashes[file.path] for key, file in inputs.items()}


def edited(inputs: Mapping[str, Input], before: Mapping[str, str]) -> Path | None:
    """The first file that is not as it was when `digests` gave `before`."""
    now = digests({key: file for key, file in inputs.items() if key in before})
    return next((inputs[key].path for key in now if now[key] != before[key]), None)


def unedited_digests(settings: Mapping[str, Any], record: Mapping[str, Any], run: Path) -> dict[str, str]:
    """The hashes for a run's record. If it has begun, its files must still be those that it began with."""
    inputs = find_inputs(settings)
    if file := edited(inputs, record.get("files", {})):
        raise InputError(
            f"{file} has changed since {run} was started, and one run would mix the two versions. "
            "Put it back as it was, or start again with another --out."
        )
    return record["files"] if "files" in record else digests(inputs)


def _exists(key: str, path: Path) -> bool:
    """Any text may be asked about. Unlike `Path`, `os.path` takes one that is too long for a name."""
    files = [path] * bool(path.suffix) + ([path / RUN_FILES[key]] if key in RUN_FILES else [])
    return any(map(os.path.isfile, files))


def _needed_by(key: str, file: Input) -> Iterator[tuple[str, Input]]:
    """What code imports, and what a house, a map or an MJCF names by a path from its own folder."""
    if file.path.suffix == ".py":
        yield from _imports(file)
    elif file.path.suffix.lower() in (".xml", ".yaml", ".yml", ".toml"):
        text = read_bytes(file.path, MAX_BYTES).decode(errors="replace")
        folders = ["", *re.findall(r"(?:mesh|texture|asset)dir\s*=\s*[\"']([^\"']*)", text)]
        for name in dict.fromkeys(word.strip() for word in re.split(r"[\"'\n:#,{}]", text)):
            for path in (file.path.parent / folder / name for folder in folders):
                if _exists("", path):
                    yield f"{key} > {name}", Input(path.resolve())


def _imports(file: Input) -> Iterator[tuple[str, Input]]:
    """Also those inside functions, and entry points given as text. Other installed packages are not followed."""
    package = file.path.relative_to(file.root).parts[:-1] if file.root else ()
    names = []
    with suppress(SyntaxError, ValueError):  # Loading the file reports that, with its line.
        for node in ast.walk(ast.parse(read_bytes(file.path, MAX_BYTES))):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                start = package[: len(package) + 1 - node.level] if node.level else ()
                names += [".".join(filter(None, (*start, node.module, alias.name))) for alias in node.names]
            elif isinstance(node, ast.Constant) and (module := _MODULE.fullmatch(str(node.value))):
                names.append(module[1])
    beside = [] if file.root else [str(file.path.parent)]
    for name in dict.fromkeys(names):
        for key, other in _modules(name, beside + _import_path()):
            if not other.installed or name.partition(".")[0] in package[:1]:
                yield key, other


def _import_path() -> list[str]:
    return [str(Path(folder).resolve()) for folder in (*sys.path, "")]


def _modules(name: str, folders: list[str]) -> Iterator[tuple[str, Input]]:
    """The source files that importing `name` runs, found without running any."""
    parts = name.split(".")
    if parts[0] in OURS or parts[0] in sys.stdlib_module_names:
        return
    for depth, part in enumerate(parts):
        spec = PathFinder.find_spec(part, folders)
        if spec is None and not depth:  # An editable install has a finder of its own.
            spec = next(filter(None, (finder.find_spec(part, None) for finder in sys.meta_path)), None)
        if spec is None:
            return
        folders = list(spec.submodule_search_locations or ())
        if spec.origin and spec.origin.endswith(".py"):
            path = Path(spec.origin)
            yield f"import {'.'.join(parts[: depth + 1])}", Input(path, path.parents[depth + bool(folders)])
