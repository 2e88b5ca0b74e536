import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from humanoid_envs.robots import load_robot

TURNED = {"<frame>": '<frame pos="0 0 .5" euler="0 0 2">'}


def test_what_was_read_is_shown(humanoid, biped):
    status, out, _ = humanoid("robot", biped())
    assert status == 0 and "10 kg; legs 0.5 m long" in out and "Feet: Z 3 (left), 甲3 (right)" in out
    facts = json.loads(humanoid("robot", biped(), "--json")[1])
    knee = facts["joints"][6]
    assert (knee["name"], knee["group"], knee["mirror_joint"], knee["mirror_sign"]) == (
        "Z c",
        "knee",
        "甲c",
        -1,
    )


@pytest.mark.parametrize("source", ["h1", "g1", {}, TURNED])
def test_written_toml_reads_back_as_the_same_robot(humanoid, biped, source):
    source = source if isinstance(source, str) else biped(source)
    assert humanoid("robot", source, "--out", "new/robot.toml")[0] == 0
    robot, again = load_robot(source), load_robot("new/robot.toml")
    assert again.description.model_copy(update={"name": robot.name}) == robot.description
    assert again.digest == robot.digest and not again.shipped


def test_toml_corrects_only_what_it_gives(humanoid, biped):
    robot = load_robot(biped())
    text = 'version = 1\r\nmjcf = "biped.xml"\r\n[joints]\r\n"Z c" = { kp = 80 }\r\n'
    Path("stiff.toml").write_text(text, encoding="utf-8-sig")
    stiff = load_robot("stiff.toml")
    assert np.flatnonzero(stiff.kp != robot.kp).tolist() == [6] and stiff.kp[6] == 80
    assert stiff.kd[6] == pytest.approx(2 * robot.scale, rel=1e-3)
    assert stiff.mirror_joint is None and stiff.digest != robot.digest


def test_files_are_replaced_only_when_asked(humanoid, refused, biped):
    Path("mine.toml").write_text("kept")
    assert "--overwrite" in refused("robot", biped(), "--out", "mine.toml")
    assert "must end in .toml" in refused("robot", biped(), "--out", biped(), "--overwrite")
    assert Path("mine.toml").read_text() == "kept"
    assert humanoid("robot", biped(), "--out", "mine.toml", "--overwrite")[0] == 0
    assert load_robot("mine.toml").mass == 10


def test_picture_shows_soles_below_limbs_below_the_trunk(humanoid, biped):
    assert humanoid("robot", biped(), "--picture", "biped.png")[0] == 0
    red, green, blue = np.moveaxis(np.array(Image.open("biped.png"), int), 2, 0)
    parts = (
        (red > green + 100) & (green < blue + 20),
        blue > red + 80,
        (red > blue + 100) & (green > blue + 50),
    )
    soles, limbs, trunk = (np.nonzero(part)[0].mean() for part in parts)
    assert soles > limbs > trunk
