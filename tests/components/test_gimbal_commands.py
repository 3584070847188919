"""A gimbal's limits hold in every mode, and a command fails if its controller cannot act on it."""

import time

import pytest

from tests.support.client import PATIENT, reins
from tests.support.loops import COMMAND, GIMBAL, YAW, is_quiet, messages
from tests.support.sim import sim_robot
from tests.support.stand_ins import confirmed, each_host, end_commands, until_heard
from tests.support.waiting import until

RATE, TRACK, DIRECT, TRAJ = range(4)
TOOLS = ("publish_message", "inject_signal")


@pytest.fixture(scope="module", params=each_host("gimbal", ["sim-ros1"]))
async def rig(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    async with sim_robot(request.param[4:], folder, module="tests.support.sim_faults") as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server"), safety=PATIENT) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await end_commands(shared_server)
    await rig.command("reset")
    now = time.time()
    for axis in ("yaw", "pitch"):
        topic = f"{GIMBAL}/{axis}/pos_state"
        await until_heard(shared_server, topic, lambda state: _seconds(**state["header"]["stamp"]) > now)
    return shared_server


def _seconds(secs, nsecs):
    return secs + nsecs / 1e9


def aim(x, y, z):
    return {"mode": DIRECT, "target_pos": {"point": {"x": x, "y": y, "z": z}}}


def commands(rig):
    return [message for message in messages(rig) if not is_quiet(message)]


@pytest.mark.parametrize(
    "message",
    [
        aim(0.1, 0, 5),
        aim(1, 1, -3),
        aim(1, 0, 0) | {"rate_pitch": -1000},
        {"mode": TRAJ, "rate_yaw": 1000},
        {"mode": TRACK, "rate_yaw": 1000},
    ],
    ids=["direct-up", "direct-down", "direct-rate", "traj-rate", "track-rate"],
)
async def test_a_command_beyond_the_joints_limits_is_refused_in_every_mode(rig, server, message):
    result = await confirmed(server, "publish_message", topic=COMMAND, message=message, duration_sec=0.2)
    assert commands(rig) == []
    assert result["error_code"] == "SAFETY_REJECTED"


async def test_a_signal_cannot_bring_a_rate_along_in_its_other_fields(rig, server):
    signal = {"field": "traj_yaw", "waveform": "step", "amplitude": 0.1, "duration_sec": 0.2}
    result = await confirmed(
        server, "inject_signal", topic=COMMAND, extra_fields={"rate_yaw": 1000}, **signal
    )
    assert commands(rig) == []
    assert result["error_code"] == "SAFETY_REJECTED"


async def test_a_point_within_the_limits_is_aimed_at(rig, server):
    await confirmed(server, "publish_message", topic=COMMAND, message=aim(2, 0, -0.5), duration_sec=0.2)
    await until(lambda: commands(rig) and is_quiet(messages(rig)[-1]), "the command and its stop")
    assert (await rig.command("gimbal"))["pitch"]["setpoint"] == pytest.approx(0.245, abs=0.001)


async def switch_off(rig, controller):
    request = {"stop_controllers": [f"controllers/{controller}"]}
    await rig.command("call", service="/controller_manager/switch_controller", request=request)


async def assert_turn_fails(rig, server, tool):
    arguments = {
        "publish_message": {"message": {"mode": RATE, "rate_yaw": 0.5}},
        "inject_signal": {"field": "rate_yaw", "waveform": "step", "amplitude": 0.5},
    }[tool]
    result = await confirmed(server, tool, topic=COMMAND, duration_sec=0.3, **arguments)
    assert (await rig.command("gimbal"))["yaw"]["speed"] == pytest.approx(0, abs=0.1)
    assert not result["success"], result
    assert not messages(rig) or is_quiet(messages(rig)[-1])


@pytest.mark.parametrize("tool", TOOLS)
async def test_a_command_fails_if_the_controller_is_stopped(rig, server, tool):
    await switch_off(rig, "gimbal_controller")
    await assert_turn_fails(rig, server, tool)


async def test_a_command_fails_if_the_controller_is_listed_as_running_but_has_long_been_silent(rig, server):
    """Without the chassis controller, the gimbal's skips every cycle."""

    async def has_been_silent():
        return (await server.call("echo_topic", topic=f"{YAW}/pos_state", timeout_sec=0.1)).get(
            "data_age_sec", 9
        ) > 2

    await switch_off(rig, "chassis_controller")
    await until(has_been_silent)
    for tool in TOOLS:
        await assert_turn_fails(rig, server, tool)


@pytest.mark.parametrize("tool", TOOLS)
async def test_a_short_command_fails_if_the_controller_fell_silent_just_before_it(rig, server, tool):
    await switch_off(rig, "chassis_controller")
    await assert_turn_fails(rig, server, tool)
