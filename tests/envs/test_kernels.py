"""Separate processes share one cache here: within one process, none of these faults can show."""

import os
import subprocess
import sys

KERNELS = """
import numpy as np
from helper import FACTOR, offset
from humanoid_envs.kernels import kernel

@kernel
def total(records, left):  # Recursion keeps it a symbol of its own, as size does for a real kernel.
    if left == 0:
        return 0.0
    return records[left - 1]["x"] + total(records, left - 1)

@kernel
def ours(records):
    return total(records, len(records)) * FACTOR + offset()

def run(*layouts):
    for layout in layouts:
        records = np.zeros(1, [(name, "f8") for name in layout])
        records["x"] = 2
        print(ours(records), sum(ours.stats.cache_hits.values()))
"""
HELPER = """
from humanoid_envs.kernels import kernel

FACTOR = {}

@kernel
def offset():
    return {}
"""


def run(folder, code, **env):
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_cached_kernels_follow_their_own_layout_and_edits_elsewhere(tmp_path):
    (tmp_path / "mine.py").write_text(KERNELS)
    (tmp_path / "helper.py").write_text(HELPER.format(10, 1))
    for layout in ("xy", "yx"):
        assert run(tmp_path, f"import mine; mine.run({layout!r})") == ["21.0", "0"]
    assert run(tmp_path, "import mine; mine.run('xy', 'yx')") == ["21.0", "1", "21.0", "2"]
    (tmp_path / "helper.py").write_text(HELPER.format(10, 3))
    assert run(tmp_path, "import mine; mine.run('xy')") == ["23.0", "0"]
    assert run(tmp_path, "import mine; mine.FACTOR = 20; mine.run('xy')") == ["43.0", "0"]


def test_kernels_run_with_no_folder_to_write_to(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(10, 1))
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # A file in the folder's place stops root too.
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked / "cache"))
    code = "import helper; print(helper.offset(), helper.offset.stats.cache_path)"
    assert run(tmp_path, code, **places) == ["1", "None"]
