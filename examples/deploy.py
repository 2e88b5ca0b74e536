"""Run a policy file on any MJCF of its robot, with only mujoco, numpy and onnxruntime. Nothing has run on hardware.

    python deploy.py policy.onnx --model scene.xml --delay 0.04 --command 0.5 0 0

`Controller` is the part to take to a robot: sensor readings in, joint targets out. `simulate` stands in for the robot.
"""

import argparse
import json
import os
from collections import deque
from pathlib import Path

import mujoco
import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime


def rotation(quat):
    """The matrix of a wxyz quaternion."""
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, np.asarray(quat, float))
    return matrix.reshape(3, 3)


class Controller:
    """Call it every `meta["control_dt"]` seconds. Joint arrays are in the order of `meta["joint_names"]`."""

    def __init__(self, path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        meta = json.loads(self.session.get_modelmeta().custom_metadata_map.get("humanoid_envs", "{}"))
        if "torque_limit" not in meta:
            raise ValueError(f"{path} lacks the metadata: export it with this release of humanoid-envs.")
        self.meta, self.pose = meta, np.array(meta["default_pose"])
        self.driven = [meta["joint_names"].index(name) for name in meta["action_joints"]]
        # Where the model's base is in the frame that the policy knows. For most robots the two are the same.
        source = meta.get("robot_description", {}).get("source", {})
        self.upright, self.origin = source.get("base_quat", [1, 0, 0, 0]), source.get("base_pos", [0, 0, 0])
        self.input, *memories = self.session.get_inputs()  # The inputs after the first are recurrent state.
        self.memory = {
            each.name: np.zeros([n if isinstance(n, int) else 1 for n in each.shape], np.float32)
            for each in memories
        }
        self.steps, self.action, self.frames = 0, np.zeros(len(self.driven)), deque(maxlen=meta["history"])

    def __call__(self, command, quat, gyro, joint_pos, joint_vel, lin_vel_world=(0, 0, 0)):
        """The joint targets. `quat` and `gyro` are the base's. A real robot cannot give `lin_vel_world`."""
        meta, turn = self.meta, rotation(self.upright)
        to_world, ang_vel = rotation(quat) @ turn.T, turn @ gyro
        phase = 2 * np.pi * self.steps * meta["control_dt"] / (meta["gait_period"] or 1)
        terms = {
            "lin_vel": lin_vel_world @ to_world - np.cross(ang_vel, self.origin),
            "ang_vel": ang_vel,
            "gravity": -to_world[2],
            "command": command,
            "joint_offset": (joint_pos - self.pose)[self.driven],
            "joint_vel": joint_vel[self.driven],
            "action": self.action,
            "gait_clock": [np.sin(phase), np.cos(phase)],
        }
        frame = np.concatenate([terms[name] for name in meta["observation_layout"]])
        self.frames.extend([frame] * (1 if self.frames else meta["history"]))  # The first fills the history.
        self.obs = np.concatenate(self.frames).astype(np.float32)
        action, *memory = self.session.run(None, {self.input.name: self.obs[None], **self.memory})
        self.steps, self.action = self.steps + 1, action[0].astype(float).clip(-1, 1)
        self.memory = dict(zip(self.memory, memory, strict=True))
        targets = self.pose.copy()
        targets[self.driven] += meta["action_scale"] * self.action
        return targets


def simulate(controller, path, command, delay):
    """Yields MuJoCo's data after each control step. The model's first joint is its base's free joint."""
    meta, spec = controller.meta, mujoco.MjSpec.from_file(str(path))
    if not any(geom.type == mujoco.mjtGeom.mjGEOM_PLANE for geom in spec.geoms):
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], contype=1, conaffinity=1)
    model = spec.compile()
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION  # The torques are computed below.
    data, substeps = mujoco.MjData(model), round(meta["control_dt"] / model.opt.timestep)
    if not np.isclose(substeps * model.opt.timestep, meta["control_dt"], rtol=1e-4):
        raise ValueError(
            f"The model's time step must divide {meta['control_dt']} s; it is {model.opt.timestep} s."
        )
    found = {model.joint(i).name.removesuffix("_joint"): i for i in range(1, model.njnt)}
    wanted = [name.removesuffix("_joint") for name in meta["joint_names"]]
    if others := sorted(found.keys() ^ wanted):
        raise ValueError(f"These joints are only in the model, or only in the policy: {', '.join(others)}.")
    joints = [found[name] for name in wanted]
    angles, dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
    kp, kd, limit = (np.array(meta[key]) for key in ("kp", "kd", "torque_limit"))

    data.qpos[3:7], data.qpos[angles] = controller.upright, controller.pose
    for data.qpos[2] in 0.005 * np.arange(2000):  # Raise the robot until it is clear of the floor.
        mujoco.mj_fwdPosition(model, data)
        if model.body_weldid[model.geom_bodyid[data.contact.geom]].all():
            break
    on_the_way = deque([controller.pose] * round(delay / model.opt.timestep))
    while True:
        qpos, qvel = data.qpos, data.qvel
        targets = controller(command, qpos[3:7], qvel[3:6], qpos[angles], qvel[dofs], qvel[:3])
        for _ in range(substeps):
            on_the_way.append(targets)
            torque = kp * (on_the_way.popleft() - qpos[angles]) - kd * qvel[dofs]
            data.qfrc_applied[dofs] = torque.clip(-limit, limit)
            mujoco.mj_step(model, data)
        yield data


def main(args):
    controller, command = Controller(args.policy), np.array(args.command)
    if (stated := controller.meta.get("commands")) and (command.any() or not stated["stand"]):
        command = command.clip(*np.transpose([stated[part] for part in ("forward", "sideways", "turn")]))
    for data in simulate(controller, args.model, command, args.delay):
        upness = (rotation(data.qpos[3:7]) @ rotation(controller.upright).T)[2, 2]
        if upness < 0.5 or data.warning.number.any():
            raise SystemExit(f"Fell after {controller.steps * controller.meta['control_dt']:.1f} s.")
        if data.time > args.seconds - 1e-6:
            x, y = data.qpos[:2]
            print(
                f"Stayed up for {data.time:.1f} s, told {command.tolist()}: now at x = {x:.2f} m, y = {y:.2f} m."
            )
            return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("policy", help="an .onnx file")
    parser.add_argument("--model", required=True, help="an MJCF: a scene, or the robot alone")
    parser.add_argument("--command", type=float, nargs=3, default=[0.5, 0, 0], help="m/s, m/s and rad/s")
    parser.add_argument("--delay", type=float, default=0.0, help="of the joint targets, in seconds")
    parser.add_argument("--seconds", type=float, default=20.0)
    args = parser.parse_args()
    if not (0 <= args.delay <= 0.2 and np.isfinite([args.seconds, *args.command]).all()):
        parser.error("the delay is in seconds, from 0 to 0.2, and all numbers are finite")
    if not Path(args.policy).is_file():
        parser.error(f"{args.policy} is no file: give a policy.onnx")
    try:
        main(args)
    except ValueError as error:
        parser.exit(2, f"{' '.join(str(error).split())}\n")
