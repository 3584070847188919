"""Planning with no robot, from files."""

import json
import math

import pytest

from reins_mcp.sim.arm import SRDF, URDF
from tests.support.client import reins
from tests.support.shared import shared

pytestmark = pytest.mark.xdist_group("arm-planning")

TABLE = {"type": "box", "dimensions": [0.6, 1.2, 0.05], "position": [0.7, 0, 0.1]}
READY = {f"panda_joint{n}": at for n, at in enumerate([0, -0.785, 0, -2.356, 0, 1.571, 0.785], 1)}
POST = {
    "object_id": "post",
    "primitive_type": "cylinder",
    "dimensions": [0.6, 0.04],
    "pose": {"position": {"x": 0.25, "y": 0.25, "z": 0.45}},
}


@pytest.fixture(scope="module")
async def shared_server(tmp_path_factory):
    arm = {
        "urdf": str(shared("corpus/planning/panda_spherized.urdf")),
        "srdf": str(shared("corpus/planning/panda.srdf")),
        "obstacles": {"table": TABLE},
        "joint_limits": {"panda_joint1": {"lower": -1, "velocity": 1}},
        "max_plans": 3,
        "max_objects": 1,
        "max_waypoints": 2,
    }
    async with reins(None, tmp_path_factory.mktemp("server"), arm=arm) as server:
        yield server


@pytest.fixture
async def server(shared_server):
    await shared_server.call("remove_collision_object", object_id="post")
    return shared_server


def swing(server, **more):
    return server.call("plan_to_joint_goal", **{"start": READY, "positions": {"panda_joint1": 1.6}, **more})


async def test_forward_and_inverse_kinematics_agree(server):
    pose = (await server.ok("compute_forward_kinematics", positions=READY))["pose"]
    assert pose["position"] == pytest.approx({"x": 0.307, "y": 0, "z": 0.590}, abs=1e-3)
    found = await server.ok("compute_inverse_kinematics", pose=pose)
    again = (await server.ok("compute_forward_kinematics", positions=found["positions"]))["pose"]
    assert again["position"] == pytest.approx(pose["position"], abs=1e-5)
    assert (await server.ok("check_robot_state_validity", positions=found["positions"]))["valid"]


async def test_validity_names_the_limit_and_what_touches_what(server):
    result = await server.ok(
        "check_robot_state_validity", positions=READY | {"panda_joint2": 0.6, "panda_joint4": -2.2}
    )
    assert (result["valid"], {contact["second"] for contact in result["contacts"]}) == (False, {"table"})
    result = await server.ok("check_robot_state_validity", positions=READY | {"panda_joint1": -1.2})
    assert result["findings"] == ["panda_joint1 at -1.2 rad is past its lower limit of -1"]


async def test_a_plan_goes_round_an_obstacle_and_has_points_and_a_picture(server):
    straight = await swing(server)
    assert straight["duration_sec"] == pytest.approx(1.6 / 0.1 + 0.1 / 0.4, rel=0.02)
    await server.ok("apply_collision_object", **POST)
    stale = await server.ok("validate_motion_plan", plan_id=straight["plan_id"])
    assert not stale["valid"]
    assert "hits post" in stale["findings"][-1]
    plan = await swing(server)
    assert (await server.ok("validate_motion_plan", plan_id=plan["plan_id"]))["valid"]
    reply = await server.client.call_tool(
        "get_motion_plan", {"plan_id": plan["plan_id"], "include_points": True, "plot": True}
    )
    blocks = {block.type: block for block in reply.content}
    shown = json.loads(blocks["text"].text)
    assert (blocks["image"].mime_type, "truncated" in shown) == ("image/png", False)
    assert shown["points"][0] == {"time_sec": 0, "positions": list(READY.values())}
    assert shown["points"][-1]["positions"] == list((READY | {"panda_joint1": 1.6}).values())


@pytest.mark.parametrize(
    ("frame", "relative", "change"),
    [(None, True, (0, 0, 0.05)), ("panda_link8", True, (0, 0, -0.05)), ("panda_link8", False, (0, 0, -0.05))],
)
async def test_a_move_relative_to_the_tool_keeps_its_orientation(server, frame, relative, change):
    before = (await server.ok("compute_forward_kinematics", positions=READY))["pose"]
    pose = {"position": {"x": 0, "y": 0, "z": 0.05}, "frame_id": frame}
    for tool, goal in (
        ("plan_to_pose_goal", {"pose": pose}),
        ("compute_cartesian_path", {"waypoints": [pose]}),
    ):
        after = (await server.ok(tool, **goal, relative=relative, start=READY))["pose"]
        assert [after["position"][a] - before["position"][a] for a in "xyz"] == pytest.approx(
            change, abs=1e-3
        )
        assert abs(math.fsum(after["orientation"][a] * before["orientation"][a] for a in "xyzw")) > 0.9999


async def test_policy_bounds_what_may_be_asked(server):
    here = {"position": {"x": 0, "y": 0, "z": 0}}
    await server.ok("apply_collision_object", **POST)
    refusals = [
        await swing(server, velocity_scaling=0.6),
        await swing(server, acceleration_scaling=1),
        await swing(server, planning_time_sec=11),
        await server.call("compute_cartesian_path", waypoints=[here] * 3),
        await server.call("apply_collision_object", **POST | {"object_id": "another"}),
        await server.call("remove_collision_object", object_id="table"),
        await server.call("apply_collision_object", **POST | {"object_id": "table"}, replace=True),
    ]
    assert [refusal["rule"].removeprefix("arm.") for refusal in refusals] == [
        *("max_velocity_scaling", "max_acceleration_scaling", "max_planning_time_sec"),
        *("max_waypoints", "max_objects", "obstacles", "obstacles"),
    ]


async def test_only_the_latest_plans_are_kept_and_none_is_executed(server):
    first, _, third, last = [(await swing(server))["plan_id"] for _ in range(4)]
    await server.fails("NOT_FOUND", "get_motion_plan", plan_id=first)
    await server.ok("discard_motion_plan", plan_id=third)
    await server.fails("NOT_FOUND", "validate_motion_plan", plan_id=third)
    await server.fails("CAPABILITY_UNAVAILABLE", "execute_motion_plan", plan_id=last)


@pytest.mark.parametrize(
    ("code", "tool", "arguments", "words"),
    [
        ("INVALID_ARGUMENT", "plan_to_joint_goal", {}, "either"),
        ("NOT_FOUND", "plan_to_joint_goal", {"positions": {"Panda_Joint1": 0}}, "Did you mean panda_joint1"),
        ("NOT_FOUND", "plan_to_joint_goal", {"named_state": "reddy"}, "Did you mean ready"),
        (
            "NO_SOLUTION",
            "plan_to_pose_goal",
            {"pose": {"position": {"x": 300, "y": 0, "z": 400}}, "start": READY},
            "reach",
        ),
        ("TF_UNAVAILABLE", "plan_to_pose_goal", {"pose": {**POST["pose"], "frame_id": "map"}}, "not a link"),
        (
            "INVALID_ARGUMENT",
            "compute_inverse_kinematics",
            {"pose": {**POST["pose"], "orientation": dict.fromkeys("xyzw", 0)}},
            "quaternion",
        ),
        ("INVALID_ARGUMENT", "apply_collision_object", POST | {"dimensions": [0.1]}, "[height, radius]"),
        ("NOT_FOUND", "get_planning_scene", {"object_id": "tabel"}, "Did you mean table"),
    ],
)
async def test_bad_input_is_explained(server, code, tool, arguments, words):
    assert words in (await server.fails(code, tool, **arguments))["error"]


async def test_every_resource_template_and_prompt_answers(server):
    plan_id = (await swing(server))["plan_id"]
    listed = [str(each.uri) for each in (await server.client.list_resources()).resources]
    own = {
        uri.removeprefix("manipulator://"): await server.resource(uri)
        for uri in listed
        if uri.startswith("manip")
    }
    assert [name for name, content in own.items() if not content["success"]] == ["state/current"]
    assert len(own) == 7
    assert own["safety"]["protected_objects"] == own["scene"]["objects"] == ["table"]
    assert (await server.resource("manipulator://groups/panda_arm"))["tip_link"] == "panda_link8"
    assert (await server.resource("manipulator://scene/objects/table"))["dimensions"] == TABLE["dimensions"]
    assert (await server.resource(f"manipulator://plans/{plan_id}"))["status"] == "ready"
    assert (await server.resource("manipulator://executions/none"))["error_code"] == "NOT_FOUND"
    assert (await server.resource("robot://description"))["name"] == "panda"
    tools = {tool.name for tool in (await server.client.list_tools()).tools}
    prompts = {each.name: each for each in (await server.client.list_prompts()).prompts}
    for name in (
        *(
            "inspect_manipulator",
            "diagnose_kinematics_failure",
            "diagnose_planning_failure",
            "review_motion_plan",
        ),
        *("review_planning_scene_change", "safe_manipulation_workflow", "diagnose_execution_failure"),
    ):
        given = {argument.name: "given-text" for argument in prompts[name].arguments}
        text = (await server.client.get_prompt(name, given)).messages[0].content.text
        assert "given-text" in text
        assert any(tool in text for tool in tools - {"stop"})


async def test_a_missing_mesh_refuses_a_plan_but_not_kinematics(tmp_path):
    (tmp_path / "arm.srdf").write_text(SRDF)
    mesh = '<mesh filename="package://absent/link4.stl"/>'
    (tmp_path / "arm.urdf").write_text(URDF.replace('<box size="0.136 0.034 0.024"/>', mesh))
    async with reins(None, tmp_path, arm={"urdf": "arm.urdf", "srdf": "arm.srdf"}) as server:
        await server.ok("compute_forward_kinematics", positions={"joint1": 1})
        refusal = await server.fails("CAPABILITY_UNAVAILABLE", "plan_to_joint_goal", named_state="home")
        assert refusal["links"] == ["link4"]
