"""The files that a recipe names: what must travel with a run, and must not change under it."""

import ast
import hashlib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from humanoid_baselines.recipe import Recipe, merge
from humanoid_envs.errors import InputError
from humanoid_envs.files import read_bytes
from humanoid_envs.policies import POLICY_FILE, WEIGHTS_FILE, locate

MAX_BYTES = 256_000_000

Key = tuple[str, ...]  # The way to a setting, such as ("env", "rewards", "knee_bend", "function").


class Input(NamedTuple):
    path: Path
    function: str = ""  # For a reward term, its name in the file.


def find_inputs(recipe: Recipe) -> dict[Key, Input]:
    """The file behind each setting that names one. Modules count only if they lie in the working folder."""
    found: dict[Key, Input] = {}
    for term, setting in recipe.env.get("rewards", {}).items():
        if isinstance(setting, Mapping) and isinstance(setting.get("function"), str):
            source, _, name = setting["function"].rpartition(":")
            path = Path(source if source.endswith(".py") else f"{source}.py")
            if source.endswith(".py") or path.is_file():
                found["env", "rewards", term, "function"] = Input(path, name)
    if recipe.init:
        found["init",] = Input(locate(recipe.init, WEIGHTS_FILE))
    if recipe.algorithm == "dagger":
        found["dagger", "teacher"] = Input(Path(recipe.dagger.teacher))
    if isinstance(walker := recipe.env.get("walker"), str):
        found["env", "walker"] = Input(locate(walker, POLICY_FILE))
    if isinstance(house := recipe.env.get("house"), str) and Path(house).is_file():
        found["env", "house"] = Input(Path(house))
    return found


def with_settings(config: Mapping[str, Any], settings: Mapping[Key, Any]) -> dict[str, Any]:
    """A recipe's table with other values at these keys."""
    merged = dict(config)
    for key, value in settings.items():
        merged = merge(merged, reduce(lambda inner, part: {part: inner}, reversed(key), value))
    return merged


def dotted(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted names, such as "env.rewards.feet_slide"."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def digests(recipe: Recipe) -> dict[str, str]:
    """A hash of each input's content, by the dotted name of its setting."""
    hashes = {}
    for key, (path, function) in find_inputs(recipe).items():
        content = read_bytes(path, MAX_BYTES)
        if function:
            content = _code_behind(function, content, path).encode()
        hashes[".".join(key)] = hashlib.sha256(content).hexdigest()
    return hashes


def _code_behind(function: str, source: bytes, path: Path) -> str:
    """The file without its comments, and without the functions and classes that this one never names.

    So a term may be added to a file, for a new variant, without making the old runs look changed.
    """
    try:
        body = ast.parse(source).body
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}.") from None
    needed = {function}
    while True:
        kept = [n for n in body if not isinstance(n, ast.FunctionDef | ast.ClassDef) or n.name in needed]
        named = {node.id for top in kept for node in ast.walk(top) if isinstance(node, ast.Name)}
        if named <= needed:
            return "\n".join([function, *map(ast.unparse, kept)])
        needed |= named
