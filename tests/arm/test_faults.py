"""Controllers that misbehave, and the modes and approvals that hold an arm back."""

import asyncio

import pytest

from tests.support.arms import (
    BOX,
    BOX_AT,
    ENABLED,
    FOLLOW,
    HOME,
    arm_of,
    arm_robot,
    assert_halted,
    begin_swing,
    outcome,
    plan_nudge,
    start_afresh,
    trajectory,
    until_seen,
)
from tests.support.client import reins
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("arm-faults")

SOON_STALE = {"sensor_stale_sec": 2}


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with arm_robot("builtin-ros2", tmp_path_factory.mktemp("robot")) as robot:
        yield robot


@pytest.fixture(autouse=True)
async def _reset(rig):
    await rig.command("reset")


async def test_the_physics_would_show_a_contact(rig):
    await rig.command("box", **BOX_AT)
    await rig.command("arm_goal", positions=[1.2, -0.5, 0.2, 0.3], seconds=1)

    async def touches():
        return (await arm_of(rig))["contacts"]

    assert await until(touches) == ["box"]


async def test_a_success_without_motion_is_a_failure(rig, server):
    await rig.command("arm_fault", fault="idle")
    result = await server.fails("ROBOT_ERROR", "execute_motion_plan", plan_id=await plan_nudge(server))
    assert (result["stop_reason"], result["goal_reached"]) == ("missed_goal", False)


async def test_hitting_what_the_scene_lacks_is_a_failure(rig, server):
    await rig.command("box", x=0.1, y=-0.13, z=0.3)
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": -2}, acceleration_scaling=0.5)
    assert "no objects" in plan["summary"]
    result = await server.fails("ROBOT_ERROR", "execute_motion_plan", plan_id=plan["plan_id"])
    assert "path tolerance" in result["error"]


async def test_an_arm_that_leaves_its_path_is_stopped(rig, server):
    await rig.command("arm_fault", fault="astray")
    result = await server.fails("SAFETY_STOP", "execute_motion_plan", plan_id=await plan_nudge(server))
    assert (result["stop_reason"], result["stopped"]) == ("off_path", True)
    assert (await arm_of(rig))["positions"]["joint2"] < -0.3


async def test_a_rejected_plan_is_not_used_up(rig, server):
    await rig.command("arm_fault", fault="reject")
    plan_id = await plan_nudge(server)
    await server.fails("ROBOT_ERROR", "execute_motion_plan", plan_id=plan_id)
    await rig.command("arm_fault", fault=None)
    assert (await server.ok("execute_motion_plan", plan_id=plan_id))["goal_reached"]


async def test_a_gripper_that_stalls_on_an_object_says_so(rig, server):
    await rig.command("box", x=0.165, y=0, z=0.3, width=0.025)
    plan = await server.ok("plan_to_joint_goal", named_state="close")
    assert "gripper_left_joint goes from 0 to -0.01 m" in plan["summary"]
    result = await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    assert (result["goal_reached"], "stalled" in result["warnings"][0]) == (False, True)


@pytest.fixture
async def impatient(rig, tmp_path):
    """A server that soon calls the joints' readings stale."""
    async with reins(rig, tmp_path, arm=ENABLED, safety=SOON_STALE) as server:
        yield server


async def test_preflight_sees_silent_joints(rig, impatient):
    async def status():
        checks = (await impatient.ok("preflight"))["checks"]
        return {check["name"]: check["status"] for check in checks}["arm"]

    assert await status() == "pass"
    await rig.command("freeze", topic="/joint_states", how="silent")

    async def fails():
        return await status() == "fail"

    await until(fails)


async def test_stale_joints_start_nothing(rig, impatient):
    plan_id = await plan_nudge(impatient)
    await rig.command("freeze", topic="/joint_states", how="repeat")
    await impatient.fails("SENSOR_STALE", "execute_motion_plan", plan_id=plan_id)
    assert not rig.received(FOLLOW)


async def test_an_object_in_a_fixed_frame_stays_when_the_base_moves(rig, server):
    await server.ok(
        "apply_collision_object", **BOX | {"pose": {"position": {**BOX_AT, "x": 0.66}, "frame_id": "odom"}}
    )
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": 1.2})
    await rig.command("teleport", x=0.55, y=0.03, yaw=0)

    async def findings():
        return (await server.ok("validate_motion_plan", plan_id=plan["plan_id"]))["findings"]

    assert "hits box" in (await until(findings))[0]
    await server.fails("SAFETY_REJECTED", "execute_motion_plan", plan_id=plan["plan_id"])
    assert not rig.received(FOLLOW)


async def test_planning_does_not_delay_a_stop(rig, server):
    # A wall about the base's axis that the arm cannot fold itself past, so the search runs its full time.
    wall = {
        "primitive_type": "box",
        "dimensions": [2, 0.01, 2],
        "pose": {"position": {"x": 1.06, "y": 0, "z": 0.3}},
    }
    await server.ok("apply_collision_object", object_id="wall", **wall)
    await rig.command("arm", positions={"joint1": -1.5})
    await rig.command("arm_goal", positions=[-2.5, *HOME[1:]], seconds=60)
    start = {"joint1": -1.5}
    await server.ok("check_robot_state_validity", positions=start)

    def worked_sec():
        return sum(child.cpu_times().user for child in server.process.children())

    before = worked_sec()
    planning = asyncio.create_task(
        server.call("plan_to_joint_goal", start=start, positions={"joint1": 1.5}, planning_time_sec=10)
    )
    await until(lambda: worked_sec() > before + 0.2, "the worker to search")
    assert (await server.ok("stop"))["stopped"]
    assert not planning.done()
    planning.cancel()


@pytest.mark.parametrize(
    ("fault", "stopped", "words"),
    [
        ("runaway", False, "still moving"),
        ("deaf", False, "still moving"),
        ("silent joints", None, "not be measured"),
    ],
)
async def test_an_unclear_ending_quarantines_the_arm(rig, tmp_path, fault, stopped, words):
    safety = SOON_STALE if fault == "silent joints" else {}
    async with reins(rig, tmp_path, arm=ENABLED, safety=safety) as server:
        started = await begin_swing(rig, server)
        if fault == "silent joints":
            await rig.command("freeze", topic="/joint_states", how="silent")
        else:
            await rig.command("arm_fault", fault=fault)
            await server.call("cancel_command", command_id=started["command_id"])
        result = await outcome(server, started)
        assert (result["state"], result["quarantined"], result["stopped"]) == ("FAILED", True, stopped)
        assert words in result["error"]
        if fault == "silent joints":
            await assert_halted(rig)
        await start_afresh(rig, server)
        await server.ok("configure_target", mode="real")
        refusal = await server.fails(
            "SAFETY_REJECTED", "execute_motion_plan", plan_id=await plan_nudge(server)
        )
        assert refusal["rule"] == "quarantine"
        await server.fails(
            "SAFETY_REJECTED",
            "send_action_goal",
            action_name=FOLLOW,
            goal={"trajectory": trajectory((9, HOME))},
        )
        assert not rig.received(FOLLOW)


async def test_execution_is_off_unless_configured_and_stop_still_works(rig, tmp_path):
    async with reins(rig, tmp_path) as server:
        raw = trajectory((9, HOME))
        for tool, arguments in (
            ("execute_motion_plan", {"plan_id": await plan_nudge(server)}),
            ("send_action_goal", {"action_name": FOLLOW, "goal": {"trajectory": raw}}),
            ("send_action_goal", {"action_name": "/gripper_controller/gripper_cmd", "goal": {}}),
            ("publish_message", {"topic": "/arm_controller/joint_trajectory", "message": raw}),
        ):
            assert (await server.fails("PERMISSION_DENIED", tool, **arguments))[
                "rule"
            ] == "arm.execution_enabled"
        assert not rig.received()
        await rig.command("arm_goal", positions=[-2.5, *HOME[1:]], seconds=18)
        assert (await server.ok("stop"))["stopped"]
        await assert_halted(rig)


async def test_a_person_is_told_the_tool_s_travel_and_the_start_is_checked_again(rig, tmp_path):
    async with reins(rig, tmp_path, mode="real", arm=ENABLED) as server:
        plan_id = await plan_nudge(server)
        pending = await server.fails("PENDING_CONFIRMATION", "execute_motion_plan", plan_id=plan_id)
        assert "end_effector_link ends 3 mm back, 30 mm right, turned by 11°" in pending["summary"]
        approved = {"plan_id": plan_id, "confirm_token": pending["confirm_token"]}
        assert (await server.operator("approve", pending["confirm_token"], typed="y\n"))[0] == 0
        await rig.command("arm", positions={"joint1": 0.03})
        await until_seen(server, {"joint1": 0.03})
        await server.fails("SAFETY_REJECTED", "execute_motion_plan", **approved)
        assert not rig.received(FOLLOW)
        await start_afresh(rig, server)
        assert (await server.ok("execute_motion_plan", **approved))["goal_reached"]


async def test_execution_is_on_in_the_built_in_simulator(tmp_path):
    async with reins(None, tmp_path, target={"url": "sim"}) as server:
        result = await server.ok("execute_motion_plan", plan_id=await plan_nudge(server))
        assert (result["goal_reached"], result["simulated"]) == (True, True)
