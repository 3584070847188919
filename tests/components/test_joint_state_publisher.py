"""joint_state_publisher goes on stamping the last positions, so its sources say whether an arm is alive."""

import contextlib

from tests.support.arms import ENABLED, FOLLOW, outcome
from tests.support.stand_ins import ARM, arm, model, order, patient_reins, stand_in, truth, until_true
from tests.support.waiting import until

DRIVER = "/franka_state_controller/joint_states"


@contextlib.asynccontextmanager
async def merged(host, folder, states, sources, stale_sec=5):
    publisher = model("JointStatePublisher", joints=ARM, sources=sources)
    async with (
        stand_in(host, folder, joints=arm([], states=states), publisher=publisher) as rig,
        patient_reins(rig, folder, {"sensor_stale_sec": stale_sec}, arm=ENABLED) as server,
    ):
        yield rig, server


async def test_an_arm_whose_driver_is_silent_is_neither_moved_nor_called_at_rest(tmp_path):
    async def is_stale():
        state = await server.call("get_arm_state")
        return not state["success"] or state["stale"]

    async with merged("sim-ros2", tmp_path, DRIVER, [DRIVER], stale_sec=3) as (rig, server):
        plan = await server.ok("plan_to_joint_goal", positions={"shoulder": 0.1}, velocity_scaling=0.5)
        await rig.command("freeze", topic=DRIVER, how="silent")
        await order(rig, "joints", "command", joint="shoulder", quantity="velocity", value=0.05)
        result = await server.call("stop")
        assert ((await truth(rig, "joints"))["speeds"]["shoulder"], result["stopped"]) == (0.05, None)
        await until(is_stale, "the arm's state to be stale")
        result = await server.call("execute_motion_plan", plan_id=plan["plan_id"])
        assert (rig.received(FOLLOW), result["success"]) == ([], False)


async def test_an_execution_is_cancelled_when_the_driver_falls_silent(tmp_path):
    async with merged("sim-ros1", tmp_path, DRIVER, [DRIVER], stale_sec=3) as (rig, server):
        assert (await server.ok("stop"))["stopped"] is True
        plan = await server.ok("plan_to_joint_goal", positions={"shoulder": 0.5}, velocity_scaling=0.02)
        started = await server.ok("execute_motion_plan", plan_id=plan["plan_id"], wait_sec=0)
        await until_true(rig, "joints", lambda state: state["speeds"]["shoulder"], "the arm to move")
        await rig.command("freeze", topic=DRIVER, how="silent")
        result = await outcome(server, started)
        assert (await truth(rig, "joints"))["positions"]["shoulder"] < 0.45
        assert (result["success"], result["stopped"]) == (False, None)


async def test_without_sources_nothing_measures_the_arm(tmp_path):
    async with merged("sim-ros2", tmp_path, "/hardware/raw", []) as (rig, server):
        await order(rig, "joints", "command", joint="shoulder", quantity="velocity", value=0.05)
        result = await server.ok("stop")
        assert ((await truth(rig, "joints"))["speeds"]["shoulder"], result["stopped"]) == (0.05, None)
        assert result["warnings"]


async def test_moveit_s_fake_controller_is_trusted_although_it_publishes_only_while_it_moves(tmp_path):
    fake = "/move_group/fake_controller_joint_states"
    async with merged("sim-ros1", tmp_path, fake, [fake]) as (rig, server):
        await rig.command("freeze", topic=fake, how="silent")
        assert (await server.ok("stop"))["stopped"] is True
        await server.ok("plan_to_joint_goal", positions={"shoulder": 0.1})
