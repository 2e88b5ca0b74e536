import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import humanoid_envs  # noqa: F401  (It registers the env ids.)

ROOT = Path(__file__).parents[1]

os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # Tests run side by side: spinning workers would starve each other.

# Under nohup, the programs that tests start would ignore a hang-up too. They do not inherit a handler.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def unitree():
    folder = ROOT.parent / "shared" / "unitree"
    if not folder.is_dir():
        pytest.skip("Unitree's controller is not distributed with this project")
    return folder


@pytest.fixture
def fork():
    """The name of that start method. A child that freed other libraries' thread pools would hang."""
    if sys.platform != "linux":
        pytest.skip("needs fork")
    gc.collect()
    return "fork"


@pytest.fixture
def humanoid(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its status, standard output and standard error."""
    from humanoid_baselines.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture
def refused(humanoid):
    """Runs a command that must fail as a user's mistake, and returns the one line that says why."""

    def run(*words):
        status, out, error = humanoid(*words)
        assert (status, out, error.count("\n")) == (2, "", 1), error
        return error

    return run
