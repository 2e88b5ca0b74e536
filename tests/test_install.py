"""The `dev` script, with pip and venv replaced by a recorder, and what a wheel holds."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
TRAIN = ["humanoid", "train", "h1-walk", "--score"]


@pytest.fixture
def dev(tmp_path):
    """The script in a Linux clone with no GPU. A call fails if it has a word that is in `failing`."""
    for name in ("pyproject.toml", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    script = {"__name__": "dev", "__file__": str(tmp_path / "dev")}
    exec((ROOT / "dev").read_text(), script)
    state = SimpleNamespace(calls=[], failing={"--no-index"}, programs={script["PYTHON"]}, venv_works=False)
    state.pythons = {sys.executable}  # Those that have the right version.
    state.sys = SimpleNamespace(**vars(sys) | {"platform": "linux"})

    def call(command, **_):
        if "-c" in command:
            return not (state.venv_works if command[0] == script["PYTHON"] else command[0] in state.pythons)
        state.calls.append(" ".join(command[2:]).replace(str(tmp_path), "."))
        if "venv" in command:
            script["VENV"].mkdir(exist_ok=True)
            state.venv_works = True
        return bool(state.failing & set(command))

    def run(command):
        state.calls.clear()
        script["set_up"](script["extras_for"](command))
        return state.calls

    script["subprocess"] = SimpleNamespace(call=call, DEVNULL=None)
    script["shutil"], script["sys"] = SimpleNamespace(which=state.programs.__contains__), state.sys
    state.run, state.extras = run, script["EXTRAS"]
    return state


def test_first_command_installs_a_cpu_torch_and_the_rest_waits_until_it_is_needed(dev):
    venv, _, torch, project = dev.run(TRAIN)
    assert "--clear" in venv and torch.endswith("/whl/cpu") and project.endswith(" .[ppo]")
    assert dev.run(TRAIN) == []
    assert dev.run([*TRAIN, "--backend=warp"])[-1].endswith(" .[gpu,ppo]")
    assert dev.run(["pytest"])[-1].endswith(" .[dev]")
    assert dev.run(["humanoid", "live"]) == []


def test_with_a_gpu_torch_is_pypis(dev):
    dev.programs.add("nvidia-smi")
    assert not any("index" in call for call in dev.run(TRAIN))


def test_a_missing_python_and_a_failed_install_are_named_and_leave_nothing_broken(dev):
    dev.pythons = set()
    with pytest.raises(SystemExit, match=r"needs Python 3\.14, and finds none"):
        dev.run(TRAIN)
    assert dev.calls == []
    dev.pythons, dev.failing = {"python3.14"}, {"--editable"}
    with pytest.raises(SystemExit, match="pip failed"):
        dev.run(TRAIN)
    dev.failing = set()
    assert dev.run(TRAIN)[-1].endswith(" .[ppo]")


def test_every_extra_that_dev_names_exists(dev):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {name for names in dev.extras.values() for name in names.split()} <= extras.keys()


def test_a_build_holds_every_file_of_the_packages_and_no_cache(tmp_path):
    build = [sys.executable, "-c", "import setuptools; setuptools.setup()", "-q", "build_py", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()}

    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    assert files(tmp_path) == {
        Path(*package.split("."), file)
        for package, folder in folders.items()
        for file in files(ROOT / folder)
        if "__pycache__" not in file.parts
    }
