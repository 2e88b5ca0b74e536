"""Files in `tests/stored` were written by earlier releases, and must open in every later one. Never rewrite them."""

import shutil
from pathlib import Path

from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.run_folder import RunFolder

STORED = Path(__file__).parents[1] / "stored"


def test_a_run_of_format_1_resumes_where_it_stopped(humanoid):
    folder = RunFolder(shutil.copytree(STORED / "training-1", Path("run")))
    assert humanoid("train", "h1-walk", "--resume", "--steps", 144, "--out", "run")[0] == 0
    assert read_log(folder.log)["steps"].tolist() == [48, 96, 144]
    assert folder.read_record()["core_seconds"] >= RunFolder(STORED / "training-1").read_record()["seconds"]
