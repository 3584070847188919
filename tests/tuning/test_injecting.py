import asyncio
import math

import pytest

from reins_mcp.messages.stamps import to_seconds
from tests.signals.logs import codes
from tests.support.client import reins
from tests.support.loops import COMMAND, GIMBAL, YAW, is_quiet, messages
from tests.support.processes import killed
from tests.support.robots import motions
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("tuning-injecting")

SINE = {"field": "rate_yaw", "waveform": "sine", "amplitude": 0.5, "frequency": 2, "duration_sec": 1}
STEP = {"field": "traj_yaw", "waveform": "step", "amplitude": 0.1, "duration_sec": 1.5}
CAPTURE = {"capture_topic": f"{YAW}/pos_state", "inject_topic": COMMAND}


async def test_samples_follow_the_clock_and_end_with_zero_rates(rig, server):
    result = await server.ok("inject_signal", topic=COMMAND, **SINE, extra_fields={"bullet_speed": 15})
    sent = [message for message in messages(rig) if message["bullet_speed"] == 15]
    began = min(to_seconds(message["stamp"]) for message in sent)
    for message in sent:
        time = to_seconds(message["stamp"]) - began
        assert time < 1
        assert message["rate_yaw"] == pytest.approx(0.5 * math.sin(math.tau * 2 * time), abs=0.02)
    assert 10 < result["messages_sent"] <= 50
    assert is_quiet(messages(rig)[-1])
    assert to_seconds(messages(rig)[-1]["stamp"]) >= began + 0.99
    assert result["stopped"] is True


async def test_a_stamp_that_is_given_is_kept(rig, server):
    await server.ok(
        "inject_signal", topic=COMMAND, **SINE | {"duration_sec": 0.2}, extra_fields={"stamp.secs": 7}
    )
    assert {message["stamp"]["secs"] for message in messages(rig) if message["rate_yaw"]} == {7}


async def test_an_angle_leaves_the_other_axis_where_it_is_and_is_held_afterwards(rig, server):
    await server.ok("inject_signal", topic=COMMAND, **STEP | {"field": "traj_pitch", "duration_sec": 0.2})
    await server.ok("inject_signal", topic=COMMAND, **STEP | {"amplitude": -0.2, "duration_sec": 0.2})
    truth = await rig.command("gimbal")
    assert (truth["yaw"]["setpoint"], truth["pitch"]["setpoint"]) == pytest.approx((-0.2, 0.1))
    assert is_quiet(messages(rig)[-1])


async def test_a_dry_run_shows_the_signal_and_sends_nothing(rig, server):
    result = await server.ok("inject_signal", topic=COMMAND, **SINE | {"waveform": "square"}, dry_run=True)
    assert (result["range"], result["message_count"]) == ([-0.5, 0.5], 50)
    assert {value for _, value in result["samples"]} == {-0.5, 0.5}
    assert is_quiet(result["quiet_message"])
    fast = SINE | {"field": "linear.x", "amplitude": 0.6}
    await server.fails("SAFETY_REJECTED", "inject_signal", topic="/cmd_vel", **fast, dry_run=True)
    assert not rig.received()


@pytest.mark.parametrize(
    ("code", "words", "changes"),
    [
        ("SAFETY_REJECTED", "pitch_joint", {"field": "traj_pitch", "amplitude": 0.3, "offset": -0.3}),
        (
            "SAFETY_REJECTED",
            "would take pitch_joint",
            {"field": "rate_pitch", "frequency": 0.2, "duration_sec": 3},
        ),
        ("SAFETY_REJECTED", "would take pitch_joint", {"extra_fields": {"rate_pitch": -0.9}}),
        ("SAFETY_REJECTED", "30 rad/s", {"amplitude": 31}),
        ("PENDING_CONFIRMATION", "approval", {"amplitude": 1.5}),
        ("INVALID_ARGUMENT", "unless mode is 3", {"field": "traj_yaw", "extra_fields": {"mode": 0}}),
        ("INVALID_ARGUMENT", "rate_yaw", {"field": "rate_yw"}),
        ("INVALID_ARGUMENT", "cannot be published", {"frequency": 40}),
    ],
)
async def test_what_breaks_a_limit_anywhere_sends_nothing(rig, server, code, words, changes):
    result = await server.fails(code, "inject_signal", topic=COMMAND, **SINE | changes, force=True)
    assert words in result["error"]
    assert not rig.received()


async def test_a_raw_gimbal_command_meets_the_same_rules(rig, server):
    await server.fails(
        "SAFETY_REJECTED", "publish_message", topic=COMMAND, message={"mode": 3, "traj_pitch": 0.58}
    )
    await server.fails("PENDING_CONFIRMATION", "publish_message", topic=COMMAND, message={"rate_yaw": 2})
    assert not rig.received()
    result = await server.ok("publish_message", topic=COMMAND, message={"rate_yaw": 0.5}, duration_sec=0.4)
    truth = (await rig.command("gimbal"))["yaw"]
    assert (result["stopped"], truth["rate"]) == (True, 0)
    assert truth["setpoint"] > 0.1


async def test_another_publisher_is_named_and_stop_halts_its_rate(rig, server):
    await rig.command("gimbal_rival", rate_yaw=0.5)
    busy = await server.fails("BUSY", "inject_signal", topic=COMMAND, **SINE)
    assert busy["publishers"] == ["/rm_manual"]
    assert (await rig.command("gimbal"))["yaw"]["rate"] == 0.5
    assert (await server.ok("stop"))["at_rest"]["gimbal"] is True
    assert (await rig.command("gimbal"))["yaw"]["rate"] == 0
    await server.ok("inject_signal", topic=COMMAND, **SINE | {"duration_sec": 0.2}, force=True)


async def test_a_killed_server_leaves_no_rate_in_force(rig, server, tmp_path):
    async def rate():
        return (await rig.command("gimbal"))["yaw"]["rate"]

    async with reins(rig, tmp_path) as doomed:
        await doomed.ok(
            "inject_signal", topic=COMMAND, **SINE | {"waveform": "step", "duration_sec": 60}, wait_sec=0
        )
        await until(rate)
        async with killed(doomed):
            await until(lambda: is_quiet(messages(rig)[-1]), "zero rates")
    assert not await rate()


@pytest.fixture
async def base_in_lockstep(tmp_path):
    async with (
        sim_robot("ros1", tmp_path, "--sim-time", module="tests.support.lockstep") as rig,
        reins(rig, tmp_path) as server,
    ):
        # A first motion loads code. Until the backlog from that is read, Reins' view of the clock is late.
        await server.ok("move", direction="rotate_left", angle_deg=3)
        await rig.command("reset")
        yield rig, server


async def test_a_base_is_excited_within_its_limits_and_its_model_found(base_in_lockstep):
    rig, server = base_in_lockstep
    signal = {
        "field": "angular.z",
        "waveform": "square",
        "amplitude": 0.3,
        "frequency": 0.5,
        "duration_sec": 3,
    }
    result = await server.ok("capture_inject_sync", capture_topic="/odom", inject_topic="/cmd_vel", **signal)
    turning = [wz for *_, wz in rig.velocities()]
    assert (min(turning), max(turning), turning[-1]) == pytest.approx((-0.3, 0.3, 0))
    assert abs(motions(rig)[0][3]) <= 0.1, "it ramps"
    assert any("acceleration limit" in warning for warning in result["warnings"])
    fields = {"input_field": "/cmd_vel.angular.z", "output_field": "/odom.twist.twist.angular.z"}
    fitted = await server.call("propose_pid_gains", bag_path=result["capture_id"], **fields)
    assert fitted["model"]["gain"] == pytest.approx(1, abs=0.15)


async def test_a_capture_is_analysed_by_its_id_and_a_repeated_step_is_void(server):
    first = await server.ok("capture_inject_sync", **CAPTURE, **STEP)
    assert all(first["samples"].values())
    assert first["stats"]["set_point"]["max"] == pytest.approx(0.1)
    verdict = await server.ok("analyze_gimbal_pid", bag_path=first["capture_id"], axis="yaw")
    assert verdict["step_info"]["overshoot_pct"] > 15
    diagnosis = await server.ok("diagnose_gimbal_tuning", bag_path=first["capture_id"], axis="yaw")
    assert diagnosis["saturation"]["effort_limit"] == 1.2
    assert any("clamp is 0" in advice for advice in diagnosis["recommendations"])

    await server.ok("set_dynamic_param", node=f"{YAW}/pid", params={"p": 0.5})
    again = await server.ok("capture_inject_sync", **CAPTURE, **STEP | {"duration_sec": 0.5})
    again = await server.ok("capture_inject_sync", **CAPTURE, **STEP | {"duration_sec": 0.5})
    void = await server.ok("diagnose_gimbal_tuning", bag_path=again["capture_id"], axis="yaw")
    assert void["step_info"]["initial_position_at_final_value"]
    assert "initial_position_at_final_value" in codes(void)
    assert "traj_yaw=0" in void["recommendations"][0]
    await server.fails("NOT_FOUND", "inspect_bag", bag_path="capture-00000000")


async def test_a_capture_that_falls_short_fails_with_what_it_has(rig, server):
    full = await server.fails("ROBOT_ERROR", "capture_inject_sync", **CAPTURE, **SINE, max_messages=20)
    assert (await server.ok("inspect_bag", bag_path=full["capture_id"]))["topics"][0]["count"] == 20

    await rig.command("reset")
    longer = SINE | {"duration_sec": 2.5}
    capturing = asyncio.create_task(server.call("capture_inject_sync", **CAPTURE, **longer))
    await until(lambda: len(messages(rig)) > 10)
    await rig.command("freeze", topic=f"{YAW}/pos_state", how="silent")
    partial = await capturing
    assert (partial["error_code"], partial["samples"]["after"]) == ("SENSOR_STALE", 0)
    assert partial["samples"]["during"]

    sent = len(messages(rig))
    await server.fails("SENSOR_STALE", "capture_inject_sync", **CAPTURE, **SINE)
    await server.fails(
        "INVALID_ARGUMENT",
        "capture_inject_sync",
        **CAPTURE | {"capture_topic": f"{GIMBAL}/pitch/state"},
        **SINE,
        fields=["errr"],
    )
    # The stop is sent again while nothing shows that it has worked.
    assert all(map(is_quiet, messages(rig)[sent:]))
