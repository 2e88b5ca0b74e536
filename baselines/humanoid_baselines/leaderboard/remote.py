"""An entry's code, in a process apart from the scorer's. It is sent what its protocol names, and sends back numbers.

So it cannot reach the env, the seed of its episodes or its score through Python. This is no sandbox.
"""

import base64
import pickle
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from humanoid_baselines.workers import Progress, Worker, serve
from humanoid_envs.errors import InputError, raised_in
from humanoid_envs.policies.modules import as_policy
from humanoid_envs.scoring.agents import make_agent

CODE_BYTES = 4_000_000_000
SILENT = ("reset", "begin", "update")  # These return nothing, so they wait to go with the next call.
MAKERS = ("make", "frozen")
METHODS = (*SILENT, "act", "frozen")


def build(agent: Any, seed: int, observation_space: Any, action_space: Any) -> Any:
    """`make_agent`, with no env."""
    task = SimpleNamespace(observation_space=observation_space, action_space=action_space)
    return as_policy(make_agent(agent, SimpleNamespace(task=task, describe=dict), seed))  # type: ignore[arg-type]


def limit_memory(more_bytes: int) -> None:
    """Let this process allocate only so much more. Other systems than Linux have no such limit."""
    if sys.platform == "linux":
        import resource

        held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        most = resource.getrlimit(resource.RLIMIT_DATA)[1]
        wanted = held + more_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (wanted if most < 0 else min(wanted, most), most))


class Code:
    """The scorer's side of one process, which runs in `folder`."""

    def __init__(self, folder: str) -> None:
        self.worker, self._waiting = Worker("-m", __name__, cwd=folder), list[str]()

    def call(self, handle: int, method: str, *arguments: Any) -> Any:
        """A method of one of its objects. The first has `make`, which takes the arguments of `build`."""
        self._waiting.append(base64.b64encode(pickle.dumps((handle, method, arguments))).decode())
        if method in SILENT:
            return None
        reply, self._waiting = self.worker.ask(self._waiting), []
        if reply is None or "error" in reply:
            raise InputError(reply["error"] if reply else "its process ended without an action.")
        if method in MAKERS:
            return Remote(self, reply["handle"], [name for name in METHODS if name in reply["methods"]])
        return np.array(reply["action"], np.float32 if reply["float32"] else np.float64)


class Remote:
    """Stands for an agent in that process."""

    def __init__(self, code: Code, handle: int, methods: list[str]) -> None:
        self._call = partial(code.call, handle)
        vars(self).update({method: partial(self._call, method) for method in methods})

    def __call__(self, obs: Any) -> np.ndarray:
        return self._call("__call__", obs)


def _answer(objects: list[Any], calls: list[str], _: Progress) -> dict[str, Any]:
    try:
        for call in calls:
            handle, method, arguments = pickle.loads(base64.b64decode(call))
            result = getattr(objects[handle], method)(*arguments)
        if method in MAKERS:
            objects.append(made := as_policy(result))
            return {"handle": len(objects) - 1, "methods": [name for name in METHODS if hasattr(made, name)]}
        action = np.asarray(result)
        return {"action": action.astype(float).tolist(), "float32": action.dtype == np.float32}
    except InputError as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": f"needs more memory than the limit of {CODE_BYTES / 1e9:g} GB."}
    except Exception as error:
        return {"error": str(raised_in("its code", error))}


if __name__ == "__main__":
    limit_memory(CODE_BYTES)
    serve(partial(_answer, [SimpleNamespace(make=build)]))
