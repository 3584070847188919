import asyncio
import math

import pytest

from tests.support.names import every_tool_of
from tests.support.robots import until_moving, until_stopped
from tests.support.sim import sim_robot


async def test_every_tool(tmp_path):
    async with (
        sim_robot("ros2", tmp_path, "--start", 4.3, 0, 0) as rig,
        every_tool_of("ros-mcp-server", 8, rig, tmp_path) as server,
    ):
        for step in (reading, moving, stopping):
            await step(rig, server)


async def reading(rig, server):
    found = (await server.ok("robot.get_capabilities"))["capabilities"]
    assert found["base"]["confidence"] == found["navigation"]["confidence"] == "CONFIRMED"
    state = await server.ok("robot.get_state", frame="map")
    assert (state["pose"]["x"], state["active_command"]) == (pytest.approx(4.3, abs=0.01), None)
    scan = await server.ok("robot.get_laser_scan")
    assert scan["nearest"]["range_m"] < scan["farthest"]["range_m"]
    assert scan["sectors"][scan["nearest"]["sector"]]["range_m"] == scan["nearest"]["range_m"]
    camera = await server.ok("robot_get_camera_image", max_width_px=160)
    assert (camera["format"], camera["width"]) == ("jpeg", 160)
    for reading in (state, scan, camera):
        assert reading["data_age_s"] == reading["data_age_sec"]
        assert reading["stale"] in (True, False)
    (cup,) = (await server.ok("robot.detect_objects", labels=["cup"]))["objects"]
    assert (cup["label"], cup["position"]["x"] > 0.5) == ("cup", True)
    for uri in ("robot://state", "robot://capabilities", "robot://graph-summary"):
        assert await server.resource(uri)


async def moving(rig, server):
    refused = await server.fails("SAFETY_REJECTED", "robot.move", direction="backward", distance_m=5.1)
    assert (refused["status"], rig.velocities()) == ("safety_rejected", [])
    moved = await server.ok("robot.move", direction="backward", distance_m=0.2, timeout_s=60)
    assert (moved["status"], moved["state"]) == ("succeeded", "SUCCEEDED")
    assert (await rig.command("state"))["x"] == pytest.approx(4.1, abs=0.01)
    await server.ok("robot.navigate", x=4.4, y=0, yaw=0, frame="map")
    state = await rig.command("state")
    assert math.dist((state["x"], state["y"]), (4.4, 0)) < 0.06


async def stopping(rig, server):
    turning = asyncio.create_task(server.call("robot_move", direction="rotate_left", angle_deg=1000))
    await until_moving(rig)
    active = (await server.ok("robot_get_state"))["active_command"]
    assert (await server.ok("robot.stop"))["cancelled_command_id"] == active["command_id"]
    assert (await turning)["status"] == "cancelled"
    await until_stopped(rig)
