import pytest

from tests.support.names import every_tool_of
from tests.support.sim import sim_robot
from tests.support.waiting import until

ARM = {"planning_group": "arm"}
TOOL = {**ARM, "target_link": "end_effector_link"}
BENT = {"joint1": 0.3, "joint2": -0.4, "joint3": 0.3, "joint4": 0.4}


async def test_every_tool(tmp_path):
    async with (
        sim_robot("ros2", tmp_path) as rig,
        every_tool_of("ros2_manipulator_mcp", 22, rig, tmp_path, arm={"execution_enabled": True}) as server,
    ):
        for step in (description, kinematics, scene, planning, nested, execution):
            await step(rig, server)


async def true_joints(rig):
    positions = (await rig.command("state"))["arm"]["positions"]
    return {name: positions[name] for name in BENT}


async def description(rig, server):
    groups = (await server.ok("describe_manipulator"))["groups"]
    assert {group["name"] for group in groups} == {"arm", "gripper"}
    assert (await server.ok("list_planning_groups"))["planning_groups"] == groups
    assert list((await server.ok("get_planning_group", **ARM))["planning_group"]["joints"]) == list(BENT)
    measured = (await server.ok("get_current_robot_state"))["positions"]
    assert {name: measured[name] for name in BENT} == pytest.approx(await true_joints(rig), abs=0.01)
    expected = await server.ok("compute_forward_kinematics", positions=await true_joints(rig), **TOOL)
    pose = (await server.ok("get_end_effector_pose", **TOOL))["pose"]
    assert pose["position"] == pytest.approx(expected["pose"]["position"], abs=0.002)


async def bent_pose(server, positions=BENT):
    return (await server.ok("compute_forward_kinematics", positions=positions, **TOOL))["pose"]


async def kinematics(rig, server):
    pose = await bent_pose(server)
    found = (await server.ok("compute_inverse_kinematics", pose=pose, **TOOL))["positions"]
    assert (await bent_pose(server, found))["position"] == pytest.approx(pose["position"], abs=0.002)


async def scene(rig, server):
    async def is_valid():
        return (await server.ok("check_robot_state_validity", positions=BENT, **ARM))["valid"]

    before = (await server.ok("get_planning_scene"))["scene_revision"]
    ball = {"object_id": "ball", "primitive_type": "sphere", "dimensions": [0.05]}
    assert (await server.ok("apply_collision_object", **ball, pose=await bent_pose(server)))[
        "scene_revision"
    ] != before
    one = (await server.ok("get_collision_object", object_id="ball"))["collision_object"]
    assert ball.items() <= one.items()
    assert (await server.ok("list_collision_objects"))["collision_objects"] == [one]
    assert not await is_valid()
    await server.ok("remove_collision_object", object_id="ball")
    await server.fails("NOT_FOUND", "get_collision_object", object_id="ball")
    assert await is_valid()


async def planning(rig, server):
    pose = await bent_pose(server)
    plan_id = (await server.ok("plan_to_pose_goal", pose=pose, **TOOL))["plan_id"]
    plan = await server.ok("get_motion_plan", plan_id=plan_id, include_points=True)
    end = dict(zip(plan["joint_names"], plan["points"][-1]["positions"], strict=True))
    assert (await bent_pose(server, end))["position"] == pytest.approx(pose["position"], abs=0.002)
    assert (await server.ok("validate_motion_plan", plan_id=plan_id))["valid"]
    await server.ok("discard_motion_plan", plan_id=plan_id)
    assert not (await server.call("execute_motion_plan", plan_id=plan_id))["success"]
    pose["position"]["z"] += 0.02
    assert (await server.ok("compute_cartesian_path", waypoints=[pose], start=BENT, **TOOL))["fraction"] == 1


async def nested(rig, server):
    state = {"joint_names": list(BENT), "positions": list(BENT.values())}
    pose = (await server.ok("compute_forward_kinematics", robot_state=state, **TOOL))["pose"]
    assert pose == await bent_pose(server)
    found = await server.ok("compute_inverse_kinematics", target_pose=pose, seed_state=state, **TOOL)
    assert found["positions"] == pytest.approx(BENT, abs=0.01)
    scaled = {"max_velocity_scaling_factor": 0.2, "max_acceleration_scaling_factor": 0.3}
    plan = await server.ok("plan_to_joint_goal", goal=state | ARM, planning_attempts=1, **scaled)
    assert (plan["goal"], plan["velocity_scaling"], plan["acceleration_scaling"]) == (BENT, 0.2, 0.3)
    plan = await server.ok("plan_to_pose_goal", goal={"pose": pose, **TOOL}, allowed_planning_time_seconds=2)
    assert plan["pose"]["position"] == pytest.approx(pose["position"], abs=0.002)
    line = await server.ok(
        "compute_cartesian_path", waypoints=[pose], max_step=0.01, start_state=state, **TOOL
    )
    assert line["start"] == BENT
    ball = {"object_id": "ball", "primitive_type": "sphere", "dimensions": [0.05], "pose": pose}
    await server.ok("apply_collision_object", collision_object=ball)
    assert not (await server.ok("check_robot_state_validity", robot_state=state, **ARM))["valid"]
    await server.ok("remove_collision_object", object_id="ball")
    short = await server.fails(
        "INVALID_ARGUMENT", "plan_to_joint_goal", goal=state | ARM | {"positions": [0]}
    )
    assert "one position for each" in short["error"]


async def execution(rig, server):
    plan = await server.ok("plan_to_joint_goal", positions=BENT, velocity_scaling=0.5, **ARM)
    execution_id = (await server.ok("execute_motion_plan", plan_id=plan["plan_id"]))["execution_id"]
    status = await server.ok("get_execution_status", execution_id=execution_id)
    assert (status["execution_id"], status["state"]) == (execution_id, "SUCCEEDED")
    assert (await server.resource(f"manipulator://executions/{execution_id}"))["state"] == "SUCCEEDED"
    assert await true_joints(rig) == pytest.approx(BENT, abs=0.02)

    plan = await server.ok(
        "plan_to_joint_goal", positions={**BENT, "joint1": -1.5}, velocity_scaling=0.03, **ARM
    )
    running = await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)

    async def is_under_way():
        return (await true_joints(rig))["joint1"] < 0.28

    await until(is_under_way)
    assert (await server.ok("cancel_execution", execution_id=running["execution_id"]))["state"] == "CANCELLED"
    assert (await true_joints(rig))["joint1"] > -1
