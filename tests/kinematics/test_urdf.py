import json

import pytest

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.urdf import parse_urdf
from tests.support.shared import shared

ROBOTS = ["open_manipulator_x", "panda", "pr2", "rm_engineer", "turtlebot3_waffle"]
ARM = """<?xml version="1.0"?>
<robot name="r"><link name="a"/><link name="b"/>
  <joint name="j" type="revolute"><parent link="a"/><child link="b"/><origin xyz="0 0 0.5"/>
    <limit lower="-2" upper="2" velocity="1" effort="3"/>
    <safety_controller soft_lower_limit="-1.5" soft_upper_limit="2.5" k_velocity="1"/></joint>
</robot>"""


@pytest.mark.parametrize("robot", ROBOTS)
def test_real_descriptions_are_read_as_written(robot):
    expected = json.loads(shared("corpus/expected.json").read_text())["urdf"][f"urdf/{robot}.urdf"]
    urdf = parse_urdf(shared(f"corpus/urdf/{robot}.urdf").read_bytes())
    assert (urdf.name, urdf.root) == (expected["robot"], expected["root"])
    assert set(urdf.joints) == set(expected["joints"])
    for name, written in expected["joints"].items():
        joint, limit, safety = urdf.joints[name], written["limit"] or {}, written["safety_controller"] or {}
        assert (joint.type, joint.parent, joint.child) == (
            written["type"],
            written["parent"],
            written["child"],
        )
        for key in ("lower", "upper", "effort", "velocity"):
            assert getattr(joint, key) == limit.get(key)
        assert joint.soft_lower == safety.get("soft_lower_limit")
        assert joint.soft_upper == safety.get("soft_upper_limit")
        assert joint.k_position == safety.get("k_position")
        assert (joint.mimic is None) == (written["mimic"] is None)


def test_a_mimic_without_a_multiplier_follows_one_to_one():
    mimic = parse_urdf(shared("corpus/urdf/panda.urdf").read_bytes()).joints["panda_finger_joint2"].mimic
    assert (mimic.joint, mimic.multiplier, mimic.offset) == ("panda_finger_joint1", 1, 0)


def test_unexpanded_xacro_is_named():
    with pytest.raises(InvalidArgumentError, match="xacro that has not been expanded"):
        parse_urdf(shared("corpus/urdf/turtlebot3_waffle_unexpanded_xacro.urdf").read_bytes())


def test_bounds_are_the_tighter_of_hard_and_soft():
    assert parse_urdf(ARM).joints["j"].bounds == (-1.5, 2)


@pytest.mark.parametrize(
    "saved", ["\n  " + ARM, ARM.encode("utf-8-sig"), ARM.encode("utf-16"), ARM.replace("\n", "\r\n")]
)
def test_the_way_a_file_was_saved_does_not_matter(saved):
    assert parse_urdf(saved) == parse_urdf(ARM)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "not well-formed"),
        ("0 0 0.5", "0 0 0,5", 'In j, <origin xyz="0 0 0,5"> needs 3 numbers'),
        ('child link="b"', 'child link="c"', "child of joint j is 'c'"),
        ('<link name="b"/>', '<link name="b"/><link name="c"/>', "one root link, and this has: a, c"),
        ('<link name="b"/>', '<link name="b"/><link name="b"/>', "two links named b"),
        ("revolute", "hinge", "type 'hinge'"),
        ("</joint>", '<mimic joint="k"/></joint>', "mimics 'k'"),
        (
            "</robot>",
            '<joint name="k" type="fixed"><parent link="a"/><child link="b"/></joint></robot>',
            "k closes a loop",
        ),
    ],
)
def test_a_broken_description_says_what_is_wrong(old, new, message):
    with pytest.raises(InvalidArgumentError, match=message):
        parse_urdf(ARM.replace(old, new))
