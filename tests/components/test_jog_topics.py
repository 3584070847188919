"""An arm's jog topic is no base: it has the arm's approvals and the arm's monitors."""

import pytest

from tests.support.arms import ENABLED, outcome
from tests.support.operator_console import console
from tests.support.processes import killed
from tests.support.stand_ins import (
    KINOVA_TWIST,
    SERVO_TWIST,
    arm,
    confirmed,
    jog,
    model,
    non_zero,
    patient_reins,
    stand_in,
    truth,
    until_joints_rest,
    until_true,
    until_zeroed,
)

TURN = {"direction": "rotate_left", "angle_deg": 5}


@pytest.mark.parametrize(("host", "topic"), [("ros1", SERVO_TWIST), ("ros2", KINOVA_TWIST)])
async def test_move_does_not_take_the_only_twist_topic_of_an_arm_for_a_base(host, topic, tmp_path):
    tracker = model("Vehicle", node="/tracking_camera", odometry="/odom")
    async with (
        stand_in(host, tmp_path, joints=arm([topic]), tracker=tracker) as rig,
        patient_reins(rig, tmp_path, arm={"execution_enabled": False}) as server,
    ):
        result = await server.call("move", direction="rotate_left", duration_sec=0.5)
        assert non_zero(rig, topic) == []
        assert result["error_code"] == "CAPABILITY_UNAVAILABLE"
        assert "base" not in (await server.ok("get_capabilities"))["capabilities"]


async def test_a_grant_for_base_moves_does_not_cover_a_jog_and_one_for_arm_moves_does(tmp_path):
    turning = jog(SERVO_TWIST, angular={"z": 0.1}) | {"duration_sec": 0.3}
    async with (
        stand_in("sim-ros2", tmp_path, base=model("Base"), joints=arm([SERVO_TWIST])) as rig,
        patient_reins(rig, tmp_path, mode="real", arm=ENABLED) as server,
        console(server) as ask,
    ):
        asked = await server.call("move", **TURN)
        await ask("approve", token=asked["confirm_token"], grant_sec=600)
        asked = await server.call("publish_message", **turning)
        assert non_zero(rig, SERVO_TWIST) == []
        await ask("approve", token=asked["confirm_token"], grant_sec=600)
        assert set((await server.ok("get_capabilities"))["grants_sec"]) == {"base moves", "arm moves"}
        await server.ok("publish_message", **turning)
        assert (await until_joints_rest(rig))["wrist"] > 0
        assert non_zero(rig, "/cmd_vel") == []


async def test_a_jog_stops_short_of_an_obstacle_and_when_the_server_is_killed(tmp_path):
    # The tool would reach the post when the shoulder has turned 0.27 rad, and be past it at 0.43 rad.
    post = {"type": "box", "dimensions": [0.06, 0.06, 0.4], "position": [0.705, 0.257, 0]}
    async with (
        stand_in("sim-ros1", tmp_path, joints=arm([SERVO_TWIST])) as rig,
        patient_reins(rig, tmp_path, arm=ENABLED | {"obstacles": {"post": post}}) as server,
    ):
        result = await confirmed(server, "publish_message", **jog(SERVO_TWIST, {"y": 0.06}), duration_sec=10)
        assert 0 < (await until_joints_rest(rig))["shoulder"] < 0.43
        assert (result["error_code"], "post" in result["error"]) == ("SAFETY_STOP", True), result

        await server.ok("publish_message", **jog(SERVO_TWIST, {"y": -0.05}), duration_sec=10, wait_sec=0)
        await until_true(rig, "joints", lambda state: state["speeds"]["shoulder"] < 0, "the arm to back away")
        async with killed(server):
            await until_zeroed(rig, SERVO_TWIST)


async def test_a_jog_needs_fresh_joint_states(tmp_path):
    turning = jog(KINOVA_TWIST, angular={"z": 0.05}) | {"duration_sec": 10}
    async with (
        stand_in("sim-ros2", tmp_path, joints=arm([KINOVA_TWIST])) as rig,
        patient_reins(rig, tmp_path, {"sensor_stale_sec": 3}, arm=ENABLED) as server,
    ):
        started = await confirmed(server, "publish_message", **turning, wait_sec=0)
        await until_true(rig, "joints", lambda state: state["speeds"]["wrist"], "the arm to move")
        await rig.command("freeze", topic="/joint_states", how="silent")
        await until_zeroed(rig, KINOVA_TWIST)
        assert (await truth(rig, "joints"))["positions"]["wrist"] < 0.45, "it ran for the whole ten seconds"
        result = await outcome(server, started)
        assert (result["success"], result["stopped"]) == (False, None)

        await rig.command("clear")
        assert not (await confirmed(server, "publish_message", **turning))["success"]
        assert non_zero(rig, KINOVA_TWIST) == []


async def test_a_kortex_twist_is_refused_even_with_execution_on(tmp_path):
    topic = "/my_gen3/in/cartesian_velocity"
    driver = model("Listener", node="/my_gen3/driver", topics={topic: "kortex_driver/TwistCommand"})
    async with (
        stand_in("sim-ros1", tmp_path, joints=arm([]), driver=driver) as rig,
        patient_reins(rig, tmp_path, arm=ENABLED) as server,
    ):
        signal = {"field": "twist.linear_x", "waveform": "step", "amplitude": 0.05, "duration_sec": 0.2}
        results = [
            await confirmed(server, "publish_message", topic=topic, message={"twist": {"linear_x": 0.05}}),
            await confirmed(server, "inject_signal", topic=topic, **signal),
        ]
        assert non_zero(rig, topic) == []
        assert [result["error_code"] for result in results] == ["SAFETY_REJECTED"] * 2
