"""Workers on this machine: one process a core, each with pipes of its own, so that its death harms no other."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from humanoid_baselines.sweeps.job import Job, Outcome
from humanoid_envs.errors import require_extra

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class LocalWorkers:
    """A process for each calling thread. It is kept from run to run, which saves importing torch again."""

    def __init__(self, slots: int) -> None:
        require_extra("train", "torch", "onnx", "tensorboard")
        self.slots = slots
        self._processes: dict[int, subprocess.Popen[str]] = {}
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, job: Job, progress: Callable[[int], None]) -> Outcome:
        with self._lock:
            if self._stopped:
                return Outcome("stopped")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                process = self._processes[threading.get_ident()] = _start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            print(job.model_dump_json(), file=process.stdin, flush=True)
        for line in process.stdout:
            if not line.endswith("\n"):
                break
            if isinstance(message := json.loads(line), list):
                return Outcome(*message)
            progress(message)
        _end(process)
        return Outcome(
            "stopped" if self._stopped else "lost", f"its worker died (status {process.returncode})"
        )

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._processes.values():
                process.terminate()  # A run that is training saves a checkpoint first.

    def close(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._processes.values():
                _end(process)


def _start() -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "humanoid_baselines.sweeps.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | ONE_THREAD | {"PYTHONIOENCODING": "utf-8"},
        start_new_session=True,  # Ctrl-C reaches the sweep alone, which passes it on once.
    )


def _end(process: subprocess.Popen[str]) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # Leaving the block closes the pipes, and waits.
        pass
