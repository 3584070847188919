"""Moves along a circle, judged by where the base truly ends."""

import math
from functools import partial

import pytest

from tests.rules.scenario import commands, scenario
from tests.rules.stand_ins.rover import Rover
from tests.rules.stand_ins.vehicles import Base, Car

QUARTER = {"direction": "arc_left", "radius_m": 0.5, "angle_deg": 90}


class Understeering(Base):
    share = 1.0

    def take_twist(self, message):
        super().take_twist(message)
        self.command = (*self.command[:3], self.share * self.command[3])


def miss_m(vehicle, direction, radius_m, angle_deg):
    side, angle = 1 if direction == "arc_left" else -1, math.radians(angle_deg)
    return math.dist(
        (vehicle.x, vehicle.y), (radius_m * math.sin(angle), side * radius_m * (1 - math.cos(angle)))
    )


@pytest.mark.parametrize(
    "arc",
    [("arc_left", 0.5, 90), ("arc_right", 0.5, 90), ("arc_right", 0.1, 450), ("arc_left", 8, 10)],
    ids=str,
)
@scenario(Base)
async def test_an_arc_ends_where_its_circle_does(graph, server, arc):
    result = await server.ok("move", **dict(zip(QUARTER, arc, strict=True)))
    assert miss_m(graph.parts[0], *arc) < 0.015
    assert abs(math.degrees(graph.parts[0].yaw)) == pytest.approx(arc[2], abs=3)
    assert result["distance_traveled_m"] == pytest.approx(arc[1] * math.radians(arc[2]), abs=0.01)
    assert result["mean_speed_mps"] == pytest.approx(
        result["distance_traveled_m"] / result["duration_sec"], 0.02
    )
    assert max(abs(each.get("twist", each)["angular"]["z"]) for each in commands(graph)) <= 1


@pytest.mark.parametrize(("share", "reason"), [(0.95, "completed"), (0.7, "missed_goal"), (0, "wrong_way")])
@scenario(Understeering)
async def test_a_base_that_understeers_is_corrected_or_is_no_success(graph, server, share, reason):
    graph.parts[0].share = share
    result = await server.approved("move", **QUARTER)
    assert (result["stop_reason"], result["stopped"]) == (reason, True)
    assert result["success"] == (miss_m(graph.parts[0], *QUARTER.values()) < 0.02)


@scenario(Car)
async def test_a_car_drives_an_arc_that_it_can_steer(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "its tightest is", "move", **QUARTER | {"radius_m": 0.2})
    assert not commands(graph)
    await server.ok("move", **QUARTER | {"radius_m": 1})
    assert miss_m(graph.parts[0], "arc_left", 1, 90) < 0.02


@pytest.mark.parametrize(
    ("code", "words", "change"),
    [
        ("INVALID_ARGUMENT", "takes radius_m and angle_deg", {"radius_m": None}),
        ("INVALID_ARGUMENT", "takes radius_m and angle_deg", {"distance_m": 1}),
        ("INVALID_ARGUMENT", "takes no radius_m", {"direction": "rotate_left"}),
        ("SAFETY_REJECTED", "max_angular_rps", {"radius_m": 0.2, "speed_mps": 0.4}),
        ("SAFETY_REJECTED", "max_move_distance_m", {"radius_m": 4}),
        ("SAFETY_REJECTED", "geofence", {"angle_deg": 360}),
    ],
)
@scenario(Base, safety={"geofence": {"frame": "odom", "polygon": [[-1, -1], [1, -1], [1, 0.8], [-1, 0.8]]}})
async def test_a_bad_arc_sends_nothing(graph, server, code, words, change):
    await server.fails(code, words, "move", **QUARTER | change)
    assert not commands(graph)


@scenario(Rover)
async def test_an_arc_stops_for_a_wall_that_is_not_straight_ahead(graph, server):
    await server.fails("SAFETY_STOP", "obstacle", "move", **QUARTER | {"radius_m": 1.2, "angle_deg": 180})
    assert graph.parts[0].truth[1] < 2 - 0.25 - 0.15


@scenario(partial(Rover, braking=0.15, has_scan=False), safety={"require_scan": False})
async def test_a_move_that_overshoots_says_that_it_came_back(graph, server):
    result = await server.ok("move", direction="forward", distance_m=1, speed_mps=0.5)
    assert min(each.get("twist", each)["linear"]["x"] for each in commands(graph)) < 0
    assert "past its goal, and was driven back" in result["warnings"][-1]
