"""/count is described in tests/support/nodes/worker.py."""

import pytest

from tests.support.client import reins
from tests.support.processes import frozen
from tests.support.waiting import until

ABORTS, STUBBORN, LONG = 13, 77, 600


def count_to(rig, number):
    return {"action_name": "/count", "goal": {"goal" if rig.ros_version == 1 else "order": number}}


def cancels(rig):
    return rig.received("/count/cancel") + rig.received("/count/_action/cancel_goal")


async def start_counting(server, rig, number):
    started = await server.ok("send_action_goal", **count_to(rig, number), wait_sec=0)

    async def has_feedback():
        status = await server.ok("get_command_status", command_id=started["command_id"], wait_sec=0)
        return status["last_feedback"]

    await until(has_feedback, "feedback")
    return started["command_id"]


async def test_a_goal_gives_its_result_and_feedback_and_is_not_cancelled(server, rig):
    result = await server.ok("send_action_goal", **count_to(rig, 5))
    assert result["status_text"] == "succeeded"
    assert result["values"] == ({"result": 5} if rig.ros_version == 1 else {"sequence": [5]})
    assert result["last_feedback"]
    assert not cancels(rig)


async def test_an_aborted_goal_is_a_failure(server, rig):
    result = await server.fails("ROBOT_ERROR", "send_action_goal", **count_to(rig, ABORTS))
    assert result["status_text"] == "aborted"


async def test_a_rejected_goal_is_an_error_and_blocks_nothing(server, rig):
    result = await server.fails("ROBOT_ERROR", "send_action_goal", **count_to(rig, -1))
    assert "rejected" in result["error"]
    assert not cancels(rig)
    await server.ok("send_action_goal", **count_to(rig, 1))


async def test_a_missing_server_or_a_bad_goal_sends_nothing(server, rig):
    missing = await server.fails("NOT_FOUND", "send_action_goal", action_name="/cuont", goal={})
    assert "/count" in missing["suggestions"]
    assert (
        "ordre" in (await server.call("send_action_goal", action_name="/count", goal={"ordre": 1}))["error"]
    )
    await server.fails(
        "INVALID_ARGUMENT", "send_action_goal", **count_to(rig, 1), action_type="nav2_msgs/Wait"
    )
    if rig.ros_version == 1:
        await server.fails("SAFETY_REJECTED", "publish_message", topic="/count/goal", message={})
    assert not rig.received("/count") + rig.received("/count/goal")


@pytest.mark.parametrize("tool", ["stop", "cancel_command"])
async def test_a_slow_goal_is_cancelled_and_its_server_says_so(server, rig, tool):
    command_id = await start_counting(server, rig, LONG)
    await server.call(tool, **({} if tool == "stop" else {"command_id": command_id}))
    result = await server.fails("CANCELLED", "get_command_status", command_id=command_id, wait_sec=20)
    assert result["status_text"] == "canceled"
    assert cancels(rig)


async def test_a_deadline_cancels_the_goal(server, rig):
    result = await server.fails("TIMEOUT", "send_action_goal", **count_to(rig, LONG), timeout_sec=3)
    assert result["status_text"] == "canceled"


async def test_a_goal_whose_server_ignores_the_cancel_is_not_called_cancelled(server, rig):
    command_id = await start_counting(server, rig, STUBBORN)
    assert not (await server.call("stop"))["success"]
    result = await server.fails("ROBOT_ERROR", "get_command_status", command_id=command_id)
    assert result["status_text"] != "canceled"


async def test_the_goal_of_a_frozen_reins_is_cancelled(rig, tmp_path):
    async with reins(rig, tmp_path, safety={"lease_sec": 2}) as server:
        command_id = await start_counting(server, rig, LONG)
        with frozen(server.process):
            await until(lambda: cancels(rig), "the lease's holder to cancel")
        result = await server.fails("SAFETY_STOP", "get_command_status", command_id=command_id, wait_sec=20)
    assert result["stop_reason"] == "lease_lapsed"
