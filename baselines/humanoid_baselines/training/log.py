"""A run's metrics, one row an iteration, as CSV and for TensorBoard."""

import csv
import io
import math
import time
from collections.abc import Mapping

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from humanoid_baselines.training.run_folder import RunFolder, read_rows
from humanoid_envs.files import write_atomic


class TrainingLog:
    """Goes on after `steps`: rows past them belong to work that a kill has lost, and are dropped."""

    def __init__(self, folder: RunFolder, steps: int) -> None:
        self._path = folder.log
        rows = read_rows(self._path) if self._path.exists() else []
        self._rewrite([row for row in rows if int(row["steps"]) <= steps])
        self._board = EventFileWriter(str(folder.tensorboard), flush_secs=5)
        restart = SessionLog(status=SessionLog.START)  # Tells TensorBoard to drop the same rows.
        self._board.add_event(Event(wall_time=time.time(), step=steps + 1, session_log=restart))

    def add(self, steps: int, metrics: Mapping[str, float]) -> None:
        """Log one iteration. NaN stands for no value, such as the return when no episode has ended."""
        known = {name: value for name, value in metrics.items() if not math.isnan(value)}
        row = {"steps": str(steps)} | {
            name: f"{known[name]:.5g}" if name in known else "" for name in metrics
        }
        if row.keys() <= set(self._columns):
            with self._path.open("a", encoding="utf-8", newline="") as file:
                csv.DictWriter(file, self._columns, lineterminator="\n").writerow(row)
        else:
            self._rewrite([*read_rows(self._path), row])
        values = [Summary.Value(tag=name, simple_value=value) for name, value in known.items()]
        self._board.add_event(Event(wall_time=time.time(), step=steps, summary=Summary(value=values)))

    def close(self) -> None:
        self._board.close()

    def _rewrite(self, rows: list[dict[str, str]]) -> None:
        self._columns = list({"steps": None} | {name: None for row in rows for name in row})
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomic(self._path, text.getvalue())
