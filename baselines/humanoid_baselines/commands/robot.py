"""Show what is read from a robot's MJCF, draw it, and write a TOML file in which to correct it."""

from pathlib import Path
from typing import Any

from humanoid_baselines.commands.arguments import Parser
from humanoid_baselines.commands.output import print_json, print_table
from humanoid_baselines.views.anatomy import picture
from humanoid_envs.errors import InputError
from humanoid_envs.files import atomic, write_atomic
from humanoid_envs.robots import Robot, load_robot
from humanoid_envs.robots.corrections import as_toml


def run(parser: Parser, words: list[str]) -> None:
    parser.add_argument(
        "robot", help="an MJCF file, a TOML file that corrects one, h1, g1 or a Menagerie name"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument("--out", type=Path, metavar="FILE.toml", help="write what was read, for you to edit")
    parser.add_argument(
        "--picture", type=Path, metavar="FILE", help="draw it and its solids, as .png or .jpg"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace those files if they exist")
    args = parser.parse_args(words)
    for path, suffixes in ((args.out, [".toml"]), (args.picture, [".png", ".jpg", ".jpeg"])):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}.")
        if path and path.exists() and not args.overwrite:
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
    robot = load_robot(args.robot)
    if args.picture:
        with atomic(args.picture) as temporary:
            picture(robot).save(temporary)
    if args.out:
        write_atomic(args.out, as_toml(robot.description, args.out.parent))
    (print_json if args.json else _print)(_facts(robot))


def _facts(robot: Robot) -> dict[str, Any]:
    description = robot.description
    images = description.mirror or [(None, None)] * len(robot.joint_names)
    shown = {"name", "group", "default", "range", "kp", "kd", "torque_limit", "armature", "damping"}
    return {
        "name": robot.name,
        "mjcf": description.source.path,
        "digest": robot.digest,
        "base": description.links[0].name,
        "base_quat": description.source.base_quat,
        "trunk": robot.trunk,
        "feet": robot.feet,
        "mass": robot.mass,
        "leg_length": robot.leg_length,
        "height": robot.height,
        "scale": robot.scale,
        "symmetric": description.mirror is not None,
        "joints": [
            joint.model_dump(include=shown)
            | {"mirror_joint": None if image is None else robot.joint_names[image], "mirror_sign": sign}
            for joint, (image, sign) in zip(description.joints, images, strict=True)
        ],
        "soles": [sole.model_dump() for sole in description.soles],
        "capsules": [capsule.model_dump() for capsule in description.capsules],
    }


def _print(facts: dict[str, Any]) -> None:
    print(
        f"{facts['name']}, from {facts['mjcf']}",
        f"{facts['mass']:.3g} kg; legs {facts['leg_length']:.3g} m long; scale {facts['scale']:.3g}; "
        + ("symmetric" if facts["symmetric"] else "not symmetric, so it trains without mirror images"),
        f"Base: {facts['base']}, {facts['height']:.3g} m high, turned by {_numbers(facts['base_quat'])}",
        f"Trunk: {facts['trunk']}",
        f"Feet: {' (left), '.join(facts['feet'])} (right)",
        sep="\n",
    )
    joints, rows = facts["joints"], []
    numbers = {joint["name"]: i for i, joint in enumerate(joints)}
    for i, joint in enumerate(joints):
        image = joint["mirror_joint"] and f"{numbers[joint['mirror_joint']]}"
        image = f"{image}, negated" if joint["mirror_sign"] == -1 else image
        rows.append((i, joint["name"], joint["group"], image, joint["range"] and _numbers(joint["range"])))
    print_table(("", "joint", "group", "mirror", "range"), rows)
    keys = ("name", "default", "kp", "kd", "torque_limit", "armature")
    print_table(
        ("joint", *keys[1:4], "torque", "armature"), [[joint[key] for key in keys] for joint in joints]
    )
    solids = facts["soles"] + facts["capsules"]
    print_table(
        ("solid", "link", "radius", "centre, or ends"),
        [(s["name"], s["link"], s["radius"], _numbers(s.get("pos") or s["fromto"])) for s in solids],
    )


def _numbers(values: tuple[float, ...]) -> str:
    return " ".join(f"{round(value, 2) + 0.0:g}" for value in values)
