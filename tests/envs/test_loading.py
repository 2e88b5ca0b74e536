import numpy as np
import pytest

from humanoid_envs import InputError
from humanoid_envs.loading import anchored, load_object
from humanoid_envs.terrain.tiles import Terrain


def test_a_path_without_its_suffix_is_told_the_form():
    with pytest.raises(InputError, match=r"module:name or file\.py:name"):
        load_object("./agent:make")


def test_files_of_code_and_of_heights_may_be_under_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.py").write_text("answer = 42\n")
    np.save(tmp_path / "hill.npy", np.full((2, 2), 0.5))
    assert load_object("~/mine.py:answer") == 42
    assert anchored("~/mine.py:answer", tmp_path / "recipes") == f"{tmp_path.resolve()}/mine.py:answer"
    assert Terrain("~/hill.npy", 1.0, 1.0).heights.tolist() == [[0.5, 0.5]] * 2
