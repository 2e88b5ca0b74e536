"""Workers on this machine, one process a core."""

import json
import threading
from collections.abc import Callable

from humanoid_baselines.sweeps.job import Job, Outcome
from humanoid_baselines.workers import Worker
from humanoid_envs.errors import require_extra


class LocalWorkers:
    """A process for each calling thread. It is kept from run to run, which saves importing torch again."""

    def __init__(self, slots: int) -> None:
        require_extra("train", "torch", "onnx", "tensorboard")
        self.slots = slots
        self._workers: dict[int, Worker] = {}
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, job: Job, progress: Callable[[int], None]) -> Outcome:
        with self._lock:
            if self._stopped:
                return Outcome("stopped")
            worker = self._workers.get(threading.get_ident())
            if worker is None or worker.process.poll() is not None:
                worker = Worker("-P", "-m", "humanoid_baselines.sweeps.worker")
                self._workers[threading.get_ident()] = worker
        if reply := worker.ask(json.loads(job.model_dump_json()), progress):
            return Outcome(*reply)
        reason = f"its worker died (status {worker.process.returncode})"
        return Outcome("stopped" if self._stopped else "lost", reason)

    def stop(self) -> None:
        self._end(Worker.interrupt)  # A run that is training saves a checkpoint first.

    def close(self) -> None:
        self._end(Worker.close)

    def _end(self, how: Callable[[Worker], None]) -> None:
        with self._lock:
            self._stopped = True
            for worker in self._workers.values():
                how(worker)
