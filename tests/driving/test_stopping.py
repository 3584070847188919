"""However a motion ends, a base with no command timeout is left with a zero velocity."""

import asyncio
import os
import signal

import pytest

from tests.support.bridged import BRIDGE
from tests.support.client import REINS, reins
from tests.support.processes import frozen_between_writes, is_alive
from tests.support.robots import motions, twist, until_moving, until_stopped
from tests.support.waiting import until

# Left alone, each motion lasts this long and ends with a zero too, so an ending must come well before.
NATURAL_RAD = 8


@pytest.fixture(params=["move", "publish_message"])
def motion(request, rig):
    if request.param == "move":
        return "move", {"direction": "rotate_left", "angle_deg": 1000}
    return "publish_message", {
        "topic": "/cmd_vel",
        "message": twist(rig, angular={"z": 0.9}),
        "duration_sec": 10,
    }


async def begin(rig, server, motion, **more):
    started = await server.ok(motion[0], **motion[1], **more, wait_sec=0)
    assert started["done"] is False
    await until_moving(rig)
    return started["command_id"]


async def outcome(server, command_id):
    result = await server.call("get_command_status", command_id=command_id, wait_sec=30)
    assert (result["done"], result["success"]) == (True, False)
    return result


async def assert_cut_short(rig):
    await until_stopped(rig)
    assert (await rig.command("state"))["yaw"] < 0.75 * NATURAL_RAD


async def test_stop(rig, server, motion):
    command_id = await begin(rig, server, motion)
    result = await server.ok("stop")
    assert (result["cancelled"], result["stopped"]) == ([command_id], True)
    assert abs((await rig.command("state"))["wz"]) < 0.02
    assert (await outcome(server, command_id))["state"] == "CANCELLED"
    await assert_cut_short(rig)


async def test_stop_while_a_slow_call_is_blocking(rig, server, motion):
    await begin(rig, server, motion)
    slow = asyncio.create_task(server.call("call_service", service="/slow"))
    await until(lambda: rig.received("/slow"), "the slow call to begin")
    await server.ok("stop")
    await slow
    await assert_cut_short(rig)
    first_zero = next(t for t, *velocity in rig.velocities() if t > motions(rig)[-1][0] and not any(velocity))
    assert first_zero < rig.received("/slow")[0]["t"] + 3, "the stop waited for the call to end"


async def test_mcp_cancellation(rig, server, motion):
    calling = asyncio.create_task(server.call(motion[0], **motion[1]))
    await until_moving(rig)
    (command,) = (await server.ok("get_state"))["active_commands"]
    calling.cancel()
    assert (await outcome(server, command["command_id"]))["stop_reason"] == "cancelled"
    await assert_cut_short(rig)


async def test_a_deadline(rig, server, motion):
    # A server's first motion starts its guard, and that time would count towards the deadline.
    await server.ok("publish_message", topic="/cmd_vel", message=twist(rig), duration_sec=0.1)
    result = await server.fails("TIMEOUT", motion[0], **motion[1], timeout_sec=3)
    assert (result["state"], result["stopped"]) == ("TIMEOUT", True)
    assert motions(rig)
    await assert_cut_short(rig)


async def test_an_exception_in_the_tool(rig, server, motion, bug):
    command_id = await begin(rig, server, motion)
    bug.touch()
    result = await outcome(server, command_id)
    assert (result["error_code"], result["state"], result["stopped"]) == ("INTERNAL_ERROR", "FAILED", True)
    await assert_cut_short(rig)


@pytest.mark.parametrize(
    ("topic", "safety", "reason"),
    [
        # After 2.5 s, frozen odometry would also count as a base that makes no progress.
        pytest.param("/odom", {"odom_stale_sec": 2}, "odometry_stale", id="odom"),
        pytest.param("/scan", {"sensor_stale_sec": 2}, "scan_stale", id="scan"),
    ],
)
async def test_a_frozen_sensor(rig, motion, topic, safety, reason, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, safety=safety) as server:
        command_id = await begin(rig, server, motion)
        await rig.command("freeze", topic=topic, how="silent" if motion[0] == "move" else "repeat")
        result = await outcome(server, command_id)
    assert (result["state"], result["stop_reason"]) == ("SAFETY_STOP", reason)
    assert result["stopped"] is (None if topic == "/odom" else True)
    await assert_cut_short(rig)


async def test_sigstop(rig, motion, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, safety={"lease_sec": 2}) as server:
        command_id = await begin(rig, server, motion)
        async with frozen_between_writes(server.process):
            await assert_cut_short(rig)
            sent = len(motions(rig))
        assert (await outcome(server, command_id))["state"] == "SAFETY_STOP"
    assert len(motions(rig)) == sent, "the motion resumed"


@pytest.mark.skipif(bool(BRIDGE), reason="another's rosbridge cannot be told to drop its clients")
async def test_a_reconnect(rig, server, motion):
    command_id = await begin(rig, server, motion)
    if rig.target["url"].startswith("ws://"):
        await rig.command("refuse", on=True)
        await rig.command("drop")
        result = await outcome(server, command_id)
        assert (result["stop_delivered"], result["stopped"]) == (False, None)
        assert "may still be moving" in result["error"]
        assert rig.velocities()[-1][3] > 0
        await rig.command("refuse", on=False)
    else:
        for relay in server.process.children(recursive=True):
            relay.kill()
        assert (await outcome(server, command_id))["error_code"] == "ROBOT_UNREACHABLE"
    await until_stopped(rig)
    sent = len(motions(rig))

    async def is_back():
        return (await server.call("get_state")).get("is_moving") is False

    await until(is_back, "the reconnection")
    assert len(motions(rig)) == sent, "the motion resumed"


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM", "SIGKILL"])
async def test_the_end_of_the_server(rig, motion, ending, tmp_path):
    await rig.command("reset")
    # The client writes through cat, so that its input can be ended with nothing else.
    async with reins(rig, tmp_path, command=["sh", "-c", 'cat | "$@"', "sh", *REINS]) as server:
        await begin(rig, server, motion)
        process = server.process
        children = process.children(recursive=True)
        if ending == "end of input":
            next(child for child in process.parent().children() if child.name() == "cat").kill()
        elif ending == "SIGTERM":
            process.terminate()
        else:
            os.killpg(os.getpgid(process.pid), signal.SIGKILL)
        await assert_cut_short(rig)
        await until(
            lambda: not any(is_alive(one.pid) for one in [process, *children]), "every process to end"
        )
        assert not any(rig.velocities()[-1][1:])
        outcomes = [entry["result"]["stop_reason"] for entry in server.audit() if entry["event"] == "outcome"]
        assert outcomes == ([] if ending == "SIGKILL" else ["shutdown"])
