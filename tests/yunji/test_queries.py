"""Reading a chassis, over a stream that is cut at random."""

import math

import pytest

from tests.support.chassis import writes
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("yunji-queries")


async def test_it_lists_what_a_chassis_can_do_and_no_raw_command(server):
    listed = {tool.name for tool in (await server.client.list_tools()).tools}
    assert {"stop", "move", "navigate", "list_places", "get_chassis_status", "make_plan"} <= listed
    assert not listed & {"publish_message", "call_service", "send_action_goal", "get_laser_scan"}
    await server.fails("CAPABILITY_UNAVAILABLE", "call_service", service="/api/estop", args={"flag": False})
    found = await server.ok("get_capabilities")
    assert {"base", "odometry", "battery", "navigation"} <= set(found["capabilities"])
    assert (found["limits"]["max_linear_mps"], found["limits"]["max_angular_rps"]) == (0.2, 0.4)
    assert (found["ros_version"], found["simulated"]) == (None, True)
    assert found["missing"]["camera"] == "A Yunji chassis gives Reins no camera."
    assert "node" not in str(found["missing"])


async def test_the_state_follows_the_chassis(rig, server):
    await rig.command("teleport", x=1.0, y=-0.5, yaw=2.0)
    await rig.command("battery", percent=61)
    await rig.command("estop", hard=True)

    async def follows():
        state = await server.ok("get_state")
        return state["pose"]["x"] > 0.9 and state["battery"]["percent"] == 61 and state

    state = await until(follows)
    assert [state["pose"][axis] for axis in ("x", "y", "yaw")] == pytest.approx([1, -0.5, 2], abs=0.01)
    assert state["emergency_stop"]
    assert (state["chassis"]["hard_estop_state"], state["chassis"]["soft_estop_state"]) == (True, False)
    assert (await server.ok("get_chassis_status"))["notifications"][-1]["code"] == "02003"


async def test_places_are_the_markers_of_this_floor(rig, server):
    await rig.command("marker", name="upstairs", x=1, y=1, floor=2)
    listed = await server.ok("list_places")
    places = {place.pop("name"): place for place in listed["places"]}
    assert set(places) == {"home", "kitchen", "couch", "前台", "dock"}
    assert places["前台"] == pytest.approx({"x": 1, "y": 1, "yaw": 1.57})
    assert listed["warnings"]
    assert list((await server.ok("list_markers", floor=2))["results"]) == ["upstairs"]
    assert (await server.ok("list_markers", floor=3))["results"] == {}
    await server.fails("CAPABILITY_UNAVAILABLE", "navigate", place="upstairs")
    await server.fails("CAPABILITY_UNAVAILABLE", "save_place", name="here")
    assert not writes(rig)


async def test_planning_moves_nothing(rig, server):
    length = (await server.ok("make_plan", goal_x=4.3, goal_y=0))["results"]["distance"]
    assert length > math.hypot(3, 0.9) + math.hypot(1.3, 0.9), "the way is through the door"
    preview = await server.ok("navigate", place="kitchen", dry_run=True)
    assert (preview["path"], preview["path_length_m"]) == (None, pytest.approx(length, abs=0.01))
    await server.fails("NO_SOLUTION", "make_plan", goal_x=30, goal_y=0)
    await server.fails("INVALID_ARGUMENT", "make_plan", goal_x=1, goal_y=0, start_x=0)
    assert not writes(rig)


async def test_a_refused_query_gives_the_chassis_status(rig, server):
    await rig.command("mishap", path="/api/get_power_status", how="refuse")
    assert (await server.fails("ROBOT_ERROR", "get_power_status"))["chassis_status"] == "UNKNOWN_ERROR"


async def test_garbage_is_reported_and_survived(rig, server):
    await rig.command("garbage")

    async def is_reported():
        return "malformed" in str((await server.ok("get_capabilities")).get("warnings"))

    await until(is_reported)
    assert (await server.ok("get_state"))["is_moving"] is False


async def test_preflight_speaks_of_the_chassis(rig, server):
    report = await server.ok("preflight")
    assert report["ready"]
    assert "ROS" not in str(report)
    await rig.command("estop", hard=True)
    report = await server.ok("preflight")
    (failed,) = [check for check in report["checks"] if check["status"] == "fail"]
    assert (report["ready"], failed["name"]) == (False, "interlocks")
    assert "hardware emergency stop" in failed["detail"]
