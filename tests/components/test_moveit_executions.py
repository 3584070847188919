"""What was approved is what MoveIt runs, and the arm stops even when MoveIt misses the request to."""

import contextlib

import pytest

from tests.support.arms import (
    ENABLED,
    FAR_RAD,
    FOLLOW,
    HOME,
    JOINTS,
    arm_of,
    assert_halted,
    begin_swing,
    until_seen,
)
from tests.support.client import PATIENT, reins
from tests.support.operator_console import console
from tests.support.processes import killed
from tests.support.sim import sim_robot
from tests.support.waiting import until

RUN_ON_RAD = 0.7
"""Five seconds of the long swing: time for a stalled machine, but not for giving up on MoveIt's answer."""


@contextlib.asynccontextmanager
async def moveit(dialect, folder, **settings):
    async with (
        sim_robot(dialect, folder, "--moveit", module="tests.support.sim_faults") as rig,
        reins(rig, folder, safety=PATIENT, **{"arm": ENABLED} | settings) as server,
    ):
        yield rig, server


def move_goal(joint1):
    positions = zip(JOINTS, [joint1, *HOME[1:]], strict=True)
    request = {
        "group_name": "arm",
        "goal_constraints": [
            {"joint_constraints": [{"joint_name": n, "position": at} for n, at in positions]}
        ],
        "max_velocity_scaling_factor": 0.5,
        "max_acceleration_scaling_factor": 0.5,
    }
    return {"action_name": "/move_action", "goal": {"request": request}}


def detours_run(rig):
    """How far the last joint swings out in each trajectory that the controller was given."""
    trajectories = [entry["message"]["trajectory"]["points"] for entry in rig.received(FOLLOW)]
    return [max(point["positions"][-1] for point in points) - HOME[-1] for points in trajectories]


@pytest.fixture(scope="module")
async def gated(tmp_path_factory):
    folder, arm = tmp_path_factory.mktemp("gated"), ENABLED | {"max_plans": 2}
    async with moveit("ros2", folder, mode="real", arm=arm) as (rig, server), console(server) as ask:
        yield rig, server, ask


@pytest.mark.xdist_group("moveit-approval")
@pytest.mark.parametrize("meanwhile", ["nothing", "another goal", "more plans than are kept", "a nudge"])
async def test_a_token_for_a_move_group_goal_runs_only_the_trajectory_that_was_approved(gated, meanwhile):
    rig, server, ask = gated
    await rig.command("reset")
    await rig.command("moveit_wander")
    await until_seen(server, dict(zip(JOINTS, HOME, strict=True)))
    goal = move_goal(-0.2 - 0.001 * len(meanwhile))
    token = (await server.call("send_action_goal", **goal))["confirm_token"]
    approved = (await rig.command("moveit_detours"))["detours"][-1]
    assert (await ask("approve", token=token, grant_sec=0))["success"]

    if meanwhile == "another goal":
        await server.call("send_action_goal", **move_goal(0.2))
    elif meanwhile == "more plans than are kept":
        for _ in range(2):
            await server.ok(
                "plan_to_joint_goal",
                positions={"joint1": 0.2},
                velocity_scaling=0.5,
                acceleration_scaling=0.5,
            )
    elif meanwhile == "a nudge":
        await rig.command("arm", positions={"joint1": 0.03})
        await until_seen(server, {"joint1": 0.03})

    result = await server.call("send_action_goal", **goal, confirm_token=token)
    assert detours_run(rig) == ([pytest.approx(approved, abs=0.01)] if result["success"] else [])
    assert result["success"] or meanwhile != "nothing", result


@contextlib.asynccontextmanager
async def ended(server, started, how):
    """Inside the block the command has been asked to end."""
    if how == "kill":
        async with killed(server):
            yield
    else:
        await server.call("cancel_command", command_id=started["command_id"])
        yield


@pytest.mark.parametrize("how", ["cancel", "kill"])
async def test_moveit_1_is_stopped_although_it_loses_a_cancel_that_comes_before_the_motion(how, tmp_path):
    async def has_ended():
        return not (await rig.command("state"))["move_group"]["executing"]

    async with moveit("ros1", tmp_path) as (rig, server):
        await rig.command("moveit_delay", seconds=1.5)
        plan = await server.ok("plan_to_joint_goal", positions={"joint1": FAR_RAD}, velocity_scaling=0.03)
        started = await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)
        await until(lambda: rig.received("/execute_trajectory"))
        async with ended(server, started, how):
            await until(has_ended, "the execution to end")
            await assert_halted(rig)
        assert -(await arm_of(rig))["positions"]["joint1"] < RUN_ON_RAD


@pytest.mark.parametrize(("dialect", "how"), [("ros1", "cancel"), ("ros1", "kill"), ("ros2", "kill")])
async def test_the_controller_is_cancelled_when_move_group_freezes_in_mid_path(dialect, how, tmp_path):
    async with moveit(dialect, tmp_path) as (rig, server):
        started = await begin_swing(rig, server)
        await rig.command("moveit_freeze")
        frozen_at = (await arm_of(rig))["positions"]["joint1"]
        async with ended(server, started, how):
            await assert_halted(rig)
        assert frozen_at - (await arm_of(rig))["positions"]["joint1"] < RUN_ON_RAD
