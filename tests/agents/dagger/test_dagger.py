import hashlib

import gymnasium as gym
import numpy as np
import pytest
import safetensors.torch
import torch

from humanoid_agents.dagger import teacher as teacher_file
from humanoid_agents.dagger.teacher import Teacher
from humanoid_envs import InputError, load_policy, load_weights


@pytest.fixture
def layout():
    return gym.make("G1Continual-v0").unwrapped.describe()["observation_layout"]


@pytest.fixture
def toy_teacher(tmp_path):
    """Random weights of the controller's shapes."""
    torch.manual_seed(0)
    head = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.ELU(), torch.nn.Linear(32, 12))
    path = tmp_path / "toy.safetensors"
    safetensors.torch.save_file(
        torch.nn.ModuleDict({"memory": torch.nn.LSTM(47, 64), "actor": head}).state_dict(), path
    )
    return path


def test_port_reproduces_unitrees_outputs_after_each_reset(unitree, layout):
    teacher = Teacher(unitree / "g1_teacher.safetensors", layout)
    check = safetensors.torch.load_file(unitree / "g1_teacher_check.safetensors")
    for _ in range(2):
        teacher.reset(np.ones(1, bool))
        outputs = torch.cat([teacher.step(row.reshape(1, 47)) for row in check["inputs"]])
        assert torch.allclose(outputs, check["outputs"].reshape(100, 12), atol=1e-4)


def test_unitrees_controller_walks_our_g1(unitree, layout):
    teacher, env = (
        Teacher(unitree / "g1_teacher.safetensors", layout),
        gym.make("G1Continual-v0", schedule="normal"),
    )
    obs, _ = env.reset(seed=0)
    for _ in range(300):
        obs, _, terminated, _, _ = env.step(teacher(obs[None])[0])
        assert not terminated
    assert env.unwrapped.state.base_pos[0, 0] > 2


def test_wrong_teacher_file_is_refused(tmp_path, toy_teacher, layout):
    (tmp_path / "motion.pt").write_bytes(b"anything else")
    (tmp_path / "cut.safetensors").write_bytes(toy_teacher.read_bytes()[:500])
    wrong = safetensors.torch.load_file(toy_teacher) | {"actor.2.bias": torch.zeros(19)}
    safetensors.torch.save_file(wrong, tmp_path / "h1.safetensors")
    causes = {
        "motion.pt": "sha256",
        "cut.safetensors": "cut off",
        "h1.safetensors": r"actor.2.bias.*\(19,\)",
        "no.pt": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            Teacher(tmp_path / name, layout)


def test_three_stages_chain_and_each_trains_its_own_part(humanoid, refused, toy_teacher, layout):
    small = ("--num-envs", 4, "--horizon", 50, "--steps", 400, "--updates", 150, "--batch-size", 64)
    assert humanoid("train", "g1-dagger", "--teacher", toy_teacher, *small, "--out", "a")[0] == 0
    assert "--init" in refused("train", "g1-critic")
    assert humanoid("train", "g1-critic", "--init", "a", "--steps", 1, "--out", "b")[0] == 0
    assert humanoid("train", "g1-walk", "--init", "b", "--steps", 1, "--out", "c")[0] == 0
    obs, _ = gym.make_vec("G1Continual-v0", 4).reset(seed=0)
    assert np.abs(load_policy("a")(obs) - Teacher(toy_teacher, layout)(obs)).mean() < 0.01
    a, b, c = map(load_weights, "abc")
    assert np.array_equal(load_policy("a")(obs), load_policy("b")(obs))
    assert not np.array_equal(a["critic.1.weight"], b["critic.1.weight"])
    assert not np.array_equal(b["actor.1.weight"], c["actor.1.weight"])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_torchscript_with_the_known_hash_is_read(tmp_path, monkeypatch):
    layer, path = torch.nn.Linear(2, 3), tmp_path / "motion.pt"
    torch.jit._trace.trace(layer, torch.zeros(2)).save(str(path))
    monkeypatch.setattr(teacher_file, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    assert torch.equal(teacher_file._read_tensors(path)["weight"], layer.weight)
