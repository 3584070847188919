"""What an arm is refused, and what ends its motion, in cases that need an exact order of events."""

import asyncio
from functools import partial

import pytest

from reins_mcp.components.arm.manipulator import ArmMemory
from reins_mcp.errors import RobotError
from tests.rules.scenario import commands, during, last, scenario
from tests.rules.stand_ins.arms import Arm, Gripper

MOVEIT = partial(Arm, has_moveit=True, jog_node="servo_node")
BUILTIN = partial(Arm, has_moveit=False, jog_node="servo_node")
FOLLOW, JOG = "/arm_controller/follow_joint_trajectory", "/servo_node/delta_joint_cmds"
DESCRIPTIONS = ("/robot_description", "/robot_description_semantic")
POINT = {"positions": [0.5], "velocities": [0.0], "time_from_start": {"sec": 5}}
PATH = {"joint_names": ["arm1"], "points": [POINT]}
JOGGING = {"topic": JOG, "message": {"joint_names": ["arm1"], "velocities": [0.2]}, "duration_sec": 3}
BOX = {"primitive_type": "box", "dimensions": [0.1] * 3, "pose": {"position": {"x": 3, "y": 0, "z": 0}}}


def answer_with(graph, service, handle):
    graph.services[service] = (*graph.services[service][:2], handle)


async def planned(server):
    return (await server.ok("plan_to_joint_goal", positions={"arm1": 0.2}, planning_group="arm"))["plan_id"]


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ({"trajectory": PATH, "multi_dof_trajectory": {"joint_names": ["base"]}}, "multi-DOF"),
        ({"trajectory": PATH | {"header": {"stamp": {"sec": 5}}}}, "with a stamp"),
        ({"trajectory": PATH | {"points": [POINT | {"effort": [1.0]}]}}, "efforts"),
        ({"trajectory": PATH | {"points": [POINT | {"velocities": [0.1]}]}}, "end at rest"),
    ],
)
@scenario(BUILTIN)
async def test_a_trajectory_that_cannot_be_checked_is_refused(graph, server, goal, words):
    await server.fails("SAFETY_REJECTED", words, "send_action_goal", action_name=FOLLOW, goal=goal)
    assert not commands(graph)


@scenario(BUILTIN, Gripper, lambda site: site.graph.parameters["/gripper_controller"].clear())
async def test_a_gripper_whose_joint_is_unknown_is_refused(graph, server):
    graph.remove("/controller_manager/list_controllers")
    goal = {"action_name": "/gripper_controller/gripper_cmd", "goal": {"command": {"position": 0.1}}}
    await server.fails("SAFETY_REJECTED", "which single joint", "send_action_goal", **goal)
    assert not commands(graph)


@scenario(MOVEIT, arm={"backend": "builtin"})
async def test_a_goal_or_a_scene_for_a_moveit_that_reins_does_not_use_is_refused(graph, server):
    await server.fails(
        "SAFETY_REJECTED", "not belong to the MoveIt", "send_action_goal", action_name="/move_action"
    )
    graph.serve("/other", "/other/apply_planning_scene", graph.services["/apply_planning_scene"][1], None)
    change = {"service": "/other/apply_planning_scene", "args": {"scene": {"is_diff": True}}}
    await server.fails("SAFETY_REJECTED", "not belong to the MoveIt", "call_service", **change)
    assert not commands(graph)


@scenario(MOVEIT)
async def test_a_change_of_the_scene_that_moveit_refuses_is_a_failure(graph, server):
    answer_with(graph, "/apply_planning_scene", lambda _: {"success": False})
    change = {"service": "/apply_planning_scene", "args": {"scene": {"is_diff": True}}}
    await server.fails("ROBOT_ERROR", "refused the change", "call_service", **change)


@scenario(
    MOVEIT, arm={"obstacles": {"table": {"type": "box", "dimensions": [1, 1, 1], "position": [3, 0, 0]}}}
)
async def test_a_plan_that_ignores_a_configured_obstacle_says_so_and_is_not_run(graph, server):
    answer_with(graph, "/apply_planning_scene", lambda _: {"success": False})
    plan = await server.ok("plan_to_joint_goal", positions={"arm1": 0.2})
    assert any("ignores them" in warning for warning in plan["warnings"])
    await server.fails("SAFETY_REJECTED", "lacks", "execute_motion_plan", plan_id=plan["plan_id"])
    assert not commands(graph, "/execute_trajectory")


@scenario(BUILTIN)
async def test_a_link_that_is_seen_but_never_checked_is_a_warning(graph, server):
    shown = '<link name="arm3_link"><visual><geometry><sphere radius="0.1"/></geometry></visual></link>'
    description = graph.latched["/robot_description"]
    description["data"] = description["data"].replace('<link name="arm3_link"/>', shown)
    plan = await server.ok("plan_to_joint_goal", positions={"arm1": 0.2})
    assert "no collision shape for arm3_link" in plan["warnings"][0]


@scenario(BUILTIN)
async def test_an_object_takes_neither_a_link_s_name_nor_another_s(graph, server):
    await server.fails(
        "INVALID_ARGUMENT", "is a link", "apply_collision_object", object_id="arm1_link", **BOX
    )
    await server.ok("apply_collision_object", object_id="box", **BOX)
    await server.fails("INVALID_ARGUMENT", "already has", "apply_collision_object", object_id="box", **BOX)


def with_two_fingers(site):
    for name in ("thumb", "index"):
        site.joint(name, "arm3_link", lower=0, upper=1, velocity=1)
    site.groups["hand"] = '<joint name="thumb"/><joint name="index"/>'


@scenario(BUILTIN, with_two_fingers)
async def test_a_pose_needs_a_link_that_the_group_moves(graph, server):
    goal = {"pose": BOX["pose"], "planning_group": "hand"}
    await server.fails("INVALID_ARGUMENT", "not one chain", "plan_to_pose_goal", **goal)
    await server.fails(
        "INVALID_ARGUMENT", "does not move", "plan_to_pose_goal", **goal, target_link="arm1_link"
    )


@scenario(BUILTIN)
async def test_a_plan_for_another_description_is_not_run(graph, server):
    plan_id = await planned(server)
    description = {"data": graph.latched["/robot_description"]["data"].replace("0 0 0.2", "0 0 0.3")}
    graph.latched["/robot_description"] = description
    graph.emit("/robot_description", description)
    await asyncio.sleep(40)
    await server.fails("SAFETY_REJECTED", "description", "execute_motion_plan", plan_id=plan_id)
    assert not commands(graph)


@scenario(BUILTIN)
async def test_an_arm_that_is_moving_gets_no_plan(graph, server):
    plan_id = await planned(server)
    graph.begin_fault("slipping", "/arm", 10)
    await server.fails("ROBOT_NOT_READY", "at rest", "execute_motion_plan", plan_id=plan_id)
    assert not commands(graph)


@scenario(MOVEIT)
async def test_an_arm_that_is_pushed_after_the_check_gets_no_plan_which_meanwhile_stays(graph, server):
    plan_id, plans = await planned(server), server.host.robot.part(ArmMemory).plans
    graph.networks["server"].latency_sec = 0.2
    running = asyncio.ensure_future(server.approved("execute_motion_plan", plan_id=plan_id))
    while plans.status(plan_id) != "reserved":  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    graph.parts[0].joints[0].position = 0.1
    await server.fails("BUSY", "being sent", "discard_motion_plan", plan_id=plan_id)
    assert (await running)["rule"] == "arm.start_tolerance_rad"
    assert not commands(graph)


@pytest.mark.parametrize(
    ("status", "words"), [("succeeded", "ignored the stop"), ("aborted", "had ended as")]
)
@scenario(BUILTIN)
async def test_a_goal_that_does_not_end_by_its_cancel_is_not_called_cancelled(graph, server, status, words):
    arm = graph.parts[0]
    arm.halt = lambda _=None, halt=arm.halt: halt(status)
    started = await server.ok("send_action_goal", action_name=FOLLOW, goal={"trajectory": PATH}, wait_sec=1)
    await server.call("cancel_command", {"command_id": started["command_id"]})
    ended = await server.fails("ROBOT_ERROR", words, "get_command_status", command_id=started["command_id"])
    assert ended.get("quarantined", False) == (status == "succeeded")


@scenario(BUILTIN)
async def test_a_controller_s_topic_takes_only_whole_trajectories(graph, server):
    signal = {"field": "header.stamp.sec", "waveform": "step", "amplitude": 1, "duration_sec": 1}
    topic = "/arm_controller/joint_trajectory"
    await server.fails("INVALID_ARGUMENT", "takes goals", "inject_signal", topic=topic, **signal)
    graph.subscribe("/arm_controller", "/arm_controller/command", "std_msgs/msg/Bool", None)
    await server.fails(
        "SAFETY_REJECTED",
        "cannot apply the limits",
        "publish_message",
        topic="/arm_controller/command",
        message={},
    )
    assert not commands(graph)


@scenario(BUILTIN, arm={"joint_states_topic": "/joint_states"})
async def test_an_arm_s_state_has_its_joints(graph, server):
    graph.parts[0].joints[1].position = 0.25
    state = await server.ok("get_state", component="arm")
    assert (state["positions"]["arm2"], state["is_moving"]) == (0.25, False)


@scenario(BUILTIN, components={"other": {"kind": "arm", "action": "/other/follow_joint_trajectory"}})
async def test_a_configured_arm_that_is_missing_leaves_a_stop_in_doubt(graph, server):
    answer = await server.ok("stop")
    assert (answer["stopped"], answer["at_rest"]["arm"]) == (None, True)


@pytest.mark.parametrize(("topics", "words"), [((), "No node publishes"), (("/a", "/b"), "/b/joint_states")])
@scenario(BUILTIN)
async def test_an_arm_without_its_one_topic_of_joint_states_is_not_jogged(graph, server, topics, words):
    graph.remove("/joint_states")
    for space in topics:
        graph.stream("/driver", f"{space}/joint_states", "sensor_msgs/msg/JointState")
    await asyncio.sleep(5)
    await server.fails("CAPABILITY_UNAVAILABLE", words, "publish_message", **JOGGING)
    assert not commands(graph)


@scenario(BUILTIN, arm={"backend": "moveit"})
async def test_moveit_is_not_replaced_when_it_is_asked_for(graph, server):
    graph.remove(FOLLOW)
    await asyncio.sleep(25)
    await server.fails("CAPABILITY_UNAVAILABLE", "not running", "plan_to_joint_goal", positions={"arm1": 0.2})


@pytest.mark.parametrize(
    ("code", "words", "message"),
    [
        ("SAFETY_REJECTED", "displacement", {"joint_names": ["arm1"], "displacements": [0.1]}),
        ("INVALID_ARGUMENT", "same length", {"joint_names": ["arm1", "arm2"], "velocities": [0.1]}),
    ],
)
@scenario(BUILTIN)
async def test_a_jog_of_unknown_speed_is_refused(graph, server, code, words, message):
    await server.fails(code, words, "publish_message", topic=JOG, message=message)
    assert not commands(graph)


@scenario(BUILTIN)
async def test_without_a_description_only_the_tool_is_jogged(graph, server):
    graph.remove(*DESCRIPTIONS)
    await asyncio.sleep(5)
    await server.fails("CAPABILITY_UNAVAILABLE", "No description", "publish_message", **JOGGING)
    twist = {"topic": "/servo_node/delta_twist_cmds", "message": {"twist": {"linear": {"x": 0.02}}}}
    assert (await server.ok("publish_message", **twist))["stopped"] is True
    assert last(graph, twist["topic"])["twist"]["linear"]["x"] == 0


@scenario(BUILTIN)
async def test_a_jog_that_makes_a_joint_race_is_stopped(graph, server):
    arm = graph.parts[0]
    arm.joints[0].position = -1.4
    arm.joints[0].turn = lambda speed, seconds, turn=arm.joints[0].turn: turn(10 * speed, seconds)
    assert (await server.fails("SAFETY_STOP", "rad/s", "publish_message", **JOGGING))[
        "stop_reason"
    ] == "overspeed"
    assert arm.jog_speed == 0
    assert arm.joints[0].position < -0.5


def touching(_):
    contact = {"contact_body_1": "arm3_link", "contact_body_2": "wall", "body_type_1": 0, "depth": 0.01}
    return {"valid": False, "contacts": [contact]}


def failing(_):
    raise RobotError("The check failed.")


@pytest.mark.parametrize(("check", "words"), [(touching, "arm3_link with wall"), (failing, "check failed")])
@scenario(MOVEIT)
async def test_a_jog_ends_before_a_contact_or_when_contacts_cannot_be_checked(graph, server, check, words):
    jogging = server.approved("publish_message", **JOGGING)
    answer = await during(graph, jogging, answer_with, graph, "/check_state_validity", check)
    assert (answer["success"], answer["stopped"]) == (False, True)
    assert words in answer["error"]
    assert graph.parts[0].joints[0].position < 0.1


@scenario(BUILTIN)
async def test_an_arm_without_a_description_is_measured_by_all_the_joints(graph, server):
    graph.remove(*DESCRIPTIONS)
    await asyncio.sleep(5)
    assert (await server.ok("stop"))["at_rest"] == {"arm": True}


@scenario(BUILTIN)
async def test_an_arm_that_is_moving_is_not_jogged(graph, server):
    graph.begin_fault("slipping", "/arm", 10)
    await server.fails("ROBOT_NOT_READY", "at rest", "publish_message", **JOGGING)
    assert not commands(graph)


@scenario(BUILTIN, arm={"controllers": {"/scaled/follow_joint_trajectory": ["arm1", "arm2", "arm3"]}})
async def test_another_controller_does_not_stand_in_for_the_one_that_the_settings_name(graph, server):
    plan_id = await planned(server)
    await server.fails("CAPABILITY_UNAVAILABLE", "names /scaled/", "execute_motion_plan", plan_id=plan_id)
    assert not commands(graph)
    (check,) = (each for each in (await server.call("preflight", {}))["checks"] if each["name"] == "arm")
    assert (check["status"], "/scaled/" in check["detail"]) == ("warn", True)


@scenario(BUILTIN)
async def test_a_plan_whose_stop_cannot_be_leased_is_not_sent_and_stays_ready(graph, server):
    async def refuse(*_):
        raise RobotError("The guard did not start.")

    plan_id, session = await planned(server), graph.networks["server"].session
    session.set_stop = refuse
    await server.fails("ROBOT_ERROR", "guard", "execute_motion_plan", plan_id=plan_id)
    assert not commands(graph)
    del session.set_stop
    await server.ok("execute_motion_plan", plan_id=plan_id)
