"""A chassis' navigation, from the goal to the verified arrival."""

import math

import pytest

from tests.support.chassis import CANCEL, goals, writes
from tests.support.client import reins

pytestmark = pytest.mark.xdist_group("yunji-navigating")


async def test_to_the_kitchen_on_the_built_in_simulator(tmp_path):
    progress = []

    async def note(fraction, total, message):
        progress.append(fraction)

    async with reins(None, tmp_path, target={"url": "sim:yunji"}) as server:
        called = await server.client.call_tool("navigate", {"place": "Kitchen"}, progress_callback=note)
        result = called.structured_content
        assert (result["state"], result["stopped"], result["backend"]) == ("SUCCEEDED", True, "Yunji"), result
        status = (await server.ok("get_chassis_status"))["results"]
    assert (status["move_target"], status["move_status"]) == ("kitchen", "succeeded")
    assert math.dist((status["current_pose"]["x"], status["current_pose"]["y"]), (4.3, 0)) < 0.1
    assert {math.floor(4 * fraction) for fraction in progress} >= {0, 1, 2, 3}


async def test_a_marker_goes_by_name_only_if_the_name_is_safe_to_send(rig, server):
    await rig.command("marker", name="桌子", x=0.3, y=0)
    await rig.command("marker", name="a&location=5,0,0", x=0.6, y=0)
    await server.ok("navigate", place="桌子")
    await server.ok("navigate", place="a&location=5,0,0")
    await server.fails("NOT_FOUND", "navigate", place="kitchen&location=5,0,0")
    assert goals(rig) == [{"marker": "桌子"}, {"location": "0.6,0,0"}]
    assert (await rig.command("state"))["x"] == pytest.approx(0.6, abs=0.06)
    assert CANCEL not in writes(rig), "a finished task was cancelled"


async def test_an_approval_tells_of_docking_and_is_void_once_the_marker_has_moved(rig, tmp_path):
    await rig.command("reset")
    await rig.command("marker", name="dock", x=1, y=0, key=11)
    async with reins(rig, tmp_path, mode="real", approval={"method": "token"}) as server:
        pending = await server.call("navigate", place="dock")
        assert "will dock" in pending["summary"]
        await rig.command("marker", name="dock", x=-1, y=0, key=11)
        assert not (await server.call("navigate", place="dock", confirm_token=pending["confirm_token"]))[
            "success"
        ]
    assert not writes(rig)


async def test_old_firmware_does_not_pass_off_the_last_success_as_the_next(rig, tmp_path):
    await rig.command("reset")
    await rig.command("firmware", old=True)
    async with reins(rig, tmp_path) as server:
        for x in (0.3, 0.9):
            await server.ok("navigate", x=x, y=0)
            assert (await rig.command("state"))["x"] == pytest.approx(x, abs=0.06)
        failed = await server.fails("NO_SOLUTION", "navigate", x=3.05, y=0)
        assert "no path" in failed["error"]


async def test_a_claimed_arrival_is_checked(rig, server):
    await rig.command("navigation", short_by=0.8)
    result = await server.fails("ROBOT_ERROR", "navigate", x=1, y=0)
    assert result["stop_reason"] == "missed_goal"


async def test_a_goal_that_is_refused_sends_nothing(rig, server):
    assert (await server.fails("SAFETY_REJECTED", "navigate", x=0, y=-2.2))["rule"] == "safety.geofence"
    await server.fails("SAFETY_REJECTED", "navigate", x=11, y=0)
    await server.fails("NO_SOLUTION", "navigate", x=3.05, y=0)
    await server.fails("TF_UNAVAILABLE", "navigate", x=1, y=0, frame="odom")
    assert not writes(rig)


async def test_the_chassis_refuses_the_goal(rig, server):
    await rig.command("navigation", active=False)
    assert (await server.fails("ROBOT_ERROR", "navigate", x=1, y=0))["chassis_status"] == "REQUEST_DENIED"
