"""The built-in back end on real ROS 1 and ROS 2, with a URDF that has no SRDF."""

from pathlib import Path

import pytest
import trimesh

from reins_mcp.relay import meshes
from reins_mcp.relay.frames import RelayError
from tests.support.arms import BRISK, ENABLED, FOLLOW, outcome
from tests.support.client import reins
from tests.support.processes import killed
from tests.support.rig import Rig
from tests.support.ros import NODES, ros_system
from tests.support.waiting import until


@pytest.mark.parametrize("version", [1, 2])
async def test_a_plan_is_executed_and_every_ending_halts_the_arm(version, tmp_path):
    async def begin():
        start = (await rig.command("state"))["positions"][0]
        plan = await server.ok("plan_to_joint_goal", positions={"shoulder": 2.9}, velocity_scaling=0.04)
        started = await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)

        async def is_under_way():
            return (await rig.command("state"))["positions"][0] > start + 0.02

        await until(is_under_way, "the arm to move")
        return started

    async def endings():
        state = await rig.command("state")
        return not state["moving"] and state["endings"]

    async with ros_system(version, tmp_path) as ros:
        rig = Rig(ros.target, version, False, await ros.start_node(NODES / "arm.py"), tmp_path / "unused")
        await rig.command("state")
        async with reins(rig, tmp_path, arm=ENABLED) as server:
            goal = {"x": 0.5, "y": -0.3, "z": 0}
            plan = await server.ok("plan_to_pose_goal", pose={"position": goal}, **BRISK)
            result = await server.ok("execute_motion_plan", plan_id=plan["plan_id"])
            assert result["pose"]["position"] == pytest.approx(goal, abs=1e-3)
            assert (await rig.command("state"))["positions"] == pytest.approx(
                list(plan["goal"].values()), abs=1e-5
            )

            hidden = await server.call("call_service", service=f"{FOLLOW}/_action/send_goal")
            assert hidden["error_code"] == "NOT_FOUND"

            started = await begin()
            await server.call("cancel_command", command_id=started["command_id"])
            result = await outcome(server, started)
            assert (result["state"], result["status_text"], result["stopped"]) == (
                "CANCELLED",
                "canceled",
                True,
            )

            await begin()
            assert (await server.ok("stop"))["stopped"]

            await begin()
            async with killed(server):
                assert await until(endings, "the arm to stop") == ["succeeded", *["preempted"] * 3]


@pytest.mark.parametrize("version", [1, 2])
async def test_joint_states_that_begin_late_are_found_by_the_next_plan(version, tmp_path):
    """Their topic is listed all along, so Reins' own next survey is 20 s away."""

    async def plan():
        return await server.call("plan_to_joint_goal", positions={"shoulder": 1})

    async def lacks_only_them():
        return "No node publishes joint states" in (await plan())["error"]

    async def is_published():
        return (await server.ok("get_topic_info", topic="/joint_states"))["publishers"]

    async def can_plan():
        return (await plan())["success"]

    async with ros_system(version, tmp_path) as ros:
        node = await ros.start_node(NODES / "late_arm.py")
        rig = Rig(ros.target, version, False, node, tmp_path / "unused")
        await rig.command("state")
        async with reins(rig, tmp_path) as server:
            await until(lacks_only_them, "the arm to be discovered")
            await rig.command("publish")
            await until(is_published, "the joint states")
            await until(can_plan, "a plan", patience_sec=10)


def add_line(path, line):
    with Path(path).open("a") as file:
        file.write(f"{line}\n")


@pytest.mark.parametrize("version", [1, 2])
async def test_a_mesh_that_is_only_on_the_robot_comes_over_the_relay(version, tmp_path):
    package = tmp_path / "robot/install/share/forearm"
    package.mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>forearm</name></package>")
    trimesh.creation.box((0.3, 0.2, 0.04)).export(package / "wide.stl")
    # Only the relay's shell has these paths, as on a robot.
    exports = f"AMENT_PREFIX_PATH=$AMENT_PREFIX_PATH:{package.parents[1]} ROS_PACKAGE_PATH={package.parent}"
    async with ros_system(version, tmp_path) as ros:
        add_line(ros.target["setup"], f"export {exports}")
        node = await ros.start_node(NODES / "arm.py", "package://forearm/wide.stl")
        rig = Rig(ros.target, version, False, node, tmp_path / "unused")
        await rig.command("state")
        async with reins(rig, tmp_path) as server:
            verdicts = []
            for y in (0.105, 0.115):
                ball = {"primitive_type": "sphere", "dimensions": [0.01]}
                pose = {"position": {"x": 0.55, "y": y, "z": 0}}
                await server.ok("apply_collision_object", object_id=f"ball {y}", pose=pose, **ball)
                verdicts.append(
                    (await server.ok("check_robot_state_validity", positions={"elbow": 0}))["valid"]
                )
                await server.ok("remove_collision_object", object_id=f"ball {y}")
    assert verdicts == [False, True]


def test_the_relay_gives_out_nothing_but_meshes(tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "link.stl").symlink_to(tmp_path / "secret.txt")
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(meshes.MAX_BYTES + 1)
    for name, why in (("secret.txt", "no mesh"), ("link.stl", "no mesh"), ("huge.stl", "over the limit")):
        with pytest.raises(RelayError, match=why):
            meshes.read((tmp_path / name).as_uri(), 2)
