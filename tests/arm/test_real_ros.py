"""The built-in back end on real ROS 1 and ROS 2, with a URDF that has no SRDF."""

import pytest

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
