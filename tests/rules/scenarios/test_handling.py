"""The gripper, attached objects, and picks and places that go wrong."""

import asyncio
from dataclasses import replace
from functools import partial

import pytest

from reins_mcp.components.arm import targets
from reins_mcp.components.arm.backend import Scene
from reins_mcp.components.arm.builtin import Builtin
from reins_mcp.errors import NotFoundError
from reins_mcp.kinematics.poses import Pose
from reins_mcp.kinematics.scene import Shape
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.arms import Arm, Gripper
from tests.rules.stand_ins.errands import BESIDE, BLOCK, Picker

GRIP, FOLLOW = "/gripper_controller/gripper_cmd", "/arm_controller/follow_joint_trajectory"
HOME = [0.0, -1.0, 0.7, 0.3]
TRAY = BLOCK | {"object_id": "tray", "dimensions": [0.1, 0.1, 0.01], "pose": {"position": BESIDE}}
picker = partial(scenario, Picker, arm={"default_scaling": 0.5})


def with_a_detector(site):
    site.graph.stream("/detector", "/detections", "vision_msgs/msg/Detection2DArray")


def joints(graph):
    return [joint.position for joint in graph.parts[0].joints]


async def scene_of(server):
    scene = await server.ok("get_planning_scene")
    return {each["object_id"]: each["pose"]["position"] for each in scene["objects"]}, scene.get("attached")


async def once_sent(graph, name, count, action, *arguments):
    while len(commands(graph, name)) < count:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    action(*arguments)


@pytest.fixture
def view(monkeypatch):
    """Where the camera sees each label, as the middle of its underside."""
    shown = {"block": (0.25, 0.08, 0.17), "tray": (0.25, -0.08, 0.13)}

    async def seen(arm, label, ignored=()):
        if label not in shown:
            raise NotFoundError(f"The camera sees no {label}.")
        x, y, z = shown[label]
        box, shelf = (
            Shape("box", (0.03, 0.03, 0.04), Pose((x, y, z + 0.02))),
            Shape("box", (0.1, 0.4, 0.02), Pose((0.3, 0, 0.1))),
        )
        return [targets.GraspTarget(label, (box,), (x, y, z + 0.04), surroundings=(shelf,))]

    monkeypatch.setattr(targets, "seen", seen)
    return shown


@picker()
async def test_holding_is_what_the_fingers_show(graph, server):
    fingers = graph.parts[1]
    assert (await server.ok("set_gripper", state="open"))["holding"] is False
    answer = await server.ok("set_gripper", state="closed", max_effort=4, component="gripper")
    assert (answer["holding"], answer["position"]) == (True, 0.002)
    assert commands(graph, GRIP)[-1]["command"] == {"position": -0.01, "max_effort": 4}
    assert (await server.ok("set_gripper", state="closed"))["holding"] is True
    fingers.blocked_at = -1
    assert (await server.ok("set_gripper", position=-0.005))["holding"] is False


@picker()
async def test_fingers_that_never_move_hold_nothing(graph, server):
    await server.ok("set_gripper", state="open")
    graph.parts[1].blocked_at = 0.019
    answer = await server.fails("ROBOT_ERROR", "did not move", "set_gripper", state="closed")
    assert answer["holding"] is None


@scenario(Picker, arm={"gripper_max_effort": 5})
async def test_a_gripper_keeps_its_limits(graph, server):
    await server.fails("SAFETY_REJECTED", "gripper_max_effort", "set_gripper", state="closed", max_effort=6)
    await server.fails("INVALID_ARGUMENT", "upper limit", "set_gripper", position=0.5)
    assert not commands(graph)


@scenario(Picker, arm={"execution_enabled": False})
async def test_nothing_is_gripped_while_execution_is_off(graph, server):
    for tool, given in (
        ("set_gripper", {"state": "open"}),
        ("pick", {"label": "cup"}),
        ("place", {"on": "tray"}),
    ):
        await server.fails("PERMISSION_DENIED", "execution is off", tool, **given)
    assert not commands(graph)


@scenario(partial(Arm, has_moveit=False), Gripper)
async def test_a_description_that_does_not_show_open_still_takes_a_position(graph, server):
    await server.fails("CAPABILITY_UNAVAILABLE", "does not show", "set_gripper", state="open")
    assert (await server.ok("set_gripper", position=0.4))["holding"] is None
    assert graph.parts[1].joints[0].position == 0.4


@picker(mode="real")
async def test_an_object_of_the_scene_is_moved_in_it(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    await server.ok("apply_collision_object", **TRAY)
    await server.fails("ROBOT_NOT_READY", "holds nothing", "place", on="tray")
    assert (await server.ok("pick", object_id="block"))["holding"] is True
    assert (await scene_of(server))[1] == ("block",)
    await server.fails("ROBOT_NOT_READY", "already holds", "pick", object_id="tray")
    await server.fails("INVALID_ARGUMENT", "arm holds", "apply_collision_object", **BLOCK)
    assert (await server.ok("place", on="tray"))["holding"] is False
    objects, attached = await scene_of(server)
    assert (objects["block"], attached) == (pytest.approx({**BESIDE, "z": 0.199}, abs=0.002), None)
    assert joints(graph) == pytest.approx(HOME)


@picker()
async def test_a_miss_is_a_failure_and_the_arm_goes_back(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    graph.parts[1].blocked_at = -1
    answer = await server.fails("ROBOT_ERROR", "closed on nothing", "pick", object_id="block")
    assert (answer["holding"], (await scene_of(server))[1]) == (False, None)
    assert joints(graph) == pytest.approx(HOME)


@picker()
async def test_a_drop_is_a_failure(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    dropping = once_sent(graph, FOLLOW, 4, setattr, graph.parts[1], "blocked_at", -1)
    answer, _ = await asyncio.gather(server.approved("pick", object_id="block"), dropping)
    assert (answer["success"], answer["stop_reason"], answer["holding"]) == (False, "dropped", False)
    assert await scene_of(server) == ({}, None)


@picker()
async def test_what_is_too_wide_or_too_far_is_refused(graph, server):
    await server.ok("apply_collision_object", **BLOCK | {"dimensions": [0.09, 0.09, 0.04]})
    await server.fails("NO_SOLUTION", "hits block", "pick", object_id="block")
    await server.ok("apply_collision_object", **BLOCK | {"pose": {"position": {"x": 1, "y": 0, "z": 0.2}}})
    await server.fails("NO_SOLUTION", "cannot reach both", "pick", object_id="block")
    await server.fails("NOT_FOUND", "Did you mean block", "pick", object_id="blok")
    assert not commands(graph)


@picker()
async def test_a_stop_ends_a_pick_where_it_is(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    started = await server.ok("pick", object_id="block", wait_sec=0)
    await once_sent(graph, FOLLOW, 1, lambda: None)
    assert (await server.ok("stop"))["stopped"] is True
    await asyncio.sleep(10)
    await server.fails("CANCELLED", "", "get_command_status", command_id=started["command_id"])
    assert (len(commands(graph, FOLLOW)), len(commands(graph, GRIP))) == (1, 1)


@picker()
async def test_a_place_that_is_stopped_while_it_lets_go_does_not_claim_to_hold(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    await server.ok("apply_collision_object", **TRAY)
    await server.ok("pick", object_id="block")
    letting_go = len(commands(graph, GRIP)) + 3
    started = await server.ok("place", on="tray", wait_sec=0)
    await once_sent(graph, GRIP, letting_go, lambda: None)
    assert commands(graph, GRIP)[-1]["command"]["position"] > 0.01
    await server.ok("stop")
    answer = await server.fails("CANCELLED", "", "get_command_status", command_id=started["command_id"])
    assert (answer["holding"], (await scene_of(server))[1]) == (None, ("block",))
    assert "may be released" in answer["warnings"][0]


@picker()
async def test_joints_that_fall_silent_at_the_end_are_no_success(graph, server, monkeypatch):
    async def unmeasured(_):
        return None

    monkeypatch.setattr("reins_mcp.components.arm.stages.Stages.measure_rest", unmeasured)
    await server.fails("ROBOT_ERROR", "could not be measured", "set_gripper", state="open")


@picker()
async def test_a_scene_that_changes_or_lacks_an_obstacle_ends_a_pick(graph, server, monkeypatch):
    await server.ok("apply_collision_object", **BLOCK)
    sound = Builtin.scene

    def changing(**changes):
        async def scene(backend) -> Scene:
            return replace(await sound(backend), **changes)

        monkeypatch.setattr(Builtin, "scene", scene)

    answer = await during(
        graph, server.approved("pick", object_id="block"), partial(changing, revision="new")
    )
    assert answer["stop_reason"] == "scene_changed"
    changing(lacking=("table",))
    await server.fails("SAFETY_REJECTED", "lacks the configured", "pick", object_id="block")
    assert not commands(graph, FOLLOW)


@pytest.mark.parametrize(
    ("after", "reason"),
    [((0.25, -0.08, 0.17), "completed"), ((0.3, 0, 0), "misplaced"), (None, "unverified")],
)
@picker(with_a_detector, mode="real")
async def test_the_camera_judges_a_place_in_a_mission(graph, server, view, after, reason):
    steps = [
        {"tool": "pick", "arguments": {"label": "block"}},
        {"tool": "place", "arguments": {"on": "tray"}},
    ]
    await server.fails("ROBOT_NOT_READY", "steps[0]", "run_mission", steps=steps[::-1])
    assert (await server.call("run_mission", {"steps": steps}))["summary"].count("Not fixed in advance") == 2
    changing = partial(view.update, block=after) if after else partial(view.pop, "block")
    answer, _ = await asyncio.gather(
        server.approved("run_mission", steps=steps), once_sent(graph, FOLLOW, 8, changing)
    )
    assert (answer["success"], answer["steps"][1]["result"]["stop_reason"]) == (reason == "completed", reason)
    assert await scene_of(server) == ({}, None)


@picker()
async def test_a_mission_that_picks_and_places_by_the_scene_needs_no_camera(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    steps = [
        {"tool": "pick", "arguments": {"object_id": "block"}},
        {"tool": "place", "arguments": {"position": BESIDE}},
    ]
    await server.ok("run_mission", steps=steps)
    placed = (await scene_of(server))[0]["block"]
    assert (placed["x"], placed["y"]) == pytest.approx((BESIDE["x"], BESIDE["y"]), abs=0.005)


@picker()
async def test_a_plan_does_not_outlive_a_pick_before_it(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": 0.2})
    steps = [
        {"tool": "pick", "arguments": {"object_id": "block"}},
        {"tool": "set_gripper", "arguments": {"state": "closed"}},
        {"tool": "execute_motion_plan", "arguments": {"plan_id": plan["plan_id"]}},
    ]
    await server.fails("SAFETY_REJECTED", "changes the scene", "run_mission", steps=steps)
    assert not commands(graph)


def with_a_table(site):
    still = {"translation": {"x": 0.25, "y": 0.0, "z": 0.17}, "rotation": {"x": 0, "y": 0, "z": 0, "w": 1}}
    edge = {"child_frame_id": "table", "transform": still}
    site.graph.stream(
        "/tf",
        "/tf",
        "tf2_msgs/msg/TFMessage",
        lambda: {"transforms": [edge | {"header": site.graph.header("base_link")}]},
    )


@pytest.mark.parametrize("position", [BESIDE, {"x": 0, "y": -0.08, "z": 0, "frame_id": "table"}])
@picker(with_a_table)
async def test_an_object_is_put_down_at_a_position_in_any_frame(graph, server, position):
    await server.ok("apply_collision_object", **BLOCK)
    await server.ok("pick", object_id="block")
    await server.ok("place", position=position)
    assert (await scene_of(server))[0]["block"] == pytest.approx({**BESIDE, "z": 0.194}, abs=0.002)


@picker()
async def test_an_attached_object_moves_with_the_tool_and_is_kept_clear(graph, server):
    pole = BLOCK | {"dimensions": [0.02, 0.02, 0.2], "pose": {"position": {"x": 0.162, "y": 0, "z": 0.43}}}
    lamp = BLOCK | {"object_id": "lamp", "pose": {"position": {"x": 0.012, "y": 0.15, "z": 0.5}}}
    for thing in (pole, lamp):
        await server.ok("apply_collision_object", **thing)
    await server.fails("NOT_FOUND", "no attached object", "attach_object", object_id="block", detach=True)
    await server.ok("attach_object", object_id="block")
    await server.fails("NO_SOLUTION", "block hits lamp", "plan_to_joint_goal", positions={"joint1": 1.57})
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": -1.5708})
    await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    await server.ok("attach_object", object_id="block", detach=True)
    assert (await scene_of(server))[0]["block"] == pytest.approx(
        {"x": 0.012, "y": -0.15, "z": 0.43}, abs=0.001
    )


@scenario(partial(Arm, has_moveit=False))
async def test_an_arm_with_no_gripper_can_attach_but_not_pick(graph, server):
    await server.ok("apply_collision_object", **BLOCK)
    await server.fails("CAPABILITY_UNAVAILABLE", "not find exactly one gripper", "pick", object_id="block")
    await server.ok("attach_object", object_id="block")
    assert (await scene_of(server))[1] == ("block",)


@scenario(partial(Arm, has_moveit=True))
async def test_another_nodes_change_of_the_scene_stops_the_arm(graph, server):
    box = {
        "id": "person",
        "header": {"frame_id": "base_link"},
        "primitives": [{"type": 2, "dimensions": [0.1]}],
        "primitive_poses": [{}],
    }
    plan = await server.ok("plan_to_joint_goal", positions={"arm1": 1.4}, planning_group="arm")
    moving = server.approved("execute_motion_plan", plan_id=plan["plan_id"])
    answer = await during(
        graph,
        moving,
        graph.services["/apply_planning_scene"][2],
        {"scene": {"world": {"collision_objects": [box]}}},
    )
    assert (answer["stop_reason"], answer["stopped"]) == ("scene_changed", True)
    assert graph.parts[0].joints[0].position < 0.2


def with_an_endless_joint(site):
    Arm(site, has_moveit=False).joints[0].type = "continuous"
    site.joints["arm1"].position = 6.25


@scenario(with_an_endless_joint)
async def test_a_continuous_joint_takes_the_short_way_round(graph, server):
    plan = await server.ok("plan_to_joint_goal", positions={"arm1": -6.25}, planning_group="arm")
    await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
    turned = [point["positions"][0] for point in commands(graph)[0]["trajectory"]["points"]]
    assert (min(turned), max(turned)) == pytest.approx((6.25, 6.316), abs=0.001)


@scenario(partial(Arm, has_moveit=False))
async def test_a_plan_of_another_process_gets_a_remedy_that_works(graph, server):
    answer = await server.fails("NOT_FOUND", "no plan", "execute_motion_plan", plan_id="plan-1")
    assert "one running server" in answer["remediation"]
