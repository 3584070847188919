"""The execution contract, on both back ends and both versions of ROS."""

import pytest

from tests.support.arms import (
    ABOVE_BOX,
    BOX,
    BOX_AT,
    BRISK,
    ENABLED,
    FAR_RAD,
    FOLLOW,
    HOME,
    arm_of,
    arm_robot,
    assert_halted,
    begin_swing,
    each_arm,
    outcome,
    plan_nudge,
    start_afresh,
    trajectory,
    until_seen,
    until_swinging,
)
from tests.support.client import reins
from tests.support.processes import killed


@pytest.fixture(
    scope="module", params=each_arm("arm", "builtin-ros2", "builtin-ros1", "moveit-ros2", "moveit-ros1")
)
async def rig(request, tmp_path_factory):
    async with arm_robot(request.param, tmp_path_factory.mktemp("robot")) as robot:
        yield robot


async def test_the_gripper_goes_above_the_box_without_touching_it_and_opens(rig, server):
    await rig.command("box", **BOX_AT)
    blind = await server.ok("plan_to_pose_goal", pose=ABOVE_BOX)
    await server.ok("apply_collision_object", **BOX)
    assert "hits box" in (await server.ok("validate_motion_plan", plan_id=blind["plan_id"]))["findings"][-1]
    plan = await server.ok("plan_to_pose_goal", pose=ABOVE_BOX, **BRISK)
    assert plan["backend"] == rig.backend
    assert "16 cm left" in plan["summary"]
    assert not rig.received(FOLLOW), "planning moved the arm"
    moved = await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    assert (moved["state"], moved["stopped"], moved["goal_reached"]) == ("SUCCEEDED", True, True)
    assert moved["pose"]["position"] == pytest.approx(ABOVE_BOX["position"], abs=0.003)
    opening = await server.ok("plan_to_joint_goal", named_state="open", **BRISK)
    await server.ok("execute_motion_plan", plan_id=opening["plan_id"])
    arm = await arm_of(rig)
    assert arm["contacts"] == []
    assert arm["positions"]["gripper_right_joint"] == pytest.approx(0.019, abs=0.001)
    assert {name: arm["positions"][name] for name in plan["goal"]} == pytest.approx(plan["goal"], abs=0.01)


async def test_a_cartesian_path_is_a_plan_and_is_used_once(rig, server):
    before = (await server.ok("get_arm_state"))["pose"]["position"]
    up = [{"position": {"x": 0, "y": 0, "z": 0.03}}]
    plan = await server.ok("compute_cartesian_path", waypoints=up, relative=True, velocity_scaling=0.05)
    moved = await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    assert moved["pose"]["position"] == pytest.approx({**before, "z": before["z"] + 0.03}, abs=0.002)
    # MoveIt 1 times a Cartesian path at full speed.
    (sent,) = rig.received(FOLLOW)
    speeds = [
        abs(speed) for point in sent["message"]["trajectory"]["points"] for speed in point["velocities"]
    ]
    assert 0 < max(speeds) <= 0.05 * 4.8 + 1e-6
    await start_afresh(rig, server)
    again = await server.fails("SAFETY_REJECTED", "execute_motion_plan", plan_id=plan["plan_id"])
    assert again["rule"] == "plan_used"
    assert not rig.received(FOLLOW)


async def test_a_moved_start_is_refused_and_the_plan_is_kept(rig, server):
    plan_id = await plan_nudge(server)
    await rig.command("arm", positions={"joint2": -0.95})
    await until_seen(server, {"joint2": -0.95})
    refusal = await server.fails("SAFETY_REJECTED", "execute_motion_plan", plan_id=plan_id)
    assert (refusal["rule"], "joint2" in refusal["error"]) == ("arm.start_tolerance_rad", True)
    assert (await server.ok("validate_motion_plan", plan_id=plan_id))["findings"] == [refusal["error"]]
    assert not rig.received(FOLLOW)
    await start_afresh(rig, server)
    assert (await server.ok("validate_motion_plan", plan_id=plan_id))["valid"]


async def test_a_changed_scene_is_refused(rig, server):
    plan_id = await plan_nudge(server)
    await server.ok("apply_collision_object", **BOX)
    refusal = await server.fails("SAFETY_REJECTED", "execute_motion_plan", plan_id=plan_id)
    assert refusal["rule"] == "scene_revision"
    assert not rig.received(FOLLOW)


async def test_one_thing_at_a_time_and_stop_halts_the_arm(rig, server):
    other = await plan_nudge(server)
    started = await begin_swing(rig, server)
    await server.fails("BUSY", "execute_motion_plan", plan_id=other)
    await server.fails("BUSY", "apply_collision_object", **BOX)
    await server.fails("BUSY", "move", direction="forward", distance_m=0.1)
    await server.fails(
        "BUSY", "send_action_goal", action_name=FOLLOW, goal={"trajectory": trajectory((9, HOME))}
    )
    stop = await server.ok("stop")
    assert (stop["cancelled"], stop["stopped"], stop["at_rest"]["arm"]) == (
        [started["command_id"]],
        True,
        True,
    )
    result = await server.resource(f"manipulator://executions/{started['command_id']}")
    assert (result["state"], result["stopped"]) == ("CANCELLED", True)
    await assert_halted(rig)
    assert len(rig.received(FOLLOW)) == 1
    assert (await server.resource("manipulator://health"))["healthy"]


async def test_cancelling_halts_the_arm(rig, server):
    started = await begin_swing(rig, server)
    await server.call("cancel_command", command_id=started["command_id"])
    result = await outcome(server, started)
    assert (result["state"], result["stopped"]) == ("CANCELLED", True)
    await assert_halted(rig)
    assert result["positions"]["joint1"] == pytest.approx(
        (await arm_of(rig))["positions"]["joint1"], abs=0.005
    )


async def test_stop_cancels_the_goal_of_another_node(rig, server):
    await rig.command("arm_goal", positions=[FAR_RAD, *HOME[1:]], seconds=18)
    await until_swinging(rig)
    stop = await server.ok("stop")
    assert (stop["cancelled"], stop["stopped"]) == ([], True)
    await assert_halted(rig)


async def test_a_killed_server_halts_the_arm(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path, arm=ENABLED) as server:
        await begin_swing(rig, server)
        async with killed(server):
            await assert_halted(rig)
