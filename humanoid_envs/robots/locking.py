"""A robot with joints locked at their default angle, which MuJoCo steps faster."""

from collections.abc import Container

import mujoco

from humanoid_envs.robots.robot import Robot


def with_locked(robot: Robot, joints: Container[int]) -> Robot:
    """The robot with each link fixed to its parent if all the joints between them are among these."""
    description = robot.description
    moving = {joint.link for i, joint in enumerate(description.joints) if i not in joints}
    free = [i for i, joint in enumerate(description.joints) if joint.link in moving]
    model = robot.spec().compile()
    data = mujoco.MjData(model)
    locked = [i for i in range(len(description.joints)) if i not in free]
    data.qpos[7:][locked] = robot.default_pose[locked]
    mujoco.mj_kinematics(model, data)

    links = {link.name: link for link in description.links}
    for name in {description.joints[i].link for i in locked}:
        body, parent = data.body(name), data.body(links[name].parent)
        inverse, quat = parent.xquat * [1, -1, -1, -1], body.xquat.copy()
        mujoco.mju_mulQuat(quat, inverse, body.xquat)
        pos = (body.xpos - parent.xpos) @ parent.xmat.reshape(3, 3)
        links[name] = links[name].model_copy(
            update={"pos": tuple(pos.tolist()), "quat": tuple(quat.tolist())}
        )

    images = [description.mirror[i] for i in free] if description.mirror else []
    symmetric = images and all(image in free for image, _ in images)
    changes = {
        "links": tuple(links.values()),
        "joints": tuple(description.joints[i] for i in free),
        "mirror": tuple((free.index(image), sign) for image, sign in images) if symmetric else None,
    }
    return Robot(description.model_copy(update=changes), unlocked=robot.unlocked)
