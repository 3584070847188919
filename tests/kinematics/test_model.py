import math

import numpy as np
import pytest

from reins_mcp.errors import InvalidArgumentError, NotFoundError
from reins_mcp.kinematics.mechanism import Mechanism
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import angle_between, link_pose, unit
from reins_mcp.kinematics.problem import Problem
from reins_mcp.sim.arm import MODEL, SRDF, URDF
from tests.support.shared import shared


def corpus(robot, srdf=True):
    urdf = shared(f"corpus/urdf/{robot}.urdf").read_bytes()
    return Model.parse(urdf, shared(f"corpus/urdf/{robot}.srdf").read_bytes() if srdf else None)


@pytest.mark.parametrize("robot", ["open_manipulator_x", "panda", "pr2", "rm_engineer"])
def test_forward_kinematics_match_pinocchio(robot, expected):
    model = corpus(robot, srdf=False)
    cases = expected[f"urdf/{robot}.urdf"]["fk"]
    assert len(cases) >= 2
    for case in cases:
        pose = link_pose(model.urdf, case["tip"], case["q"])
        assert math.dist(pose.position, case["xyz"]) < 1e-6
        assert angle_between(pose.orientation, unit(case["quat_xyzw"])) < 1e-6
        arm = Mechanism(Problem(model, tuple(case["q"]), model.rest() | case["q"]))
        arm.place(arm.start)
        body = arm.body(case["tip"])
        assert math.dist(arm.data.xpos[body], case["xyz"]) < 1e-6
        assert angle_between(np.roll(arm.data.xquat[body], -1), unit(case["quat_xyzw"])) < 1e-6


def test_a_mimic_joint_follows():
    left, right = (
        link_pose(MODEL.urdf, f"gripper_{side}_link", {"gripper_left_joint": 0.01})
        for side in ("left", "right")
    )
    assert (left.position[1], right.position[1]) == pytest.approx((0.031, -0.031))


@pytest.mark.parametrize(
    ("robot", "srdf", "group", "count", "tip"),
    [
        ("open_manipulator_x", True, "arm", 4, "end_effector_link"),
        ("open_manipulator_x", True, "gripper", 1, None),
        ("panda", True, "panda_arm", 7, "panda_link8"),
        ("panda", True, "hand", 1, None),
        ("panda", True, "panda_arm_hand", 8, None),
        ("pr2", True, "right_arm", 7, "r_wrist_roll_link"),
        ("pr2", True, "whole_body", 15, None),
        ("open_manipulator_x", False, "end_effector_link", 4, "end_effector_link"),
        ("open_manipulator_x", False, "gripper_left_link", 1, "gripper_left_link"),
        ("panda", False, "panda_hand", 7, "panda_hand"),
        ("pr2", False, "l_gripper_tool_frame", 7, "l_gripper_tool_frame"),
        ("rm_engineer", False, "palm", 5, "palm"),
    ],
)
def test_groups_have_only_joints_that_can_be_commanded(robot, srdf, group, count, tip):
    found = corpus(robot, srdf).group(group)
    assert (len(found.joints), found.tip) == (count, tip)


def test_wheels_are_no_arm():
    assert not corpus("turtlebot3_waffle", srdf=False).groups


def test_the_group_is_inferred_unless_there_are_two_arms():
    assert MODEL.group().name == "arm"
    assert MODEL.group(joints=["gripper_left_joint"]).name == "gripper"
    assert MODEL.named_state("open")[1] == {"gripper_left_joint": 0.019}
    assert corpus("panda").group().name == "panda_arm"
    with pytest.raises(InvalidArgumentError, match="several arms: right_arm, left_arm"):
        corpus("pr2").group()


def test_wrong_names_are_explained():
    with pytest.raises(NotFoundError, match="Did you mean joint2"):
        MODEL.group(joints=["Joint2"])
    with pytest.raises(InvalidArgumentError, match="follows gripper_left_joint"):
        MODEL.group(joints=["gripper_right_joint"])
    with pytest.raises(InvalidArgumentError, match="Group gripper does not have joint1"):
        MODEL.group("gripper", ["joint1"])
    with pytest.raises(InvalidArgumentError, match="group arm has the link 'tool'"):
        Model.parse(URDF, SRDF.replace('tip_link="end_effector_link"', 'tip_link="tool"'))


def test_a_speed_limit_with_a_minus_sign_stays_a_limit_when_others_change():
    model = Model.parse(URDF.replace('velocity="4.8"', 'velocity="-4.8"'), SRDF)
    assert model.urdf.joints["joint2"].velocity == -4.8
    assert model.with_limits({"joint2": {"upper": 1}}).limits["joint2"].velocity == 4.8


def test_limits_can_only_be_narrowed():
    limits = MODEL.with_limits({"joint2": {"lower": -9, "upper": 1, "velocity": 9}}).limits["joint2"]
    assert (limits.lower, limits.upper, limits.velocity) == (-1.5, 1, 4.8)
