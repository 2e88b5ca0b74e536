"""`info` has names and a table of reward terms. Libraries that turn it into tensors are told what to do with those."""

import sys
from functools import cache
from typing import Any

import numpy as np
from gymnasium.wrappers.array_conversion import array_conversion

_convert = array_conversion.dispatch(np.ndarray)


def _is_names(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, np.ndarray) and value.dtype.kind in "UO")


@array_conversion.register(str)
@array_conversion.register(np.ndarray)
def _keep_names(value: Any, xp: Any, device: Any = None) -> Any:
    """Left alone, `NumpyToTorch` and its kin garble a string, and raise on an array of them."""
    return value if _is_names(value) else _convert(value, xp, device)


class Info(dict[str, Any]):
    """A vector env's `info`. To torch's tree functions, through which TorchRL reads it, it is `numbers()`."""

    def numbers(self) -> dict[str, Any]:
        """A flat dict: each reward term under `reward_terms/NAME`, and no names."""
        flat = {key: value for key, value in self.items() if key == "final_obs" or not _is_names(value)}
        flat |= {f"reward_terms/{name}": term for name, term in flat.pop("reward_terms", {}).items()}
        if "final_info" in flat:
            flat["final_info"] = Info(flat["final_info"]).numbers()
            last = flat["final_obs"][flat["_final_obs"]][0]
            if isinstance(last, dict):  # TorchRL looks for the parts of a last observation here.
                rows = [last if row is None else row for row in flat["final_obs"]]
                flat["final_info"] |= {key: np.stack([row[key] for row in rows]) for key in last}
        return flat


def introduce_to_torch() -> None:
    """The benchmark imports no torch. Whoever reads `info` with it has done so by the time of a reset."""
    if sys.modules.get("torch"):
        _register()


@cache
def _register() -> None:
    def flatten(info: Info) -> tuple[list[Any], list[str]]:
        flat = info.numbers()
        return list(flat.values()), list(flat)

    sys.modules["torch"].utils._pytree.register_pytree_node(
        Info, flatten, lambda values, keys: dict(zip(keys, values, strict=True))
    )
