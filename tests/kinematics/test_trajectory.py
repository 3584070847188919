import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BPoly, CubicHermiteSpline

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.checking import broken_limits, slowing_needed
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.timing import timed
from reins_mcp.kinematics.trajectory import Trajectory, evenly
from reins_mcp.sim.arm import MODEL

JOINTS = MODEL.group().joints
corner = st.lists(st.floats(-1.4, 1.4), min_size=4, max_size=4).map(np.array)


@settings(max_examples=60)
@given(st.lists(corner, min_size=2, max_size=6), st.floats(0.02, 1), st.floats(0.02, 1), st.booleans())
def test_timing_keeps_every_limit_between_the_points_too(corners, velocity, acceleration, rounded):
    problem = Problem(MODEL, JOINTS, MODEL.rest(), (), velocity, acceleration)
    trajectory = timed(problem, corners, lambda a, b: rounded)
    curve = CubicHermiteSpline(trajectory.times, trajectory.positions, trajectory.velocities)
    times = np.linspace(0, trajectory.duration, 3000)
    assert np.abs(curve(times, 1)).max() <= 4.8 * velocity * 1.0001
    assert np.abs(curve(times, 2)).max() <= 4.0 * acceleration * 1.0001
    assert np.allclose(curve(times[[0, -1]]), [corners[0], corners[-1]])
    assert np.allclose(curve(times[[0, -1]], 1), 0)
    assert not broken_limits(problem, trajectory)


def test_a_straight_move_takes_what_a_trapezoid_takes():
    problem = Problem(MODEL, JOINTS, MODEL.rest(), (), 0.25, 1.0)
    trajectory = timed(problem, [np.zeros(4), np.array([3.0, 1, 0, 0])], lambda a, b: True)
    assert trajectory.duration == pytest.approx(3 / 1.2 + 1.2 / 4, abs=0.03)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_curve_is_the_one_a_controller_draws(order):
    rows = np.random.default_rng(order).normal(size=(3, 4, 1))[:order]
    trajectory = Trajectory(("j",), (0.0, 0.5, 2.0, 2.25), *(tuple(map(tuple, row)) for row in rows))
    reference = BPoly.from_derivatives(trajectory.times, rows[:, :, 0].T)
    for time in np.linspace(0, 2.25, 50):
        assert trajectory.at(time)[0] == pytest.approx(reference(time))


def test_an_overshoot_between_two_legal_points_is_found_and_speed_can_be_slowed():
    problem = Problem(MODEL, ("joint2",), MODEL.rest(), (), 0.1, 1.0)
    swing = Trajectory(("joint2",), (0.0, 2.0), ((1.4,), (1.4,)), ((1.0,), (-1.0,)))
    assert broken_limits(problem, swing) == [
        "joint2 at 1.9 rad is past its upper limit of 1.5",
        "joint2 reaches 1 rad/s, over the 0.48 allowed",
    ]
    assert len(broken_limits(problem, swing.slowed(slowing_needed(problem, swing)))) == 1


@pytest.mark.parametrize("version", [1, 2])
def test_a_trajectory_survives_its_message(version):
    trajectory = Trajectory(("j",), (0.0, 1.25), ((0.0,), (1.0,)), ((0.0,), (0.0,)))
    assert Trajectory.from_message(trajectory.message(version)) == trajectory


@pytest.mark.parametrize(
    "points",
    [[], [{"positions": [1, 2]}], [{"positions": [float("nan")]}], [{"positions": [0]}, {"positions": [1]}]],
)
def test_a_malformed_trajectory_is_refused(points):
    with pytest.raises(InvalidArgumentError):
        Trajectory.from_message({"joint_names": ["j"], "points": points})


def test_thinning_keeps_both_ends():
    assert evenly(101, 5) == [0, 25, 50, 75, 100]
    assert evenly(3, 5) == [0, 1, 2]
