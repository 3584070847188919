import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from reins_mcp.components.base.geofence import distance_outside, first_breach
from reins_mcp.components.base.sweep import free_travel, path_ahead, stopping_distance
from reins_mcp.messages.velocity import Velocity

U_SHAPE = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
RADIUS = 0.25


def test_a_path_between_two_inner_points_can_still_leave_a_concave_fence():
    assert distance_outside(U_SHAPE, (0.5, 2)) == distance_outside(U_SHAPE, (2.5, 2)) == 0
    assert first_breach(U_SHAPE, [(0.5, 2), (2.5, 2)]) == pytest.approx((1, 2), abs=0.021)
    assert first_breach(U_SHAPE, [(0.5, 2), (0.5, 0.5), (2.5, 0.5), (2.5, 2)]) is None


def test_a_robot_outside_may_come_back_but_go_no_farther_and_not_cross():
    assert distance_outside(U_SHAPE, (-1, 0.5)) == 1
    assert first_breach(U_SHAPE, [(-1, 0.5), (0.5, 0.5)]) is None
    assert first_breach(U_SHAPE, [(-1, 0.5), (-1.1, 0.5)])
    assert first_breach(U_SHAPE, [(-1, 0.5), (3.5, 0.5)])


def test_stopping_distance():
    assert stopping_distance(0.5, 0.5, 0.2) == pytest.approx(0.1 + 0.25)


@pytest.mark.parametrize(
    ("point", "velocity", "free"),
    [
        ((1, 0), Velocity(vx=0.1), 0.75),
        ((1, 0.26), Velocity(vx=0.1), math.inf),
        ((1, 0), Velocity(vx=-0.1), math.inf),
        ((0, -1), Velocity(vy=-0.1), 0.75),
        ((0.1, 0), Velocity(vx=0.1), 0),
        ((0.1, 0), Velocity(vx=-0.1), math.inf),
        ((0.1, 0), Velocity(vx=-0.01, wz=1), 0),
        ((0.2, 0), Velocity(wz=1), 0),
        ((0.3, 0), Velocity(wz=1), math.inf),
        ((0.1, 0), Velocity(), math.inf),
        ((1, 1), Velocity(vx=0.5, wz=0.5), math.pi / 2 - 2 * math.asin(RADIUS / 2)),
        ((1, 1), Velocity(vx=0.5, wz=-0.5), math.inf),
    ],
)
def test_free_travel(point, velocity, free):
    assert free_travel([point], velocity, RADIUS) == pytest.approx(free)


coordinate, speed = st.floats(-2, 2), st.floats(-0.5, 0.5)


@given(coordinate, coordinate, speed, speed, st.floats(-1, 1))
def test_the_sweep_agrees_with_driving_in_small_steps(px, py, vx, vy, wz):
    assume(math.hypot(px, py) > RADIUS + 0.01 and math.hypot(vx, vy) > 0.05)
    velocity, step = Velocity(vx=vx, vy=vy, wz=wz), 0.002
    free = free_travel([(px, py)], velocity, RADIUS)
    distance, seconds = min(free, 3), step / math.hypot(vx, vy)
    x = y = yaw = 0
    for _ in range(round(distance / step)):
        middle = yaw + wz * seconds / 2
        x += (vx * math.cos(middle) - vy * math.sin(middle)) * seconds
        y += (vx * math.sin(middle) + vy * math.cos(middle)) * seconds
        yaw += wz * seconds
        assert math.dist((x, y), (px, py)) > RADIUS - 0.005
    if free < 3:
        assert math.dist((x, y), (px, py)) == pytest.approx(RADIUS, abs=0.005)
    if abs(yaw) < 6:
        assert path_ahead(velocity, distance)[-1] == pytest.approx((x, y), abs=0.005)


def test_the_path_of_a_turn_on_the_spot_or_a_straight_line():
    assert path_ahead(Velocity(wz=1), 1) == [(0, 0)]
    assert path_ahead(Velocity(vx=-0.1), 2) == [(0, 0), (-2, 0)]
