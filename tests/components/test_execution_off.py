"""With `arm.execution_enabled: false` no tool moves an arm or a joint, and `stop` still halts them."""

import pytest

from tests.support.stand_ins import (
    ARM,
    KINOVA_TWIST,
    SERVO_JOINTS,
    SERVO_TWIST,
    command,
    components,
    confirmed,
    controllers,
    drive_joint,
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
    until_zeroed,
    workcell,
)

STEP = {"waveform": "step", "amplitude": 0.05, "duration_sec": 0.3}


@pytest.fixture(scope="module", params=each_host("execution-off"))
async def rig(request, tmp_path_factory):
    async with stand_in(
        request.param, tmp_path_factory.mktemp("robot"), joints=workcell(request.param)
    ) as rig:
        yield rig


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    async with patient_reins(rig, folder, arm={"execution_enabled": False}) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await end_commands(shared_server)
    await place_joints(rig, shared_server)
    return shared_server


@pytest.mark.parametrize("topic", [SERVO_TWIST, KINOVA_TWIST])
async def test_a_twist_does_not_jog_the_arm(rig, server, topic):
    field = "twist.linear.y" if topic == SERVO_TWIST else "linear.y"
    results = [
        await confirmed(server, "publish_message", **jog(topic, {"y": 0.05}), duration_sec=0.3),
        await confirmed(server, "inject_signal", topic=topic, field=field, **STEP),
    ]
    assert non_zero(rig, topic) == []
    assert [result["error_code"] for result in results] == ["PERMISSION_DENIED"] * 2


async def test_a_joint_jog_does_not_move_the_arm(rig, server):
    message = {"joint_names": ["wrist"], "velocities": [0.1]}
    result = await confirmed(server, "publish_message", topic=SERVO_JOINTS, message=message)
    assert non_zero(rig, SERVO_JOINTS) == []
    assert result["error_code"] == "PERMISSION_DENIED"


@pytest.mark.parametrize("name", ["arm_speeds", "arm_angles", "belt_controller", "wheel_controller"])
async def test_a_joint_controller_is_not_commanded(rig, server, name):
    described = controllers(rig.ros_version)[name]
    result = await confirmed(
        server, "publish_message", **command(described, *[0.3] * len(described["joints"]))
    )
    assert non_zero(rig, described["topic"]) == []
    assert result["error_code"] == "PERMISSION_DENIED"


async def test_a_signal_does_not_reach_a_joint_controller(rig, server):
    topic = controllers(rig.ros_version)["arm_speeds"]["topic"]
    others = {"data": [0] * len(ARM)}
    result = await confirmed(
        server, "inject_signal", topic=topic, field="data[0]", extra_fields=others, **STEP
    )
    assert non_zero(rig, topic) == []
    assert result["error_code"] == "PERMISSION_DENIED"


async def test_stop_zeroes_the_jog_topics_and_the_velocity_controllers_that_others_drive(rig, server):
    described = controllers(rig.ros_version)
    for joint in ("shoulder", "belt", "wheel"):
        await drive_joint(rig, server, joint, "velocity", 0.05)
    result = await server.call("stop")
    assert not any((await truth(rig, "joints"))["speeds"].values())
    for name in ("arm_speeds", "belt_controller", "wheel_controller"):
        await until_zeroed(rig, described[name]["topic"])
    for topic in (SERVO_TWIST, KINOVA_TWIST):
        await until_zeroed(rig, topic)
    assert result["stopped"] is True, result
    assert result["at_rest"] == dict.fromkeys(await components(server), True)


async def test_stop_holds_a_position_controller_where_its_joint_is(rig, server):
    topic = controllers(rig.ros_version)["pan_controller"]["topic"]
    await place_joints(rig, server, pan=0.5)
    await drive_joint(rig, server, "pan", "position", 1.4, full_speed=0.05)
    result = await server.call("stop")
    assert sent(rig, topic), "nothing was sent to the controller"
    assert all(0.5 <= position < 1.2 for (position,) in sent(rig, topic))
    assert (await until_joints_rest(rig))["pan"] < 1.2
    assert result["at_rest"]["pan_controller"] is True


async def test_stop_takes_away_another_node_s_effort_only_while_the_joint_moves(rig, server):
    """A joint at rest may be bearing a load."""
    topic = controllers(rig.ros_version)["spindle_controller"]["topic"]
    await server.call("stop")
    assert sent(rig, topic) == []
    await drive_joint(rig, server, "spindle", "effort", 0.5)
    result = await server.call("stop")
    assert (await truth(rig, "joints"))["speeds"]["spindle"] == 0
    assert result["at_rest"]["spindle_controller"] is True


async def test_the_components_are_the_arm_and_its_controllers_and_no_base(rig, server):
    found, described = await components(server), controllers(rig.ros_version)
    kinds = {name: each["kind"] for name, each in found.items()}
    assert kinds == {"arm": "arm"} | dict.fromkeys(described, "joint_controller")
    assert {SERVO_TWIST, SERVO_JOINTS, KINOVA_TWIST} <= set(found["arm"]["commands"])
    for name, each in described.items():
        assert (found[name]["commands"], found[name]["measured_by"]) == ([each["topic"]], ["/joint_states"])
