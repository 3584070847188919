"""What real MoveIt and real arms do differently: grippers, speed sliders, and joints that turn for ever."""

import math
import time
from functools import partial

import pytest

from tests.rules.scenario import commands, scenario
from tests.rules.stand_ins.arms import Arm, Gripper

MOVEIT = partial(Arm, has_moveit=True)
FOLLOW = "/arm_controller/follow_joint_trajectory"


def going(position, seconds):
    point = {"positions": [position], "velocities": [0.0], "time_from_start": {"sec": seconds}}
    return {"action_name": FOLLOW, "goal": {"trajectory": {"joint_names": ["arm1"], "points": [point]}}}


def at_pace(arm, share):
    follow = arm.follow
    arm.follow = lambda goal, waypoints: follow(goal, [(seconds / share, at) for seconds, at in waypoints])


@scenario(Arm)
async def test_a_motion_that_a_speed_slider_stretches_does_not_time_out(graph, server):
    at_pace(graph.parts[0], 0.1)
    began = time.monotonic()
    assert (await server.ok("send_action_goal", **going(1.0, 6), wait_sec=200))["goal_reached"]
    assert time.monotonic() - began > 60


@scenario(Arm)
async def test_an_arm_that_stands_still_times_out(graph, server):
    at_pace(graph.parts[0], 1e-4)
    began = time.monotonic()
    await server.fails("TIMEOUT", "did not finish", "send_action_goal", **going(1.0, 6), wait_sec=200)
    assert time.monotonic() - began < 30


@scenario(Arm, arm={"max_velocity_scaling": 0.2})
async def test_a_controller_that_ignores_the_timing_is_stopped(graph, server):
    at_pace(graph.parts[0], 10)
    answer = await server.fails("SAFETY_STOP", "may ignore", "send_action_goal", **going(1.4, 10))
    assert (answer["stop_reason"], answer["stopped"]) == ("overspeed", True)
    assert graph.parts[0].joints[0].position < 0.4


def as_a_stretch(site):
    node, type_name, start = site.graph.actions[FOLLOW]
    site.graph.offer_action(
        node, "/stretch_controller/follow_joint_trajectory", type_name, start, lambda *_: None
    )


@scenario(partial(Arm, has_moveit=False), as_a_stretch)
async def test_a_plan_for_a_stretch_promises_no_speed(graph, server):
    summary = (await server.ok("plan_to_joint_goal", positions={"arm2": 0.3}))["summary"]
    assert ("a Stretch chooses its own speed" in summary, "m/s" in summary) == (True, False)


def gripping_by_moveit(site):
    """MoveIt plans for the finger, and hands its last point to the gripper, which stops at `holds_at`."""
    graph, gripper = site.graph, site.graph.parts[1]
    gripper.holds_at = math.inf

    def plan(request):
        end = request["motion_plan_request"]["goal_constraints"][0]["joint_constraints"][0]["position"]
        points = [{"positions": [at], "time_from_start": graph.stamp(t)} for at, t in ((0.0, 0), (end, 8))]
        trajectory = {"joint_trajectory": {"joint_names": ["finger"], "points": points}}
        return {"motion_plan_response": {"trajectory": trajectory, "error_code": {"val": 1}}}

    def execute(goal, message):
        end = message["trajectory"]["joint_trajectory"]["points"][-1]["positions"][0]
        gripper.follow(goal, [(0.3, {"finger": min(end, gripper.holds_at)})])

    graph.services["/plan_kinematic_path"] = (*graph.services["/plan_kinematic_path"][:2], plan)
    graph.actions["/execute_trajectory"] = (*graph.actions["/execute_trajectory"][:2], execute)


async def close_the_gripper(server):
    plan = await server.ok("plan_to_joint_goal", positions={"finger": 0.7}, planning_group="gripper")
    return {"plan_id": plan["plan_id"]}


@scenario(MOVEIT, Gripper, gripping_by_moveit, mode="real")
async def test_the_approval_of_a_grip_says_that_the_gripper_chooses_its_speed(graph, server):
    summary = (await server.call("execute_motion_plan", await close_the_gripper(server)))["summary"]
    assert summary.startswith("Move gripper. The gripper chooses its own speed.")
    assert "m/s" not in summary


@pytest.mark.parametrize(("holds_at", "succeeds"), [(0.4, True), (0.0, False)])
@scenario(MOVEIT, Gripper, gripping_by_moveit)
async def test_a_gripper_that_closes_on_something_has_not_missed_its_goal(graph, server, holds_at, succeeds):
    graph.parts[1].holds_at = holds_at
    answer = await server.approved("execute_motion_plan", **await close_the_gripper(server))
    assert (answer["success"], answer["goal_reached"]) == (succeeds, False)
    assert ("stalled on something" in answer.get("warnings", [""])[0]) == succeeds


def wrapping_its_wrist(site):
    """MoveIt keeps a continuous joint within half a turn either way."""
    graph, wrist = site.graph, site.joints["arm3"]
    wrist.type, wrist.position = "continuous", 7.0
    node, type_name, plan = graph.services["/plan_kinematic_path"]

    def wrapped(request):
        answer = plan(request)
        for point in answer["motion_plan_response"]["trajectory"]["joint_trajectory"]["points"]:
            point["positions"][2] = math.remainder(point["positions"][2], math.tau)
        return answer

    graph.services["/plan_kinematic_path"] = (node, type_name, wrapped)


@scenario(MOVEIT, wrapping_its_wrist)
async def test_a_joint_that_has_turned_past_pi_is_not_wound_back(graph, server):
    plan = await server.ok("plan_to_joint_goal", positions={"arm3": 7.2})
    await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    (goal,) = commands(graph, "/execute_trajectory")
    assert all(
        6.9 < point["positions"][2] < 7.3 for point in goal["trajectory"]["joint_trajectory"]["points"]
    )


@scenario(MOVEIT)
async def test_a_pose_is_planned_to_by_the_nearest_joints(graph, server):
    graph.parts[0].joints[1].position, graph.parts[0].joints[2].position = 0.8, 0.5
    asked, (node, type_name, plan) = [], graph.services["/plan_kinematic_path"]
    graph.services["/plan_kinematic_path"] = (
        node,
        type_name,
        lambda request: asked.append(request) or plan(request),
    )
    await server.ok(
        "plan_to_pose_goal", pose={"position": {"x": -0.00712, "y": 0, "z": 0.00679}}, relative=True
    )
    goal = asked[0]["motion_plan_request"]["goal_constraints"][0]
    wanted = [each["position"] for each in goal["joint_constraints"]]
    assert wanted == pytest.approx([0, 0.75, 0.5], abs=0.02)


@scenario(MOVEIT)
async def test_moveit_s_limits_are_read_in_a_few_calls_though_many_have_no_value(graph, server):
    prefix, calls = "robot_description_planning.joint_limits", []
    held = {f"{prefix}.arm{n}.{key}": None for n in range(1, 60) for key in ("min_position", "max_jerk")}
    held |= {f"{prefix}.arm1.max_velocity": 0.5, **{f"ompl.setting{n}": None for n in range(300)}}

    def values(request):
        given = [held[name] for name in request["names"] if name in held]
        is_whole = len(given) == len(request["names"]) and None not in given
        return {"values": [{"type": 3, "double_value": each} for each in given] if is_whole else []}

    for leaf, handle in {
        "list_parameters": lambda _: {"result": {"names": list(held)}},
        "get_parameters": values,
        "get_parameter_types": lambda request: {"types": [3 * bool(held[n]) for n in request["names"]]},
    }.items():
        kind = f"rcl_interfaces/srv/{leaf.title().replace('_', '')}"
        graph.serve("/move_group", f"/move_group/{leaf}", kind, lambda r, h=handle: calls.append(r) or h(r))
    await server.ok("stop")
    (group,) = (await server.ok("describe_manipulator"))["groups"]
    assert group["joints"]["arm1"]["velocity"] == 0.5
    assert len(calls) < 8
