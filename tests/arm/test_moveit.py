"""MoveIt's traps, and raw writes under the arm's rules, against the simulator's move_group."""

import pytest

from tests.support.arms import (
    ABOVE_BOX,
    BOX,
    BOX_AT,
    ENABLED,
    FAR_RAD,
    FOLLOW,
    HOME,
    JOINTS,
    arm_of,
    arm_robot,
    assert_halted,
    begin_swing,
    each_arm,
    outcome,
    plan_nudge,
    trajectory,
    until_swinging,
)
from tests.support.client import reins
from tests.support.processes import killed
from tests.support.upstream import Upstream
from tests.support.waiting import until

SHELF = {"type": "box", "dimensions": [0.1, 0.3, 0.02], "position": [0.3, 0, 0.2]}
UP = {"position": {"x": 0, "y": 0, "z": 0.02}}


@pytest.fixture(scope="module", params=each_arm("moveit", "moveit-ros2", "moveit-ros1"))
async def rig(request, tmp_path_factory):
    async with arm_robot(request.param, tmp_path_factory.mktemp("robot")) as robot:
        robot.move_action = "/move_action" if robot.ros_version == 2 else "/move_group"
        yield robot


@pytest.fixture(scope="module")
def arm_settings():
    return {**ENABLED, "obstacles": {"shelf": SHELF}, "gripper_max_effort": 10}


def move_goal(joint1, **request):
    constraints = [
        {"joint_name": n, "position": at} for n, at in zip(JOINTS, [joint1, *HOME[1:]], strict=True)
    ]
    return {
        "request": {"group_name": "arm", "goal_constraints": [{"joint_constraints": constraints}], **request}
    }


def scaled(factor):
    return {"max_velocity_scaling_factor": factor, "max_acceleration_scaling_factor": factor}


def removal(object_id):
    return {"is_diff": True, "world": {"collision_objects": [{"id": object_id, "operation": 1}]}}


@pytest.mark.xdist_group("moveit-upstream")
async def test_every_request_serializes_under_upstream_s_definitions(tmp_path):
    upstream = Upstream("moveit_msgs", "object_recognition_msgs", "octomap_msgs")
    async with arm_robot("moveit-ros2", tmp_path) as rig, reins(rig, tmp_path, arm=ENABLED) as server:
        pose = (await server.ok("get_arm_state"))["pose"]
        for kind, size in {
            "sphere": [0.01],
            "cylinder": [0.1, 0.01],
            "cone": [0.1, 0.01],
            "box": [0.1] * 3,
        }.items():
            place = {"position": {"x": 1, "y": 0, "z": 0}}
            await server.ok(
                "apply_collision_object", object_id=kind, primitive_type=kind, dimensions=size, pose=place
            )
        await server.ok("remove_collision_object", object_id="cone")
        # With a virtual joint, objects come back in a frame that is not the root link's.
        await rig.command("moveit_frame", frame="world")
        (sphere,) = (await server.ok("get_planning_scene", object_id="sphere"))["objects"]
        assert sphere["pose"]["position"] == pytest.approx({"x": 1, "y": 0, "z": 0})
        await server.ok("compute_inverse_kinematics", pose=pose)
        # Only a pose that Reins cannot solve itself goes to MoveIt as a pose.
        beyond = {**pose, "position": {**pose["position"], "z": 2}}
        await server.fails("NO_SOLUTION", "plan_to_pose_goal", pose=beyond)
        await server.ok("plan_to_pose_goal", pose={**pose, "position": {**pose["position"], "z": 0.36}})
        await server.ok("compute_cartesian_path", waypoints=[UP], relative=True)
        await server.ok("execute_motion_plan", plan_id=await plan_nudge(server))
        frames = (await rig.command("frames"))["frames"]
    types = {
        "/compute_fk": "srv/GetPositionFK",
        "/compute_ik": "srv/GetPositionIK",
        "/check_state_validity": "srv/GetStateValidity",
        "/plan_kinematic_path": "srv/GetMotionPlan",
        "/compute_cartesian_path": "srv/GetCartesianPath",
        "/get_planning_scene": "srv/GetPlanningScene",
        "/apply_planning_scene": "srv/ApplyPlanningScene",
        "/execute_trajectory": "action/ExecuteTrajectory",
    }
    sent = {name: [] for name in types}
    for frame in frames:
        if (name := frame.get("service") or frame.get("action")) in types:
            sent[name].append(upstream.round_trip(f"moveit_msgs/{types[name]}", frame["args"]))
    assert all(sent.values())
    plans = [each.motion_plan_request for each in sent["/plan_kinematic_path"]]
    for request in (*plans, *sent["/compute_cartesian_path"]):
        assert request.start_state.is_diff
        assert 0 < request.max_velocity_scaling_factor <= 0.5
        assert 0 < request.max_acceleration_scaling_factor <= 0.5
    (goal,) = plans[0].goal_constraints
    assert len(goal.position_constraints) == len(goal.orientation_constraints) == 1
    assert sent["/compute_cartesian_path"][0].avoid_collisions
    assert sent["/compute_ik"][0].ik_request.timeout.sec == 1
    assert all(
        each.scene.is_diff and each.scene.robot_state.is_diff for each in sent["/apply_planning_scene"]
    )
    with pytest.raises(AssertionError, match="has no"):
        upstream.round_trip("moveit_msgs/srv/GetPositionIK", {"ik_request": {"attempts": 1}})


async def test_moveit_s_own_limits_are_used(server):
    (group,) = (await server.ok("describe_manipulator", planning_group="arm"))["groups"]
    assert group["joints"]["joint1"]["acceleration"] == 5


async def test_a_wrong_name_never_reaches_move_group(rig, server):
    for tool, arguments in (
        ("check_robot_state_validity", {"positions": {"joint9": 0}}),
        ("compute_inverse_kinematics", {"pose": ABOVE_BOX, "seed": {"joint9": 0}}),
        ("plan_to_joint_goal", {"positions": {"joint1": 1}, "start": {"joint9": 0}}),
        ("compute_cartesian_path", {"waypoints": [ABOVE_BOX], "start": {"joint9": 0}}),
        (
            "call_service",
            {
                "service": "/check_state_validity",
                "args": {"robot_state": {"joint_state": {"name": ["joint9"], "position": [0]}}},
            },
        ),
    ):
        assert "joint9" in (await server.fails("NOT_FOUND", tool, **arguments))["error"]
    assert (await rig.command("state"))["move_group"]["alive"]


async def test_a_failure_says_why_though_moveit_does_not(server):
    await server.ok("apply_collision_object", **BOX)
    for tool, arguments, reason in (
        ("plan_to_joint_goal", {"positions": {"joint2": -1.6}}, "joint_limit"),
        (
            "plan_to_joint_goal",
            {"positions": {"joint1": 0.8, "joint2": -0.5, "joint3": 0.2}},
            "goal_in_collision",
        ),
        ("plan_to_pose_goal", {"pose": {"position": BOX_AT}}, "goal_in_collision"),
        ("plan_to_pose_goal", {"pose": {"position": {"x": 2, "y": 0, "z": 0}}}, "out_of_reach"),
    ):
        failure = await server.fails("NO_SOLUTION", tool, **arguments)
        assert failure["reason"] == reason
        assert ("hits box" in failure["error"]) == (reason == "goal_in_collision")


async def test_a_position_only_solver_s_success_is_not_believed(server):
    rolled = {**ABOVE_BOX, "orientation": {"x": 1, "y": 0, "z": 0, "w": 0}}
    await server.fails("NO_SOLUTION", "compute_inverse_kinematics", pose=rolled)
    assert (await server.ok("compute_inverse_kinematics", pose=ABOVE_BOX))["position_error_m"] < 1e-3


async def test_a_partial_cartesian_path_is_no_plan(server):
    far = {"position": {"x": 0, "y": 0, "z": 0.5}}
    failure = await server.fails("NO_SOLUTION", "compute_cartesian_path", waypoints=[far], relative=True)
    assert 0 < failure["fraction"] < 1
    assert "plan_id" not in failure


async def test_no_route_removes_a_configured_obstacle(rig, server):
    await server.ok("apply_collision_object", **BOX)
    before = len(rig.received("/apply_planning_scene"))
    await server.fails("INVALID_ARGUMENT", "remove_collision_object", object_id="")
    await server.fails(
        "INVALID_ARGUMENT", "call_service", service="/apply_planning_scene", args={"scene": removal("")}
    )
    await server.fails("SAFETY_REJECTED", "remove_collision_object", object_id="shelf")
    await server.fails(
        "SAFETY_REJECTED", "apply_collision_object", **BOX | {"object_id": "shelf"}, replace=True
    )
    excused = {
        "is_diff": True,
        "allowed_collision_matrix": {"default_entry_names": ["shelf"], "default_entry_values": [True]},
    }
    for scene in (removal("shelf"), {}, excused):
        await server.fails(
            "SAFETY_REJECTED", "call_service", service="/apply_planning_scene", args={"scene": scene}
        )
        await server.fails("SAFETY_REJECTED", "publish_message", topic="/planning_scene", message=scene)
    await server.fails(
        "SAFETY_REJECTED",
        "publish_message",
        topic="/collision_object",
        message={"id": "shelf", "operation": 1},
    )
    assert len(rig.received("/apply_planning_scene")) == before
    await server.ok("call_service", service="/apply_planning_scene", args={"scene": removal("box")})
    assert (await rig.command("state"))["move_group"]["objects"] == ["shelf"]


async def test_a_raw_scene_change_is_read_back_and_waits_its_turn(rig, server):
    ball = {
        "id": "ball",
        "header": {"frame_id": "base_footprint"},
        "primitives": [{"type": 2, "dimensions": [0.1]}],
        "primitive_poses": [{"position": {"x": 2}, "orientation": {"w": 1}}],
    }
    lost = {**ball, "header": {"frame_id": "nowhere"}}
    await server.fails("ROBOT_ERROR", "publish_message", topic="/collision_object", message=lost)
    added = await server.ok("publish_message", topic="/collision_object", message=ball)
    assert (
        added["scene_revision"] == (await server.ok("get_planning_scene", object_id="ball"))["scene_revision"]
    )
    await begin_swing(rig, server)
    await server.fails(
        "BUSY", "call_service", service="/apply_planning_scene", args={"scene": removal("ball")}
    )
    await server.ok("stop")


async def test_another_node_s_change_voids_a_plan_and_the_obstacle_is_put_back(rig, server):
    plan_id = await plan_nudge(server)
    await rig.command("moveit_scene", scene=removal("shelf"))
    assert (await server.fails("SAFETY_REJECTED", "execute_motion_plan", plan_id=plan_id))[
        "rule"
    ] == "scene_revision"
    await plan_nudge(server)
    assert (await rig.command("state"))["move_group"]["objects"] == ["shelf"]


async def test_a_stop_that_comes_before_the_motion_is_repeated(rig, server):
    await rig.command("moveit_delay", seconds=2)
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": FAR_RAD}, velocity_scaling=0.03)
    started = await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)
    await until(lambda: rig.received("/execute_trajectory"))
    await server.call("cancel_command", command_id=started["command_id"])
    result = await outcome(server, started)
    assert (result["state"], result["stopped"]) == ("CANCELLED", True)
    await assert_halted(rig)
    assert not rig.received("/execute_trajectory/_action/cancel_goal")


async def test_a_server_killed_before_the_motion_begins_still_halts_it(rig, tmp_path):
    await rig.command("reset")
    await rig.command("moveit_delay", seconds=2)
    async with reins(rig, tmp_path, arm=ENABLED) as server:
        plan = await server.ok("plan_to_joint_goal", positions={"joint1": FAR_RAD}, velocity_scaling=0.03)
        await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)
        await until(lambda: rig.received("/execute_trajectory"))

        async def has_ended():
            return not (await rig.command("state"))["move_group"]["executing"]

        async with killed(server):
            await until(has_ended, "the execution to end")
            await assert_halted(rig)


async def test_stop_halts_another_node_s_execution_that_has_not_begun(rig, server):
    await rig.command("moveit_delay", seconds=2)
    await rig.command("moveit_goal", trajectory=trajectory((0, HOME), (18, [FAR_RAD, *HOME[1:]])))
    assert (await server.ok("stop"))["stopped"]
    assert not (await rig.command("state"))["move_group"]["executing"]
    await assert_halted(rig)


async def test_a_raw_move_goal_is_planned_checked_and_then_executed(rig, server):
    send = {"action_name": rig.move_action}
    full_speed = await server.fails("SAFETY_REJECTED", "send_action_goal", **send, goal=move_goal(-0.3))
    assert full_speed["rule"] == "arm.max_velocity_scaling"
    await server.fails("INVALID_ARGUMENT", "send_action_goal", **send, goal=move_goal(4, **scaled(0.3)))
    own_scene = {
        **move_goal(-0.3, **scaled(0.3)),
        "planning_options": {"planning_scene_diff": removal("shelf")},
    }
    await server.fails("SAFETY_REJECTED", "send_action_goal", **send, goal=own_scene)
    await server.ok(
        "send_action_goal", **send, goal={**move_goal(-0.3), "planning_options": {"plan_only": True}}
    )
    assert not rig.received(FOLLOW)
    result = await server.ok("send_action_goal", **send, goal=move_goal(-0.3, **scaled(0.3)))
    assert (result["status_text"], result["goal_reached"]) == ("succeeded", True)
    assert (await arm_of(rig))["positions"]["joint1"] == pytest.approx(-0.3, abs=0.01)


@pytest.mark.parametrize("route", ["controller", "topic", "moveit"])
async def test_a_raw_trajectory_meets_the_same_rules(rig, server, route):
    def send(*points, **more):
        message = trajectory(*points)
        if route == "topic":
            return server.call(
                "publish_message", topic="/arm_controller/joint_trajectory", message=message, **more
            )
        if route == "controller":
            return server.call("send_action_goal", action_name=FOLLOW, goal={"trajectory": message}, **more)
        goal = {"trajectory": {"joint_trajectory": message}}
        return server.call("send_action_goal", action_name="/execute_trajectory", goal=goal, **more)

    await server.ok("apply_collision_object", **BOX)
    for points, words in (
        ([(0, HOME), (4, [1.6, *HOME[1:]])], "hits box"),
        ([(0, HOME), (0.2, [-1, *HOME[1:]])], "rad/s"),
        ([(0, HOME), (4, [0, -1.6, 0.7, 0.3])], "lower limit"),
        ([(0, [-1, *HOME[1:]]), (4, HOME)], "not at the plan's start"),
    ):
        refusal = await send(*points)
        assert (refusal.get("error_code"), words in refusal["error"]) == ("SAFETY_REJECTED", True), refusal
    assert not rig.received(FOLLOW)
    started = await send((0, HOME), (18, [FAR_RAD, *HOME[1:]]), wait_sec=0)
    await until_swinging(rig)
    await server.call("cancel_command", command_id=started["command_id"])
    assert (await outcome(server, started))["state"] == "CANCELLED"
    await assert_halted(rig)


async def test_a_raw_grip_stays_within_the_limits(server):
    def grip(**command):
        return server.call(
            "send_action_goal", action_name="/gripper_controller/gripper_cmd", goal={"command": command}
        )

    assert (await grip(position=0.5, max_effort=5))["rule"] == "trajectory"
    for effort in (-1, 0, 11):
        assert (await grip(position=0.015, max_effort=effort))["rule"] == "arm.gripper_max_effort"
    result = await grip(position=0.015, max_effort=5)
    assert result["positions"]["gripper_left_joint"] == pytest.approx(0.015, abs=0.001)
    assert result["values"]["reached_goal"]
