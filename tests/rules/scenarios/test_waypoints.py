"""Navigating by way of waypoints, and to an object."""

import math

import pytest

from reins_mcp.components.navigation import approach, nav2
from reins_mcp.errors import NoSolutionError
from tests.rules.scenario import commands, scenario
from tests.rules.stand_ins.vehicles import Base, Navigation

PILLAR = {"keep_out": {"pillar": {"polygon": [[0.9, -0.1], [1.1, -0.1], [1.1, 0.1], [0.9, 0.1]]}}}
DETECTOR = ("/detector", "/detections", "vision_msgs/msg/Detection2DArray")


def localized(site):
    site.graph.stream(*DETECTOR)
    return Navigation(site, Base(site))


def goals(graph):
    positions = (goal["pose"]["pose"]["position"] for goal in commands(graph, "/navigate_to_pose"))
    return [(round(at["x"], 2), round(at["y"], 2)) for at in positions]


@pytest.fixture
def cup(monkeypatch):
    async def nearest(robot, label):
        return {"label": label, "position": {"x": 2.0, "y": 0.0, "z": 0.5, "frame": "odom"}}

    monkeypatch.setattr(approach, "nearest_object", nearest)


@scenario(localized, safety=PILLAR, mode="real")
async def test_waypoints_lead_round_a_zone_on_one_approval(graph, server):
    await server.fails("SAFETY_REJECTED", "'pillar'", "navigate", x=2, y=0)
    await server.fails("SAFETY_REJECTED", "'pillar'", "navigate", x=2, y=0, via=[{"x": 0.2, "y": 0}])
    await server.ok("save_place", name="north", x=1.5, y=1)
    way = {"x": 2, "y": 0, "via": [{"x": 0.5, "y": 1}, "north"]}
    assert (
        "by way of (0.50, 1.00), then 'north' at (1.50, 1.00) to"
        in (await server.call("navigate", way))["summary"]
    )
    assert (await server.ok("navigate", **way))["waypoints_reached"] == 2
    assert goals(graph) == [(0.5, 1), (1.5, 1), (2, 0)]


@scenario(localized, mode="real")
async def test_a_yaw_in_degrees_is_pointed_out_before_and_after_the_drive(graph, server):
    goal, warning = {"x": 1, "y": 0, "yaw": -90}, "-90 is a heading of -117°. For -90°, give -1.571."
    assert warning in (await server.ok("navigate", **goal, dry_run=True))["warnings"][0]
    assert warning in (await server.call("navigate", goal))["summary"]
    assert "radians" not in str(await server.ok("navigate", x=1, y=0, yaw=-6.28, dry_run=True))
    assert "12.6 is a heading of 2°" in (await server.ok("navigate", x=1, y=0, yaw=12.6))["warnings"][0]


@scenario(localized, safety={"max_navigation_distance_m": 2})
async def test_waypoints_do_not_widen_the_distance_limit(graph, server):
    await server.fails(
        "SAFETY_REJECTED", "max_navigation_distance_m", "navigate", x=3, y=0, via=[{"x": 1.5, "y": 0}]
    )
    assert not commands(graph)


@scenario(localized)
async def test_a_waypoint_that_is_only_claimed_ends_the_navigation(graph, server):
    graph.actions["/navigate_to_pose"] = (
        *graph.actions["/navigate_to_pose"][:2],
        lambda goal, _: graph.end_goal(goal, "succeeded"),
    )
    await server.fails("ROBOT_ERROR", "from its waypoint", "navigate", x=0, y=0, via=[{"x": 1, "y": 0}])
    assert goals(graph) == [(1, 0)]


@scenario(localized, navigation={"tolerance_rad": 3.2})
async def test_it_stands_off_from_an_object_on_a_side_that_is_free(graph, server, cup, monkeypatch):
    async def ask_path(backend, goal, start):
        if abs(goal.y) < 0.1 or goal.x > 1.65:
            raise NoSolutionError("The goal is occupied.")

    await server.fails("INVALID_ARGUMENT", "over its radius", "navigate", object="cup", stand_off_m=0.2)
    monkeypatch.setattr(nav2.Nav2, "ask_path", ask_path)
    await server.fails("NO_SOLUTION", "nowhere to stand", "navigate", object="cup", stand_off_m=0.3)
    assert (await server.ok("navigate", object="cup", stand_off_m=1))["object"]["label"] == "cup"
    assert goals(graph) == [(round(2 - math.cos(math.pi / 6), 2), -0.5)]


@scenario(localized, mode="real")
async def test_in_a_mission_an_object_is_looked_for_at_its_turn(graph, server, cup):
    steps = [{"tool": "navigate", "arguments": {"object": "cup"}}]
    assert "Not fixed in advance: its goal" in (await server.call("run_mission", {"steps": steps}))["summary"]
    await server.ok("run_mission", steps=steps)
    assert goals(graph) == [(1.2, 0)]
