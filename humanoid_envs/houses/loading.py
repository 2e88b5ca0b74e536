"""Finding a house by its shipped name or its path."""

import hashlib
import os
import pickle
import weakref
from importlib import resources
from pathlib import Path

from humanoid_envs.errors import InputError, unknown
from humanoid_envs.houses.house import House, name_key

_SHIPPED = Path(str(resources.files("humanoid_envs.maps")))
_LOADED: weakref.WeakValueDictionary[bytes, House] = weakref.WeakValueDictionary()


def shipped_houses() -> list[str]:
    """The names of the houses that come with the package."""
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def load_house(name_or_path: str | os.PathLike[str]) -> House:
    """A shipped house, a house file or a ROS map's YAML file. Envs that load the same house share it and its grids."""
    house = _read(name_or_path)
    return _LOADED.setdefault(hashlib.sha256(pickle.dumps(house)).digest(), house)


def _read(name_or_path: str | os.PathLike[str]) -> House:
    from humanoid_envs.houses.house_file import read_house  # Generated houses need none of its libraries.

    if isinstance(name_or_path, str) and (name := name_key(name_or_path)) in shipped_houses():
        return read_house(_SHIPPED / f"{name}.yaml", name)
    path = Path(name_or_path).expanduser()
    if not path.suffix and len(path.parts) <= 1 and not path.is_file():
        raise InputError(
            f"{unknown('house', str(name_or_path), shipped_houses())} Or give a YAML file's path."
        )
    if path.suffix.lower() in (".pgm", ".png"):
        raise InputError(f"{path}: an image has no scale. Give the map's YAML file.")
    return read_house(path, str(path))
