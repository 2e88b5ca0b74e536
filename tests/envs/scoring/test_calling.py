import copy

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper

from humanoid_envs import InputError, evaluate, load_policy
from humanoid_envs.scoring.calling import either_way
from humanoid_envs.scoring.velocity import pooled

TRACKS = {
    "velocity": (19, lambda obs: obs, {"episodes": 2, "disturbed": False}),
    "continual": (12, lambda obs: obs, {"schedule": "ice:60"}),
    "house": (2, lambda obs: obs["scan"], {"episodes": 2}),
}


@pytest.mark.parametrize("track", TRACKS)
def test_callables_for_one_observation_a_batch_or_tensors_score_the_same(track, monkeypatch):
    monkeypatch.setattr("humanoid_envs.scoring.continual.PROBE_STEPS", 10)
    size, part, options = TRACKS[track]

    def single(obs):
        assert part(obs).ndim == 1
        return part(obs)[:size] / 4

    class Module(torch.nn.Module):
        def forward(self, obs):
            return part(obs)[:, :size] * torch.tensor(0.25, requires_grad=True)

    results = [
        evaluate(track, agent, **options) for agent in (lambda obs: part(obs)[:, :size] / 4, single, Module())
    ]
    for result in results:
        result.pop("steps_per_second", None)
    assert results[0] == results[1] == results[2]


def test_pooling_weighs_each_measure_by_its_own_samples():
    base = dict.fromkeys(("velocity_error", "turn_error", "foot_slide"), 0.0)
    strides = base | {
        "episodes": 1,
        "fall_rate": 0.0,
        "gait_steps": 300,
        "tilt_deg": 2,
        "swings": 10,
        "swing_time": 0.3,
    }
    shuffle = base | {
        "episodes": 3,
        "fall_rate": 1.0,
        "gait_steps": 100,
        "tilt_deg": 6,
        "swings": 30,
        "swing_time": 0.1,
    }
    assert pooled([strides, shuffle]) == pytest.approx(
        base | {"fall_rate": 0.75, "tilt_deg": 3, "swing_time": 0.15}
    )
    assert pooled([strides | {"swings": 0, "swing_time": None}])["swing_time"] is None


@pytest.mark.parametrize("batch", ["batch", 1, 2])
def test_recurrent_state_goes_by_name_and_is_cleared_for_each_robot(tmp_path, batch):
    def value(name, *shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    nodes = [
        helper.make_node("Add", ["h_in", "obs"], ["h_out"]),
        helper.make_node("ReduceSum", ["h_out"], ["action"], axes=[0], keepdims=0),
    ]
    inputs, outputs = (
        [value("h_in", 2, batch, 1), value("obs", batch, 1)],
        [value("h_out", 2, batch, 1), value("action", batch, 1)],
    )
    model = helper.make_model(
        helper.make_graph(nodes, "sum", inputs, outputs),
        opset_imports=[helper.make_opsetid("", 11)],
        ir_version=8,
    )
    (tmp_path / "sum.onnx").write_bytes(model.SerializeToString())
    policy, obs = load_policy(tmp_path / "sum.onnx"), np.array([[1.0], [2.0], [3.0]])
    policy(obs)
    policy.reset(np.array([False, True, False]))
    assert copy.deepcopy(policy)(obs).tolist() == policy(obs).tolist() == [[4], [4], [12]]
    with pytest.raises(InputError, match="another number of robots"):
        policy(obs[0])
    policy.reset()
    assert policy(obs[0]).tolist() == [2]


def test_module_acts_without_dropout_and_its_batch_norm_and_modes_stay():
    module = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.BatchNorm1d(3, eps=3.0), torch.nn.ReLU().eval())
    assert either_way(module, (3,))(np.full((4, 3), 6, np.float32)).tolist() == [[3] * 3] * 4
    assert [part.training for part in module] == [True, True, False] and not module[1].running_mean.any()
