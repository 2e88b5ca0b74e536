import pytest

# Hips 0.5 m above the soles, 10 kg. The right leg comes first, its axes are reversed, and no name says what it is.
LEG = """<body name="{s}1" pos="0 {y} -.05">
  <joint name="{s}a" axis="{k} 0 0" range="-.5 .5"/><joint name="{s}b" axis="0 {k} 0" range="-1.5 1.5"/>
  <geom type="capsule" fromto="0 0 0 0 0 -.22" size=".04" mass="1"/>
  <body name="{s}2" pos="0 0 -.22"><joint name="{s}c" axis="0 {k} 0" range="{knee}"/>
    <geom type="capsule" fromto="0 0 0 0 0 -.22" size=".03" mass="1"/>
    <body name="{s}3" pos="0 0 -.22"><joint name="{s}d" axis="0 {k} 0"/>
      <geom type="box" pos=".03 0 -.05" size=".1 .04 .01" mass=".5"/>
    </body></body></body>"""
LEGS = LEG.format(s="甲", y=-0.1, k=-1, knee="-2 0") + LEG.format(s="Z ", y=0.1, k=1, knee="0 2")
BIPED = f"""<mujoco><compiler angle="radian"/><default><joint/></default><asset/><worldbody>
<body name="hub" pos="0 0 .55"><freejoint/><frame>
  <geom type="box" pos="0 0 .15" size=".06 .08 .15" mass="4"/>
  <body name="lump" pos="0 0 .35"><geom size=".05" mass="1"/></body>
  {LEGS}
</frame></body></worldbody><actuator/></mujoco>"""


@pytest.fixture
def biped(tmp_path):
    """Writes the small biped's MJCF, with each key of `edits` replaced by its value, and returns the path."""

    def write(edits=None, name="biped.xml"):
        text = BIPED
        for old, new in (edits or {}).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write
