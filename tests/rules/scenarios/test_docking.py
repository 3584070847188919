"""Docking is judged by charging, on Nav2 and on a chassis."""

import asyncio
from functools import partial

import pytest

from reins_mcp.components.base.battery import is_charging, is_on_charger
from reins_mcp.errors import RobotError
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.errands import ChargingChassis, Docking
from tests.rules.stand_ins.vehicles import Base, Chassis, Navigation

chassis = partial(scenario, scheme="yunji")
ON_THE_WAY = {"keep_out": {"rug": {"polygon": [[0.3, -1], [0.32, -1], [0.32, 1], [0.3, 1]]}}}


async def put_down(base, x):
    base.x = x
    await asyncio.sleep(2)


@pytest.mark.parametrize(
    ("status", "current", "expected"),
    [
        (1, None, (True, True)),
        (2, 1.0, (False, False)),
        (0, 1.0, (True, True)),
        (0, float("nan"), (False, False)),
        (4, 0.0, (False, True)),
        (4, -1.0, (False, False)),
    ],
)
def test_the_status_tells_or_else_the_current(status, current, expected):
    message = {"power_supply_status": status, "current": current}
    assert (is_charging(message), is_on_charger(message)) == expected


@scenario(Docking)
async def test_a_low_battery_goes_to_its_dock_by_the_staging_pose_and_off_it(graph, server):
    base, nav2 = graph.parts[:2]
    nav2.percent = 5
    await server.fails("SAFETY_REJECTED", "battery", "navigate", x=0.5, y=0)
    assert (await server.ok("dock"))["charging"] is True
    assert commands(graph, "/navigate_to_pose")[0]["pose"]["pose"]["position"]["x"] == pytest.approx(0.6)
    (goal,) = commands(graph, "/dock_robot")
    assert (goal["dock_id"], goal["use_dock_id"], goal["navigate_to_staging_pose"]) == ("home", True, False)
    assert (await server.ok("dock", dock="HOME"))["charging"] is True
    assert len(commands(graph)) == 2
    assert (await server.ok("undock"))["charging"] is False
    assert base.x == pytest.approx(0.6, abs=0.1)


@scenario(Docking)
async def test_a_server_that_claims_success_is_not_believed(graph, server):
    base, nav2 = graph.parts[:2]
    nav2.has_power = False
    answer = await server.fails("ROBOT_ERROR", "not charging", "dock")
    assert (answer["charging"], answer["stop_reason"]) == (False, "not_charging")
    await server.fails("ROBOT_NOT_READY", "cannot tell", "undock")
    graph.alter("/battery", lambda message: message | {"power_supply_status": 1})
    await put_down(base, 0.9)
    await server.fails("ROBOT_ERROR", "still on its charger", "undock")


@scenario(Docking)
async def test_without_a_battery_that_speaks_docking_is_not_judged(graph, server):
    answer = await during(graph, server.approved("dock"), graph.begin_fault, "silent", "/battery", 100)
    assert (answer["error_code"], answer["charging"]) == ("SENSOR_STALE", None)
    sent = len(commands(graph))
    await server.fails("SENSOR_STALE", "is silent", "dock")
    assert len(commands(graph)) == sent


@scenario(Docking)
async def test_undocking_far_from_any_dock_moves_nothing(graph, server):
    assert (await server.ok("undock"))["docked"] is False
    assert not commands(graph)


@scenario(Docking)
async def test_a_stop_ends_the_last_approach(graph, server):
    await put_down(graph.parts[0], 0.6)
    started = await server.ok("dock", wait_sec=0.2)
    assert (await server.ok("stop"))["stopped"] is True
    await server.fails("CANCELLED", "", "get_command_status", command_id=started["command_id"])
    assert (len(commands(graph, "/dock_robot")), graph.parts[1].is_charging) == (1, False)


@scenario(partial(Docking, dock_database="docks.yaml"), safety=ON_THE_WAY)
async def test_no_way_of_docking_crosses_a_zone(graph, server):
    by_pose = {
        "use_dock_id": False,
        "dock_pose": {"header": {"frame_id": "map"}, "pose": {"position": {"x": 0.9}}},
    }
    await server.fails("SAFETY_REJECTED", "'rug'", "dock")
    await server.fails("SAFETY_REJECTED", "cannot be checked", "dock", dock="cellar")
    for goal in ({"dock_id": "home"}, by_pose):
        await server.fails(
            "SAFETY_REJECTED", "'rug'", "send_action_goal", action_name="/dock_robot", goal=goal
        )
    assert not commands(graph)


@scenario(Docking)
async def test_raw_goals_dock_and_undock_as_the_tools_do(graph, server):
    answer = await server.ok("send_action_goal", action_name="/dock_robot", goal={"dock_id": "home"})
    assert (answer["charging"], answer["status_text"]) == (True, "succeeded")
    await server.ok("send_action_goal", action_name="/undock_robot", goal={"dock_type": "pad"})
    assert commands(graph, "/undock_robot")[0]["dock_type"] == "pad"


TWO_TYPES = {"dock_plugins": ["ramp", "pad"], "ramp.staging_x_offset": -1.5, "home.type": "pad"}


@scenario(partial(Docking, **TWO_TYPES))
async def test_the_type_of_the_dock_decides_the_staging_pose(graph, server):
    pose = {"header": {"frame_id": "map"}, "pose": {"position": {"x": 0.9}}}
    goal = {"use_dock_id": False, "dock_pose": pose, "dock_type": "pad"}
    await server.ok("send_action_goal", action_name="/dock_robot", goal=goal)
    assert commands(graph, "/navigate_to_pose")[0]["pose"]["pose"]["position"]["x"] == pytest.approx(0.6)
    assert (await server.ok("undock"))["goal"]["x"] == pytest.approx(0.6, abs=0.1)
    assert commands(graph, "/undock_robot")[0]["dock_type"] == "pad"


@scenario(Docking)
async def test_a_base_that_faces_away_from_its_dock_is_staged_first(graph, server):
    graph.parts[0].yaw = 3.0
    await put_down(graph.parts[0], 0.6)
    await server.ok("dock")
    (staging,) = commands(graph, "/navigate_to_pose")
    assert staging["pose"]["pose"]["orientation"]["w"] == pytest.approx(1)


@scenario(Docking, lambda site: site.graph.remove("/navigate_to_pose"))
async def test_a_docking_server_without_nav2_takes_an_unknown_goal(graph, server):
    answer = await server.ok("send_action_goal", action_name="/dock_robot", goal={"dock_id": "home"})
    assert "charging" not in answer


@scenario(
    partial(
        Docking,
        docks=["left", "right"],
        dock_backwards=True,
        **{"left.pose": [5.0, 1.0, 0.0], "right.pose": [5.0, 2.0, 0.0]},
    )
)
async def test_a_dock_is_named_or_a_saved_place(graph, server):
    assert "left, right" in (await server.fails("INVALID_ARGUMENT", "several docks", "dock"))["remediation"]
    await server.fails("NOT_FOUND", "no dock", "dock", dock="cellar")
    await server.ok("save_place", name="cellar", x=0.9, y=0, yaw=3.1416)
    await server.ok("dock", dock="cellar")
    pose = commands(graph, "/dock_robot")[0]["dock_pose"]["pose"]
    assert (pose["position"]["x"], abs(pose["orientation"]["w"])) == pytest.approx((0.9, 1), abs=1e-3)


@pytest.mark.parametrize(
    ("ros_version", "words"), [(1, "no way to dock"), (2, "docking server is not running")]
)
def test_a_navigation_that_cannot_dock_says_so(home, ros_version, words):
    @scenario(lambda site: Navigation(site, Base(site)), ros_version=ros_version)
    async def play(graph, server):
        await server.fails("CAPABILITY_UNAVAILABLE", words, "dock")

    play(home)


@pytest.mark.parametrize("call", [("dock", {}), ("navigate", {"place": "pile"})])
@chassis(ChargingChassis)
async def test_a_chassis_docks_on_a_low_battery_and_only_charging_counts(graph, server, call):
    robot = graph.parts[0]
    robot.percent, robot.has_power = 14, False
    await server.fails("SAFETY_REJECTED", "battery", "navigate", place="pile", via=[{"x": 3, "y": 0}])
    await server.fails("ROBOT_ERROR", "not charging", call[0], **call[1])
    robot.has_power = True
    await put_down(robot, 0.0)
    assert (await server.ok(call[0], **call[1]))["charging"] is True
    assert [goal["marker"] for goal in commands(graph)] == ["pile", "pile"]


@pytest.mark.parametrize(("wall_x", "x"), [(1.0, -0.2), (0.0, 1.2)])
@chassis(ChargingChassis)
async def test_a_chassis_undocks_away_from_the_wall(graph, server, wall_x, x):
    graph.parts[0].wall_x = wall_x
    await put_down(graph.parts[0], 0.5)
    assert (await server.ok("undock"))["charging"] is False
    assert graph.parts[0].x == pytest.approx(x, abs=0.06)


@chassis(partial(ChargingChassis, chargers={"pile": 0.5, "far": 3}))
async def test_a_chassis_docks_only_at_a_charger_that_is_named(graph, server):
    await server.fails("INVALID_ARGUMENT", "several chargers", "dock")
    await server.fails("NOT_FOUND", "no charger", "dock", dock="near")
    answer = await server.ok("navigate", x=0, y=0.5, via=["pile"])
    assert "will not dock" in answer["warnings"][0]
    assert not any(goal.get("marker") for goal in commands(graph))


@chassis(Chassis)
async def test_a_chassis_with_no_charger_says_so(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "no charger's marker", "dock")


@chassis(ChargingChassis)
async def test_a_chassis_move_stops_short_of_what_its_probe_tells_of(graph, server):
    robot = graph.parts[0]
    robot.wall_x = 1.5
    answer = await server.fails("SAFETY_STOP", "obstacle", "move", direction="forward", distance_m=2)
    assert (answer["blind"], answer["braking_distance_m"] > 0) == (False, True)
    assert 0.3 < 1.5 - 0.25 - robot.x < 0.7
    await put_down(robot, 1.1)
    sent = len(commands(graph))
    await server.fails("SAFETY_REJECTED", "obstacle", "move", direction="forward", distance_m=0.1)
    assert len(commands(graph)) == sent
    await server.ok("move", direction="rotate_left", angle_deg=10)
    await server.ok("move", direction="backward", distance_m=0.2)


@chassis(ChargingChassis)
async def test_a_probe_that_falls_silent_ends_the_move(graph, server):
    def fail(path, given):
        if path.endswith("distance_probe"):
            raise RobotError("It failed.")
        return answer(path, given)

    robot = graph.parts[0]
    answer, moving = robot.answer, server.approved("move", direction="forward", distance_m=3)
    assert (await during(graph, moving, setattr, robot, "answer", fail))["stop_reason"] == "scan_stale"
    assert robot.x < 0.5
