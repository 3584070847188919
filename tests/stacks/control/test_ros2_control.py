"""ros2_control's own manager and controllers on its mock hardware, judged by the joints."""

from pathlib import Path

import pytest

from tests.stacks.hardware import start_hardware
from tests.stacks.workspace import (
    ENDINGS,
    ended_by,
    launch,
    outcome,
    require,
    run,
    sourced_ros,
    start_rig,
    true_state,
)
from tests.support.client import reins

CONTROLLERS = ("joint_state_broadcaster", "base_controller", "shaft_controller", "spindle_controller")
FAN_LOOP = {
    "command_topic": "/fan_controller/reference",
    "command_field": "values[0]",
    "setpoint_field": "/fan_controller/controller_state.dof_states[0].reference",
    "feedback_field": "/fan_controller/controller_state.dof_states[0].feedback",
    "output_field": "/fan_controller/controller_state.dof_states[0].output",
    "gains_node": "/fan_controller",
    "gains_prefix": "gains.fan.",
}
WHEEL_M = 0.05
SPINDLE = "/spindle_controller/commands"
MOTIONS = {
    "left_wheel": ("move", {"direction": "forward", "distance_m": 5}),
    "spindle": ("publish_message", {"topic": SPINDLE, "message": {"data": [10]}, "duration_sec": 10}),
}


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    require(2, "controller_manager", "diff_drive_controller", "forward_command_controller", "pid_controller")
    async with sourced_ros(2, tmp_path_factory.mktemp("ros")) as ros:
        rig = await start_hardware(ros, Path(__file__).with_name("bench.launch.xml"), *CONTROLLERS)
        rig.expected = frozenset({"base", "odometry"})
        yield rig


@pytest.fixture
async def server(rig, tmp_path):
    async with reins(rig, tmp_path) as started:
        yield started


@pytest.fixture
async def fan(tmp_path):
    """A velocity loop in a system of its own, so that no test inherits an integral or a clamp."""
    require(2, "controller_manager", "pid_controller")
    async with sourced_ros(2, tmp_path / "ros") as ros:
        await launch(ros, Path(__file__).with_name("fan.launch.xml"))
        await run(
            ros, "ros2", "run", "controller_manager", "spawner", "--switch-timeout", 60, "fan_controller"
        )
        yield await start_rig(ros, Path(__file__).with_name("fan.py"))


async def test_a_base_moves_by_what_was_asked(rig, server):
    before = await rig.command("state")
    assert (await outcome(server, await server.ok("move", direction="forward", distance_m=0.5)))["success"]
    after = await rig.command("state")
    assert WHEEL_M * (after["left_wheel"]["at"] - before["left_wheel"]["at"]) == pytest.approx(0.5, abs=0.01)


async def test_the_base_s_long_timeout_is_a_warning(server):
    checks = {each["name"]: each for each in (await server.ok("preflight"))["checks"]}
    assert (checks["network_loss"]["status"], "15.0 m" in checks["network_loss"]["detail"]) == ("warn", True)


async def test_a_speed_over_the_urdf_s_limit_is_refused(rig, server):
    before = (await rig.command("state"))["spindle"]
    await server.fails("SAFETY_REJECTED", "publish_message", topic=SPINDLE, message={"data": [21]})
    assert (await rig.command("state"))["spindle"] == before


async def test_an_inactive_controller_gets_no_command(server):
    await server.ok("switch_controller", stop_controllers=["spindle_controller"])
    try:
        states = {
            each["name"]: each["state"] for each in (await server.ok("list_controllers"))["controllers"]
        }
        assert states == dict.fromkeys(CONTROLLERS, "active") | {"spindle_controller": "inactive"}
        refusal = await server.fails(
            "ROBOT_NOT_READY", "publish_message", topic=SPINDLE, message={"data": [1]}
        )
        assert "inactive" in refusal["error"]
    finally:
        await server.ok("switch_controller", start_controllers=["spindle_controller"])


async def test_a_pid_controller_is_improved(rig, server, record_property):
    space, size = "/shaft_controller", 0.2
    step = {"topic": f"{space}/reference", "joint": "shaft", "key": "at", "size": size, "seconds": 1.5}
    step["type_name"] = "control_msgs/MultiDOFCommand"
    fields = {"setpoint": "reference", "feedback": "feedback", "output": "output"}
    loop = {
        f"{role}_field": f"{space}/controller_state.dof_states[0].{name}" for role, name in fields.items()
    }
    loop |= {"command_topic": step["topic"], "command_field": "values[0]"}
    loop |= {"gains_node": space, "gains_prefix": "gains.shaft."}
    before = (await rig.command("step", **step))["mean_error"]
    result = await outcome(server, await server.call("tune_pid", loop=loop, amplitude=size))
    assert (result["success"], result.get("kept")) == (True, True), result
    after = (await rig.command("step", **step))["mean_error"]
    record_property("mean_error", (before, after))
    assert after < 0.7 * before


async def test_raising_i_does_not_kick_the_motor(fan, tmp_path):
    """Older versions of control_toolbox multiply a new i by the error that built up while i was zero."""
    async with reins(fan, tmp_path) as server:
        clamps = {"i_clamp_max": 5.0, "i_clamp_min": -5.0}
        await server.ok("set_dynamic_param", node="/fan_controller/gains/fan", params=clamps)
        for reference in (1.0, 0.0):
            await fan.command("steady", reference=reference)
        started = await server.ok("tune_pid", loop=FAN_LOOP, amplitude=1.0, wait_sec=0)
        assert (await outcome(server, started))["kept"]
    assert (await fan.command("state"))["fastest"] < 2


@pytest.mark.parametrize("ending", ["stop", "a killed server"])
async def test_an_ended_tuning_leaves_no_integral(fan, tmp_path, ending, record_property):
    """Newer versions of control_toolbox store the integral's term, which an i of zero only freezes."""
    size = 1.0
    before = (await fan.command("steady", reference=size))["speed"]
    assert before == pytest.approx(size / 2, abs=0.01), "p alone leaves half of the step to the integral"
    await fan.command("steady", reference=0.0)
    async with reins(fan, tmp_path) as server:
        started = await server.ok("tune_pid", loop=FAN_LOOP, amplitude=size, wait_sec=0)
        turning = await true_state(
            fan, lambda now: now["i"] > 0 and now["reference"] == size and abs(now["speed"] / size - 1) < 0.05
        )
        async with ended_by(ending, server, started):
            await true_state(fan, lambda now: (now["p"], now["i"]) == (0.1, 0), "the old gains")
            ended = (await fan.command("steady"))["speed"]
            record_property("speeds", {"before": before, "turning": turning["speed"], "ended": ended})
            assert ended == pytest.approx(0, abs=0.01)
    # Reins has ended, so whatever it does to the clamps at rest has been done.
    assert (await fan.command("steady"))["speed"] == pytest.approx(0, abs=0.01)
    after = (await fan.command("steady", reference=size))["speed"]
    record_property("after", after)
    assert after == pytest.approx(before, abs=0.01)
    held = await fan.command("state")
    assert (held["p"], held["i"]) == (0.1, 0)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("joint", MOTIONS)
async def test_a_motion_is_ended(rig, server, joint, ending):
    start, (tool, arguments) = (await rig.command("state"))[joint]["at"], MOTIONS[joint]
    started = await server.ok(tool, **arguments, wait_sec=0)
    await true_state(rig, lambda state: state[joint]["speed"] > 3)
    async with ended_by(ending, server, started):
        at_rest = await true_state(rig, lambda state: state[joint]["speed"] == 0)
    assert at_rest[joint]["at"] - start < 70, "left alone, either would turn by 100 rad"
