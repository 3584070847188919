"""A chassis' task outlives its client, so every way out must cancel it."""

import pytest

from tests.support.chassis import (
    CANCEL,
    ZERO,
    as_another_client,
    goals,
    until_cancelled,
    until_status,
    writes,
)
from tests.support.client import reins
from tests.support.processes import frozen, killed
from tests.support.robots import until_moving

pytestmark = pytest.mark.xdist_group("yunji-endings")


async def set_off(rig, server):
    started = await server.ok("navigate", place="kitchen", wait_sec=0)
    await until_moving(rig)
    return started["command_id"]


async def outcome(server, command_id):
    result = await server.call("get_command_status", command_id=command_id, wait_sec=30)
    assert (result["done"], result["success"]) == (True, False)
    return result


async def test_stop(rig, server):
    command_id = await set_off(rig, server)
    await server.fails("BUSY", "navigate", place="couch")
    result = await server.ok("stop")
    assert (result["cancelled"], result["stopped"]) == ([command_id], True)
    assert (await rig.command("state"))["move_status"] == "canceled"
    assert (await outcome(server, command_id))["state"] == "CANCELLED"


async def test_a_cancel_that_is_ignored_is_no_stop(rig, server):
    await rig.command("mishap", path="/api/move/cancel", how="ignore")
    await as_another_client(rig, "/api/move", marker="kitchen")  # The status does not show it yet.
    assert (await server.fails("ROBOT_ERROR", "stop"))["stopped"] is False


async def test_a_frozen_server(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, safety={"lease_sec": 2}) as server:
        command_id = await set_off(rig, server)
        with frozen(server.process):
            await until_cancelled(rig)
        assert (await outcome(server, command_id))["state"] == "SAFETY_STOP"


async def test_a_killed_server(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path) as server:
        await set_off(rig, server)
        async with killed(server):
            await until_cancelled(rig)


@pytest.mark.parametrize(
    ("order", "arguments", "reason"),
    [
        ("estop", {"hard": True}, "emergency_stop"),
        ("notify", {"code": "02010", "level": "warning", "description": "Lost?"}, "localization_lost"),
        ("teleport", {"x": -2.2, "y": 0, "yaw": 0}, "geofence"),
    ],
)
async def test_a_monitor(rig, server, order, arguments, reason):
    command_id = await set_off(rig, server)
    await rig.command(order, **arguments)
    result = await outcome(server, command_id)
    assert (result["state"], result["stop_reason"]) == ("SAFETY_STOP", reason)
    await until_cancelled(rig)


async def test_a_silent_status(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, safety={"odom_stale_sec": 2}) as server:
        command_id = await set_off(rig, server)
        await rig.command("freeze", topic="robot_status", how="silent")
        result = await outcome(server, command_id)
        assert (result["state"], result["stop_reason"]) == ("SAFETY_STOP", "odometry_stale")
        await until_cancelled(rig)


async def test_another_client_cancels(rig, server):
    command_id = await set_off(rig, server)
    await as_another_client(rig, "/api/move/cancel")
    assert (await outcome(server, command_id))["stop_reason"] == "cancelled_by_another"


async def test_a_goal_whose_answer_is_lost_is_cancelled_and_never_sent_again(rig, server):
    await rig.command("mishap", path="/api/move", how="drop")
    await server.fails("ROBOT_UNREACHABLE", "navigate", place="kitchen")
    await until_cancelled(rig)
    await server.ok("get_state")
    assert goals(rig) == [{"marker": "kitchen"}]


async def test_an_emergency_stop_with_no_network_fails_and_is_sent_on_reconnecting(rig, server):
    await rig.command("refuse", on=True)
    await rig.command("drop")
    result = await server.fails("ROBOT_UNREACHABLE", "emergency_stop")
    assert (result["latched"], result["chassis_emergency_stop"], result["stopped"]) == (True, False, None)
    await rig.command("refuse", on=False)
    await until_status(server, soft_estop_state=True)
    # A stop is sent more than once, so repeats of an earlier one may still come in first.
    paths = [path for path, _ in writes(rig)]
    assert set(paths[: paths.index("/api/estop")]) == {CANCEL[0], ZERO[0]}


async def test_a_lost_network_is_admitted_and_the_stop_follows_on_reconnecting(rig, server):
    command_id = await set_off(rig, server)
    await rig.command("refuse", on=True)
    await rig.command("drop")
    result = await outcome(server, command_id)
    assert (result["stop_delivered"], result["stopped"]) == (False, None)
    assert (await rig.command("state"))["move_status"] == "running"
    await rig.command("refuse", on=False)
    await until_cancelled(rig)
    assert len(goals(rig)) == 1
