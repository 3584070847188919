"""Real MoveIt 1 and 2 above real trajectory controllers, judged by the joints that the hardware reports."""

import asyncio
import time
from pathlib import Path

import numpy as np
import pytest

from tests.stacks.hardware import start_hardware
from tests.stacks.workspace import (
    ENDINGS,
    START_SEC,
    ended_by,
    launch,
    nodes_of,
    outcome,
    require,
    sourced_ros,
)
from tests.support.client import reins
from tests.support.processes import frozen
from tests.support.spheres import SphereRobot
from tests.support.waiting import until

HERE = Path(__file__).parent
JOINTS = ("pan", "lift", "elbow", "roll", "wrist", "flange")
JUDGE = SphereRobot((HERE / "arm.urdf").read_text(), (HERE / "arm.srdf").read_text())
BRISK = {"velocity_scaling": 0.5, "acceleration_scaling": 0.5}
POST = {"id": "post", "type": "cylinder", "dimensions": [0.5, 0.04], "position": [0.35, 0.3, 0.25]}
FAR_RAD = 2.8


@pytest.fixture(scope="module", params=[1, 2], ids=["moveit1", "moveit2"])
async def rig(request, tmp_path_factory):
    version = request.param
    require(version, "moveit_ros_move_group", "moveit_planners_ompl", "joint_trajectory_controller")
    async with sourced_ros(version, tmp_path_factory.mktemp("ros")) as ros:
        suffix = ".xml" * (version == 2)
        controllers = "joint_state_broadcaster", "arm_controller", "gripper_controller"
        rig = await start_hardware(ros, HERE / f"hardware.launch{suffix}", *controllers)
        rig.planner_launch = HERE / f"move_group.launch{suffix}"
        yield rig


@pytest.fixture
async def server(rig, tmp_path):
    """With the arm at `ready`. A move_group that a test has killed is started again."""
    log = rig.ros.folder / "launch.log"
    if not nodes_of(rig.ros, "move_group"):
        starts = log.read_text().count("You can start planning") if log.exists() else 0
        await launch(rig.ros, rig.planner_launch)
        await until(lambda: log.read_text().count("You can start planning") > starts, "move_group", START_SEC)
    safety = {"lease_sec": 2}
    async with reins(rig, tmp_path, arm={"execution_enabled": True}, safety=safety) as started:

        async def has_moveit():
            """DDS can take longer than Reins waits, for any one of the arm's topics and actions."""
            arm = (await started.ok("get_capabilities"))["capabilities"].get("arm", {})
            is_whole = (arm.get("topic"), len(arm.get("controllers", ()))) == ("/joint_states", 2)
            return is_whole and (await started.call("describe_manipulator")).get("backend") == "moveit"

        await until(has_moveit, "move_group, the joint states and both controllers to be discovered")
        await started.call("remove_collision_object", object_id="post")
        await carry_out(rig, started, "plan_to_joint_goal", named_state="ready")
        yield started


async def carry_out(rig, server, tool, **goal):
    """The joints' true positions on the way, a row for each sample."""
    plan, began = await server.ok(tool, **goal, **BRISK), time.monotonic()
    result = await outcome(server, await server.call("execute_motion_plan", plan_id=plan["plan_id"]))
    assert result["success"], result
    states = (await rig.command("path", since=began))["states"]
    return np.array([[state[name]["at"] for name in JOINTS] for state in states])


def tool_along(path):
    return JUDGE.frames(JOINTS, path)["tool"][:, :3, 3]


async def pan_of(rig):
    return (await rig.command("state"))["pan"]["at"]


async def begin_swing(rig, server, *, under_way=True):
    """A move of about 20 s."""
    plan = await server.ok("plan_to_joint_goal", positions={"pan": FAR_RAD}, velocity_scaling=0.07)
    started = await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)

    async def has_begun():
        return not under_way or await pan_of(rig) > 0.05

    await until(has_begun, "the arm to move")
    return started


async def assert_halted(rig):
    """Still for two seconds of samples, which is longer than MoveIt takes to begin."""
    began = time.monotonic()

    async def is_still():
        pans = [state["pan"]["at"] for state in (await rig.command("path", since=began))["states"]]
        return len(pans) > 100 and np.ptp(pans[-100:]) < 1e-4

    await until(is_still, "the arm to rest", START_SEC)
    assert await pan_of(rig) < FAR_RAD / 2


async def test_kinematics_agree_with_the_judge(server):
    state = dict(zip(JOINTS, [0.4, 0.5, 1.0, 0.3, 0.7, -0.2], strict=True))
    pose = (await server.ok("compute_forward_kinematics", positions=state))["pose"]
    found = (await server.ok("compute_inverse_kinematics", pose=pose))["positions"]
    for positions in (state, found):
        (true,) = tool_along(np.array([[positions[name] for name in JOINTS]]))
        assert true == pytest.approx([pose["position"][axis] for axis in "xyz"], abs=1e-3)


async def test_a_plan_goes_round_an_obstacle(rig, server):
    place = {"position": dict(zip("xyz", POST["position"], strict=True))}
    shape = {"primitive_type": POST["type"], "dimensions": POST["dimensions"]}
    await server.ok("apply_collision_object", object_id="post", pose=place, **shape)
    inside = await server.fails("NO_SOLUTION", "plan_to_joint_goal", positions={"pan": 0.71})
    assert (inside["reason"], "post" in inside["error"]) == ("goal_in_collision", True)
    path = await carry_out(rig, server, "plan_to_joint_goal", positions={"pan": 1.5}, planning_time_sec=10)
    assert path[-1][0] == pytest.approx(1.5, abs=0.01)
    assert min(JUDGE.gaps(JOINTS, path, [{**POST, "quat_xyzw": [0, 0, 0, 1]}]).values()) > -0.001


async def test_a_goal_5_cm_away_with_no_orientation_is_a_short_move(rig, server):
    position = (await server.ok("get_arm_state"))["pose"]["position"]
    goal = {"position": {**position, "z": position["z"] + 0.05}}
    tool = tool_along(await carry_out(rig, server, "plan_to_pose_goal", pose=goal))
    assert tool[-1] - tool[0] == pytest.approx([0, 0, 0.05], abs=0.002)
    assert np.linalg.norm(np.diff(tool, axis=0), axis=1).sum() < 0.06


async def test_a_cartesian_path_is_straight(rig, server):
    down = {"position": {"x": 0, "y": 0, "z": -0.1}}
    tool = tool_along(await carry_out(rig, server, "compute_cartesian_path", waypoints=[down], relative=True))
    assert tool[-1] - tool[0] == pytest.approx([0, 0, -0.1], abs=0.002)
    assert np.abs(tool[:, :2] - tool[0, :2]).max() < 0.003


async def test_an_attached_object_is_kept_clear(server):
    tool = (await server.ok("get_arm_state"))["pose"]["position"]
    for name, below_m in (("load", 0.12), ("stool", 0.22)):
        pose = {"position": {**tool, "z": tool["z"] - below_m}}
        await server.ok(
            "apply_collision_object", object_id=name, primitive_type="box", dimensions=[0.04] * 3, pose=pose
        )
    down = {"pose": {"position": {"x": 0, "y": 0, "z": -0.1}}, "relative": True}
    await server.ok("attach_object", object_id="load")
    refusal = await server.call("plan_to_pose_goal", **down)
    await server.ok("attach_object", object_id="load", detach=True)
    await server.ok("remove_collision_object", object_id="load")
    unloaded = await server.call("plan_to_pose_goal", **down)
    await server.ok("remove_collision_object", object_id="stool")
    assert (refusal.get("reason"), unloaded["success"]) == ("goal_in_collision", True), (refusal, unloaded)
    assert "load" in refusal["error"]


async def test_the_gripper_is_said_to_choose_its_own_speed(rig, server):
    for state, width in (("open", 0.035), ("closed", 0)):
        plan = await server.ok("plan_to_joint_goal", named_state=state, planning_group="gripper")
        result = await outcome(server, await server.ok("execute_motion_plan", plan_id=plan["plan_id"]))
        assert (result["success"], "own speed" in plan["summary"]) == (True, True), result
        assert (await rig.command("state"))["finger"]["at"] == pytest.approx(width, abs=0.001)


@pytest.mark.parametrize("ending", ENDINGS)
async def test_an_execution_is_ended(rig, server, ending):
    async with ended_by(ending, server, await begin_swing(rig, server)):
        await assert_halted(rig)


@pytest.mark.parametrize("ending", ["a cancel", "a killed server"])
async def test_an_execution_is_ended_as_its_goal_is_sent(rig, server, ending):
    async with ended_by(ending, server, await begin_swing(rig, server, under_way=False)):
        await assert_halted(rig)


async def test_rest_is_measured_afresh_after_reins_was_frozen(rig, server):
    started = await begin_swing(rig, server)
    with frozen(server.process):
        await asyncio.gather(assert_halted(rig), asyncio.sleep(12))
    result = await outcome(server, started)
    assert (result["success"], result["stopped"], result.get("quarantined")) == (False, True, None), result


@pytest.mark.parametrize("ending", ["a cancel", "a killed server"])
async def test_the_arm_stops_though_move_group_has_died(rig, server, ending):
    started = await begin_swing(rig, server)
    nodes_of(rig.ros, "move_group")[0].kill()
    if ending == "a cancel":
        await server.call("cancel_command", command_id=started["command_id"])
        await assert_halted(rig)
        result = await outcome(server, started)
        assert (result["state"], result["quarantined"]) == ("FAILED", True), "nobody confirmed the cancel"
    else:
        async with ended_by(ending, server, started):
            await assert_halted(rig)
