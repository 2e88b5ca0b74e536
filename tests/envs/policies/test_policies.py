import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from humanoid_envs import InputError, evaluate, load_policy, load_weights
from humanoid_envs.policies import SHIPPED, shipped_policies
from humanoid_envs.policies.onnx_files import as_one_file

WEIGHTS = np.random.default_rng(0).normal(size=(69, 19)).astype(np.float32)


def foreign_model(batch):
    """As another framework would export it: its own names, and no metadata."""
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [*batch, size])
        for name, size in (("x", 69), ("y", 19))
    )
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "g",
        [x],
        [y],
        [numpy_helper.from_array(WEIGHTS, "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize("name", shipped_policies())
def test_shipped_policy_describes_its_env_and_keeps_its_critic(name):
    policy = load_policy(name)
    trained = json.loads((SHIPPED / name / "run.json").read_text())["config"]["env"]
    env = gym.make(policy.metadata["env_id"], commands=trained.get("commands", {}), **policy.env_options)
    described = {"format": "policy", "version": 1, **env.unwrapped.describe()}
    fixed = {"commands": described["commands"]} if name == "g1-walk" else {}  # Its task has only one command.
    assert fixed | policy.metadata == described
    obs, _ = env.reset(seed=0)
    assert env.action_space.contains(policy(obs))
    assert policy(np.stack([obs] * 3))[2] == pytest.approx(policy(obs), abs=1e-5)
    assert {"actor.0.weight", "critic.0.weight", "obs_norm.mean", "obs_norm.var"} <= load_weights(name).keys()


@pytest.mark.parametrize("batch", [["n"], [1], [4], []])
def test_foreign_graph_runs_whatever_its_batch_axis(batch, tmp_path):
    onnx.save(foreign_model(batch), tmp_path / "p.onnx")
    policy, obs = load_policy(tmp_path / "p.onnx"), np.random.default_rng(0).normal(size=(6, 69))
    assert policy(obs) == pytest.approx(obs @ WEIGHTS, abs=1e-4)
    assert policy(obs[0]) == pytest.approx(obs[0] @ WEIGHTS, abs=1e-4)


def save_in_two(path):
    onnx.save(foreign_model([1]), path, save_as_external_data=True, location="w.data", size_threshold=0)


def test_external_data_beside_a_model_is_run_and_moved_inside_and_copies_outlive_the_files(tmp_path):
    save_in_two(path := tmp_path / "p.onnx")
    policy, whole = load_policy(path), as_one_file(path)
    (tmp_path / "w.data").unlink()
    path.write_bytes(whole)
    inlined = load_policy(path)
    path.unlink()
    for one in (policy, inlined, copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))):
        assert one(np.eye(69)[:2]) == pytest.approx(WEIGHTS[:2])


@pytest.mark.parametrize("location", ["w.data", "../w.data", "link", "ABSOLUTE", "short"])
def test_external_data_that_is_elsewhere_or_cut_off_is_refused(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_in_two(tmp_path / "p.onnx")
    model = onnx.load("p.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.replace("ABSOLUTE", str(tmp_path / "w.data"))
    (folder := tmp_path / "run").mkdir()
    (folder / "p.onnx").write_bytes(model.SerializeToString())
    (folder / "link").symlink_to(tmp_path / "w.data")
    (folder / "short").write_bytes(b"1234")
    with pytest.raises(
        InputError, match="data is cut off" if location == "short" else "not a plain file in its"
    ):
        load_policy(folder / "p.onnx")


@pytest.mark.parametrize(
    ("opset", "ir_version", "operator", "cause"),
    [
        (99, 8, "MatMul", "its opset is 99"),
        (17, 99, "MatMul", "its IR version is 99"),
        (17, 8, "Mine", "cannot load this graph"),
    ],
)
def test_a_whole_model_that_onnxruntime_cannot_run_gets_the_true_cause(
    opset, ir_version, operator, cause, tmp_path
):
    model = foreign_model(["n"])
    model.opset_import[0].version, model.ir_version, model.graph.node[0].op_type = opset, ir_version, operator
    onnx.save(model, tmp_path / "p.onnx")
    with pytest.raises(InputError, match=cause):
        load_policy(tmp_path / "p.onnx")


def test_memory_is_saved_restored_and_copied(tmp_path):
    model = foreign_model(["n"])
    model.graph.input.append(helper.make_tensor_value_info("h", TensorProto.FLOAT, ["n", 19]))
    model.graph.output.append(helper.make_tensor_value_info("h_out", TensorProto.FLOAT, ["n", 19]))
    model.graph.node.append(helper.make_node("Add", ["h", "y"], ["h_out"]))
    onnx.save(model, tmp_path / "p.onnx")
    policy, obs = load_policy(tmp_path / "p.onnx"), np.eye(69)[:2]
    cleared = policy.get_state()
    policy(obs)
    saved, twin = policy.get_state(), copy.copy(policy)
    policy.reset([True, False])
    policy.set_state(saved)
    for one in (policy, twin):
        one(obs)
        assert one.get_state()["h"] == pytest.approx(2 * WEIGHTS[:2])
    policy.set_state(cleared)
    policy(obs)
    assert policy.get_state()["h"] == pytest.approx(WEIGHTS[:2])
    for wrong in ({"c": saved["h"]}, {"h": saved["h"][:, :3]}):
        with pytest.raises(InputError, match="saved"):
            policy.set_state(wrong)


@pytest.mark.parametrize(
    ("load", "file"), [(load_policy, "policy.onnx"), (load_weights, "weights.safetensors")]
)
@pytest.mark.parametrize("kept", [0, 0.5, 0.9999])
def test_cut_off_file_is_refused(load, file, kept, tmp_path):
    content = (SHIPPED / "h1-walk" / file).read_bytes()
    (tmp_path / file).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match="cut off"):
        load(tmp_path / file)


def test_newer_format_asks_for_an_upgrade(tmp_path):
    model = foreign_model(["n"])
    helper.set_model_props(model, {"humanoid_envs": json.dumps({"format": "policy", "version": 99})})
    onnx.save(model, tmp_path / "p.onnx")
    with pytest.raises(InputError, match="Upgrade"):
        load_policy(tmp_path / "p.onnx")


def test_wrong_name_robot_or_observation_is_refused():
    with pytest.raises(InputError, match="Did you mean 'h1-walk'"):
        load_policy("h1_walk")
    with pytest.raises(InputError, match=r"made for G1Continual-v0, whose robot \(g1\)"):
        evaluate("velocity", "g1-walk")
    with pytest.raises(InputError, match="size 69"):
        load_policy("h1-walk")(np.zeros(50))
