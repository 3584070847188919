"""Jog topics and joint controllers, with execution on: limits hold, time is bounded, and a stop follows."""

import itertools

import pytest

from tests.support.arms import ENABLED, outcome
from tests.support.stand_ins import (
    ARM,
    KINOVA_TWIST,
    REAL,
    SERVO_JOINTS,
    SERVO_TWIST,
    WRIST_LIMIT_RAD,
    command,
    confirmed,
    controllers,
    each_host,
    end_commands,
    jog,
    non_zero,
    patient_reins,
    place_joints,
    sent,
    stand_in,
    truth,
    until_joints_rest,
    until_true,
    until_zeroed,
    workcell,
)
from tests.support.waiting import until


@pytest.fixture(scope="module", params=each_host("execution-on", REAL))
async def rig(request, tmp_path_factory):
    async with stand_in(
        request.param, tmp_path_factory.mktemp("robot"), joints=workcell(request.param)
    ) as rig:
        rig.controllers = controllers(rig.ros_version)
        yield rig


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    # A slow elbow makes a ramp last long enough to be seen on a busy machine.
    arm = ENABLED | {"joint_limits": {"elbow": {"velocity": 0.5}}}
    async with patient_reins(rig, tmp_path_factory.mktemp("server"), arm=arm) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await end_commands(shared_server)
    await place_joints(rig, shared_server)
    return shared_server


@pytest.mark.parametrize("topic", [SERVO_TWIST, KINOVA_TWIST])
async def test_a_jog_moves_the_arm_and_ends_with_a_zero_twist(rig, server, topic):
    result = await confirmed(server, "publish_message", **jog(topic, angular={"z": 0.2}), duration_sec=0.4)
    await until_zeroed(rig, topic)
    assert (await until_joints_rest(rig))["wrist"] > 0
    assert max(values[-1] for values in sent(rig, topic)) <= 0.2
    assert (result["success"], result["stopped"]) == (True, True), result


async def test_a_jog_of_one_joint_ends_with_the_arm_at_rest(rig, server):
    message = {"joint_names": ["wrist"], "velocities": [0.2]}
    result = await confirmed(server, "publish_message", topic=SERVO_JOINTS, message=message, duration_sec=0.4)
    assert result["success"], result
    assert (await until_joints_rest(rig))["wrist"] > 0


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        (jog(SERVO_TWIST, {"y": 0.3}), "arm.max_tool_mps"),
        (jog(KINOVA_TWIST, {"x": 0.07, "y": 0.07, "z": 0.07}), "arm.max_tool_mps"),
        (jog(KINOVA_TWIST, angular={"z": -0.8}), "arm.max_tool_rps"),
        (jog(SERVO_TWIST, {"y": 0.01}) | {"duration_sec": 11}, None),
        ({"topic": SERVO_JOINTS, "message": {"joint_names": ["wrist"], "velocities": [9]}}, None),
    ],
    ids=["speed", "length-of-the-vector", "turning-speed", "duration", "joint-speed"],
)
async def test_a_jog_beyond_the_arm_s_limits_is_refused(rig, server, arguments, rule):
    result = await confirmed(server, "publish_message", **arguments)
    assert non_zero(rig, arguments["topic"]) == []
    assert result["error_code"] == "SAFETY_REJECTED"
    assert rule in (None, result["rule"])


async def test_a_jog_is_stopped_at_a_joint_s_limit(rig, server):
    await place_joints(rig, server, wrist=WRIST_LIMIT_RAD - 0.25)
    result = await confirmed(
        server, "publish_message", **jog(SERVO_TWIST, angular={"z": 0.2}), duration_sec=10
    )
    await until_zeroed(rig, SERVO_TWIST)
    # The margin is for a machine that stalls. Unwatched, the joint would pass its limit by 1.75 rad.
    assert (await until_joints_rest(rig))["wrist"] < WRIST_LIMIT_RAD + 0.6
    assert result["error_code"] == "SAFETY_STOP"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("arm_speeds", [0.1, -0.1, 0]),
        ("belt_controller", [1]),
        ("wheel_controller", [1]),
        ("spindle_controller", [0.5]),
    ],
)
async def test_a_velocity_or_an_effort_ends_with_zero(rig, server, name, values):
    described = rig.controllers[name]
    result = await confirmed(server, "publish_message", **command(described, *values), duration_sec=0.3)
    await until_zeroed(rig, described["topic"])
    assert (await until_joints_rest(rig))[described["joints"][0]] > 0
    assert (result["success"], result["stopped"]) == (True, True), result


async def test_a_velocity_without_a_duration_ends_too(rig, server):
    described = rig.controllers["belt_controller"]
    await confirmed(server, "publish_message", **command(described, 1))
    await until_zeroed(rig, described["topic"])
    assert non_zero(rig, described["topic"])


@pytest.mark.parametrize(
    ("name", "values", "seconds"),
    [
        ("belt_controller", [4.7], 0.3),
        ("wheel_controller", [-10], 0.3),
        ("spindle_controller", [3.5], 0.3),
        ("pan_controller", [1.6], None),
        ("arm_angles", [0, 0, 1.1], None),
        ("arm_speeds", [2.5, 0, 0], 0.3),
        ("arm_speeds", [0, 0, 0.5], 4),
        ("belt_controller", [0.1], 11),
    ],
    ids=["speed", "pid", "effort", "position", "one-position", "one-speed", "travel", "duration"],
)
async def test_a_command_beyond_the_urdf_s_limits_or_ten_seconds_is_refused(
    rig, server, name, values, seconds
):
    described = rig.controllers[name]
    result = await confirmed(server, "publish_message", **command(described, *values), duration_sec=seconds)
    assert non_zero(rig, described["topic"]) == []
    assert result["error_code"] == "SAFETY_REJECTED"


async def test_a_command_that_leaves_out_a_joint_is_refused(rig, server):
    described = rig.controllers["arm_angles"]
    result = await confirmed(server, "publish_message", **command(described, *[0.1] * (len(ARM) - 1)))
    assert non_zero(rig, described["topic"]) == []
    assert result["error_code"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("ending", ["stop", "emergency_stop"])
async def test_a_stop_halts_the_wheel_that_a_raw_message_set_turning(rig, server, ending):
    described = rig.controllers["wheel_controller"]
    await confirmed(server, "publish_message", **command(described, 1), duration_sec=10, wait_sec=0)
    await until_true(rig, "joints", lambda state: state["speeds"]["wheel"], "the wheel to turn")
    result = await server.call(ending)
    assert (await truth(rig, "joints"))["speeds"]["wheel"] == 0, result
    assert (result["stopped"], result["at_rest"]["wheel_controller"]) == (True, True), result


async def test_a_position_is_approached_in_steps_and_never_zeroed(rig, server):
    described = rig.controllers["arm_angles"]
    await place_joints(rig, server, elbow=0.5)
    result = await confirmed(server, "publish_message", **command(described, 0, 0.9, 0))
    await until(lambda: sent(rig, described["topic"])[-1:] == [[0, 0.9, 0]], "the goal")
    positions = [0.5, *(elbow for _, elbow, _ in sent(rig, described["topic"]))]
    assert max(abs(after - before) for before, after in itertools.pairwise(positions)) < 0.39
    assert min(positions) == pytest.approx(0.5)
    assert result["success"], result
    assert (await until_joints_rest(rig))["elbow"] == pytest.approx(0.9)


async def test_a_cancelled_position_is_held_on_the_way(rig, server):
    described = rig.controllers["arm_angles"]
    await place_joints(rig, server, shoulder=1, elbow=0.5)
    started = await confirmed(server, "publish_message", **command(described, 1, 2.5, 0), wait_sec=0)
    await until_true(rig, "joints", lambda state: state["positions"]["elbow"] > 0.52, "the arm to move")
    await server.call("cancel_command", command_id=started["command_id"])
    result = await outcome(server, started)
    positions = await until_joints_rest(rig)
    assert (0.5 <= positions["elbow"] < 2.5, positions["shoulder"]) == (True, pytest.approx(1))
    assert (result["state"], result["stopped"]) == ("CANCELLED", True)
