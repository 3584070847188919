"""A stop that did not arrive stays owed, and is sent until it does."""

import pytest

from tests.support.arms import FOLLOW, outcome
from tests.support.ros import ros_system
from tests.support.stand_ins import (
    arm,
    model,
    order,
    patient_reins,
    stand_in,
    start_on,
    until_joints_rest,
    until_true,
    until_zeroed,
    words,
)
from tests.support.waiting import until

LONG_MOVE = {"direction": "forward", "distance_m": 4.5, "speed_mps": 0.1, "wait_sec": 0}


async def cut_off(rig, server):
    async def is_cut_off():
        return not (await server.ok("get_capabilities"))["connected"]

    await rig.command("refuse", on=True)
    await rig.command("drop")
    await until(is_cut_off, "the server to lose the robot")


async def test_a_cancel_that_times_out_on_reconnecting_is_sent_again(tmp_path):
    async with stand_in("sim-ros2", tmp_path, joints=arm([])) as rig, patient_reins(rig, tmp_path) as server:
        assert (await server.ok("stop"))["stopped"]
        await rig.command("goal", action=FOLLOW, positions={"shoulder": 3}, seconds=150)
        await until_true(rig, "joints", lambda state: state["speeds"]["shoulder"], "the arm to move")
        await cut_off(rig, server)
        assert (await server.fails("ROBOT_UNREACHABLE", "stop"))["stopped"] is None
        await rig.command("miss", service=f"{FOLLOW}/_action/cancel_goal", calls=1)
        await rig.command("refuse", on=False)
        await until_joints_rest(rig)


async def test_a_service_s_stop_that_times_out_on_reconnecting_is_sent_again(tmp_path):
    bounds = {"/conveyor/run": {"fields": {"data": [0, 1]}, "stop": {"data": False}}}
    async with (
        stand_in("sim-ros1", tmp_path, conveyor=model("Conveyor")) as rig,
        patient_reins(rig, tmp_path, {"bounds": bounds}) as server,
    ):
        run = {"service": "/conveyor/run", "args": {"data": True}, "duration_sec": 10}
        started = await server.ok("call_service", **run, wait_sec=0)
        await until_true(rig, "conveyor", lambda state: state["running"], "the conveyor to run")
        # The guard tries as well as the server.
        await rig.command("miss", service="/conveyor/run", calls=2)
        await cut_off(rig, server)
        assert not (await outcome(server, started))["success"]
        await rig.command("refuse", on=False)
        await until_true(rig, "conveyor", lambda state: not state["running"], "the conveyor to stop")


async def test_a_stop_that_nobody_was_subscribed_to_is_sent_when_the_driver_returns(tmp_path):
    async with (
        stand_in("sim-ros1", tmp_path, base=model("Base")) as rig,
        patient_reins(rig, tmp_path) as server,
    ):
        started = await server.ok("move", **LONG_MOVE)
        await until_true(rig, "base", lambda state: state["vx"] > 0.05, "the base to move")
        await rig.command("subscribers", topic="/cmd_vel", present=False)
        result = await server.call("cancel_command", command_id=started["command_id"])
        assert result["stopped"] is not True
        await rig.command("subscribers", topic="/cmd_vel", present=True)
        await until_true(rig, "base", lambda state: state["vx"] == 0, "the base to stop")


@pytest.mark.parametrize("version", [1, 2])
async def test_a_simulator_s_bridge_that_dies_in_mid_move_gets_the_stop_when_it_is_back(version, tmp_path):
    async with ros_system(version, tmp_path) as ros:
        rig = await start_on(ros, base=model("Base", clock=True))
        async with patient_reins(rig, tmp_path) as server:
            started = await server.ok("move", **LONG_MOVE)
            await until_true(rig, "base", lambda state: state["vx"] > 0.05, "the base to move")
            await ros.stop(rig.process)
            result = await outcome(server, started)

            rig = await start_on(ros, base=model("Base", clock=True, speed=0.1))
            await until_zeroed(rig, "/cmd_vel")
            assert (await order(rig, "base", "state"))["vx"] == 0
            assert (result["stop_reason"], result["stopped"]) == ("clock_paused", None)
            assert "may still be moving" in words(result)
            assert not result["error"].startswith("The simulation is paused")
