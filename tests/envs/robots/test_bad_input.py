import re
import sys

import pytest

from humanoid_envs import InputError
from humanoid_envs.robots import load_robot

LUMP = '<body name="lump" pos="0 0 .35">'
POST = '<body pos="-.3 {} 0"><joint/><geom type="capsule" fromto="0 0 0 0 0 -.53" size=".02"/></body>'
CHAIN = '<equality><connect body1="Z 3" body2="hub" anchor="0 0 0"/></equality>'
FINGERS = '<replicate count="121"><body><joint/><geom size=".01"/></body></replicate>'
TOML = 'version = 1\nmjcf = "biped.xml"\n'


def refusal(source):
    with pytest.raises(InputError) as caught:
        load_robot(source)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"<asset/>": '<asset><mesh file="gone.stl"/></asset>'}, "gone.stl.* whole folder"),
        ({"<asset/>": '<include file="gone.xml"/>'}, "gone.xml, which is missing"),
        ({"<asset/>": '<include file="biped.xml"/>'}, "includes itself"),
        ({"<mujoco>": '<?xml version="1.0"?><!-- <mujoco> --><robot>'}, "is a URDF.* Convert"),
        ({"</mujoco>": ""}, "XML.* Correct the file"),
        ({"<asset/>": " " * (8 << 20)}, "larger than the limit"),
        ({LUMP: POST.format(0.1) + POST.format(-0.1) + LUMP}, "stands on 4 feet.* must have two"),
        ({"<freejoint/>": ""}, "'hub' is fixed.* <freejoint/>"),
        ({"<freejoint/>": '<joint type="slide"/>'}, "'hub' is fixed"),
        ({"<actuator/>": CHAIN}, "closes a chain"),
        ({"<actuator/>": '<equality><joint joint1="Z c" joint2="Z d"/></equality>'}, "couples joints"),
        ({'name="Z d"': 'name="Z d" type="ball"'}, "'Z d' is a ball joint"),
        ({'name="Z d"': 'name="Z d" type="slide"'}, "'Z d' is a slide joint"),
        ({'mass=".5"': 'mass="0"'}, "mass and inertia.* <inertial>"),
        ({'mass=".5"': 'mass="05"', 'mass="': 'mass=".000'}, "Its mass is 0.001 kg"),
        # The floor pushes with 49 N, 0.049 m behind the knee. The shin's and foot's weight take 0.5 N m off.
        ({'name="Z c"': 'name="Z c" actuatorfrcrange="-1 1"'}, r"too weak to stand: 'Z c' needs 1\.9\d N m"),
        ({'pos="0 0 .15"': 'pos="1 0 .15"'}, "centre of mass is .* outside its feet"),
        ({LUMP: FINGERS + LUMP}, "129 joints, and the limit is 128"),
        ({'pos="0 0 -.22"': 'pos="0 0 -220"'}, "in metres"),
    ],
)
def test_file_that_is_no_biped_is_refused(biped, edits, message):
    path = biped(edits)
    assert re.match(f"{re.escape(str(path))}.*{message}", refusal(path))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('mjcf = "biped.xml"', "version: Field required"),
        ('version = 2\nmjcf = "biped.xml"', "version: Input should be 1"),
        ('version = 1\nmjcf = "gone.xml"', "gone.xml: no such file"),
        (TOML + "feet = [", "not valid TOML"),
        (TOML + "sole = 1", "Did you mean 'soles'"),
        (TOML + 'name = "h1"', "a shipped robot's"),
        (TOML + 'feet = ["Z 3", "paw"]', "Unknown link 'paw'"),
        (TOML + 'feet = ["甲3", "Z 3"]', "left, then right"),
        (TOML + 'feet = ["Z 2", "Z 3"]', "a leg of its own"),
        (TOML + "base_quat = [0, 0, 0, 0]", "all zeros"),
        (TOML + "start_height = 0.1", "feet in the floor"),
        (TOML + "joints.knee.kp = 1", "Unknown joint 'knee'"),
        (TOML + 'joints."Z c".kp = -1', "joints.Z c.kp: .* greater than 0"),
        (TOML + 'joints."Z c".kp = 0.1', "too weak .* `kp`"),
        (TOML + 'joints."Z c".default = 34', "within its range, 0 to 2 rad"),
        (TOML + 'soles = [{name="a", link="Z 3", pos=[0, 0, 0], radius=0.01}]', "half on '甲3'"),
        (TOML + "capsules = []", 'named "trunk"'),
        (TOML + 'capsules = [{name="trunk", link="hub", fromto=[0,0,0,0,0,0], radius=1}]', "MuJoCo refuses"),
    ],
)
def test_mistake_in_a_toml_is_named(biped, text, message):
    path = biped().with_suffix(".toml")
    path.write_text(text, encoding="utf-8")
    assert re.search(message, refusal(path))


def test_source_that_is_no_robot_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    assert "Did you mean 'h1'" in refusal("H1")
    assert "no such file" in refusal("gone.xml")
    assert "got 7" in refusal(7)
    assert "Set MENAGERIE_ROOT" in refusal("booster_t1")
    monkeypatch.setitem(sys.modules, "mujoco_menagerie", None)
    assert "'meshes' extra" in refusal("booster_t1")


def test_damaged_description_is_refused(biped):
    stored = load_robot(biped()).as_json()
    for change, message in (
        ({"version": 2}, "Upgrade"),
        ({"name": "g1"}, "shipped"),
        ({"plugin": "x"}, "Unknown option 'plugin'"),
        ({"links": stored["links"][::-1]}, "must come before"),
        ({"joints": stored["joints"][::-1]}, "not in the order"),
        ({"mirror": [[99, 1]] * 8}, "each joint once"),
        ({"height": float("nan")}, "finite"),
    ):
        assert message in refusal(stored | change)
