"""A gripper as its description shows it, and the ways in which it can face an object."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from reins_mcp.errors import CapabilityUnavailableError, NoSolutionError
from reins_mcp.kinematics.hand import find_hand, grasp_orientations
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.planner import plan_to_joints
from reins_mcp.kinematics.problem import Problem
from reins_mcp.sim.arm import SRDF, URDF


def hand_of(srdf):
    model = Model.parse(URDF, srdf)
    return find_hand(model, model.group(), ())


def test_without_named_states_the_fingers_show_which_limit_is_open():
    hand = hand_of(SRDF.replace('name="open"', 'name="a"').replace('name="close"', 'name="b"'))
    assert (hand.state("open"), hand.state("closed")) == (
        {"gripper_left_joint": 0.02},
        {"gripper_left_joint": -0.011},
    )


def test_the_axes_come_from_the_fingers_and_a_link_behind_them_is_refused():
    pointing, closing = hand_of(SRDF).axes("end_effector_link")
    assert (*pointing, *map(abs, closing)) == pytest.approx((1, 0, 0, 0, 1, 0), abs=1e-9)
    with pytest.raises(CapabilityUnavailableError, match="behind the fingers"):
        hand_of(SRDF).axes("link5")


@pytest.mark.parametrize("axes", [((1, 0, 0), (0, 1, 0)), ((0, 0, 1), (0, -1, 0)), ((0, 0, -1), (1, 0, 0))])
def test_every_facing_closes_level_and_the_first_points_down_across_a_side(axes):
    turned = [Rotation.from_quat(turn).apply(axes) for turn in grasp_orientations(axes, 0.3, 0.5, 7)]
    assert all(abs(closing[2]) < 1e-9 and pointing[2] < 1e-9 for pointing, closing in turned)
    assert np.allclose(turned[0], [(0, 0, -1), (-math.sin(0.5), math.cos(0.5), 0)])


def test_links_that_overlap_in_every_pose_get_the_line_that_the_srdf_lacks():
    thick = URDF.replace('size="0.046 0.036 0.034"', 'size="0.046 0.036 0.3"')
    line = '<disable_collisions link1="link1" link2="link3" reason="Never"/>'

    def plan(srdf):
        model = Model.parse(thick, srdf)
        start = model.rest()
        return plan_to_joints(Problem(model, ("joint1",), start), {"joint1": 0.1})

    with pytest.raises(NoSolutionError, match=line.replace("Never", "Always")) as caught:
        plan(SRDF.replace(line, ""))
    assert "add that line" in caught.value.remediation
    assert plan(SRDF).trajectory.duration > 0
