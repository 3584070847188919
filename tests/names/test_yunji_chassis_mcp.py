import math

import pytest

from tests.support.chassis import ZERO, confirmed, goals, speeds, until_status, writes
from tests.support.names import every_tool_of
from tests.support.robots import until_moving
from tests.support.sim import sim_robot
from tests.support.waiting import until


async def test_every_tool(tmp_path):
    async with (
        sim_robot("yunji", tmp_path) as rig,
        every_tool_of("yunji-chassis-mcp", 25, rig, tmp_path) as server,
    ):
        for step in (queries, map_queries, small_moves, navigation, stops):
            await step(rig, server)


async def ask(rig, server, path, tool, **arguments):
    results = (await server.ok(tool, **arguments))["results"]
    assert rig.received(f"/api/{path}")
    return results


async def queries(rig, server):
    await rig.command("battery", percent=73)
    status = await ask(rig, server, "robot_status", "get_chassis_status")
    assert (status["move_status"], status["estop_state"], status["hard_estop_state"]) == (
        "idle",
        False,
        False,
    )
    assert (await ask(rig, server, "robot_info", "get_robot_info"))["product_id"]
    markers = await ask(rig, server, "markers/query_list", "list_markers")
    assert markers["kitchen"]["pose"]["position"]["x"] == 4.3
    assert (await ask(rig, server, "markers/query_brief", "list_marker_brief"))["前台"] == "0-1"
    assert (await ask(rig, server, "markers/count", "count_markers"))["count"] == len(markers)
    assert (await ask(rig, server, "get_power_status", "get_power_status"))["battery_capacity"] == 73
    assert (await ask(rig, server, "diagnosis/get_result", "get_diagnosis_result"))["laser"]["status"] is True
    assert await ask(rig, server, "software/get_version", "get_software_version") == "0.10.8"


async def map_queries(rig, server):
    assert await ask(rig, server, "map/list", "list_maps") == {"flat": [1]}
    current = await ask(rig, server, "map/get_current_map", "get_current_map")
    (floor,) = (await ask(rig, server, "map/list_info", "list_map_info"))["flat"]
    assert (current["map_name"], current["info"]["width"]) == ("flat", floor["width"])
    ends = {"start_x": 0, "start_y": 0, "start_floor": 1, "goal_x": 1.5, "goal_y": 0, "goal_floor": 1}
    route = await ask(rig, server, "make_plan", "make_plan", **ends)
    assert route["distance"] == pytest.approx(1.5, abs=0.1)
    free = await ask(rig, server, "map/accessible_point_query", "query_accessible_point", x=2.98, y=0)
    assert 0.1 < abs(free["position"]["x"] - 2.98) < 1
    probe = await ask(rig, server, "map/distance_probe", "probe_distance_to_obstacle", x=2.5, y=0)
    assert probe["env_dist"]["static"] == pytest.approx(0.5, abs=0.1)
    assert not writes(rig)


async def small_moves(rig, server):
    for tool, axis, sign in (
        ("move_forward_small", "x", 1),
        ("move_backward_small", "x", -1),
        ("turn_left_small", "yaw", 1),
        ("turn_right_small", "yaw", -1),
    ):
        before = await rig.command("state")
        await server.ok(tool)
        assert 0.01 < sign * ((await rig.command("state"))[axis] - before[axis]) < 0.4
        assert writes(rig)[-1] == ZERO
        await server.fails("SAFETY_REJECTED", tool, duration_sec=2.5)
    assert all(abs(linear) <= 0.2 and abs(angular) <= 0.4 for linear, angular in speeds(rig))


async def navigation(rig, server):
    await server.ok("goto_location", x=0.4, y=0, theta=0.5)
    state = await rig.command("state")
    assert math.dist((state["x"], state["y"], state["yaw"]), (0.4, 0, 0.5)) < 0.1
    await server.ok("goto_marker", marker="kitchen", wait_sec=0)

    async def path():
        return (await server.ok("get_planned_path"))["results"]["path"]

    assert (await until(path))[-1] == pytest.approx([4.3, 0], abs=0.1)
    await server.fails("BUSY", "goto_marker", marker="home")
    await server.ok("cancel_navigation")
    await until_status(server, move_status="canceled")
    assert goals(rig) == [{"location": "0.4,0,0.5"}, {"marker": "kitchen"}]


async def stops(rig, server):
    await server.ok("goto_marker", marker="kitchen", wait_sec=0)
    await until_moving(rig)
    assert (await server.ok("stop_motion"))["stopped"] is True
    assert ZERO in writes(rig)[-2:]
    await server.ok("soft_estop")
    assert (await rig.command("state"))["soft"]
    await server.fails("SAFETY_REJECTED", "move_forward_small")
    await confirmed(server, "release_soft_estop")
    assert not (await rig.command("state"))["soft"]
