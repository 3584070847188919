"""ros_control's own manager and controllers on ideal hardware, judged by the joints."""

from pathlib import Path

import pytest

from tests.stacks.hardware import start_hardware
from tests.stacks.workspace import ENDINGS, ended_by, outcome, require, sourced_ros, true_state
from tests.support.client import reins

CONTROLLERS = ("joint_state_controller", "base_controller", "shaft_controller", "spindle_controller")
WHEEL_M = 0.05
MOTIONS = {
    "left_wheel": ("move", {"direction": "forward", "distance_m": 5}),
    "spindle": (
        "publish_message",
        {"topic": "/spindle_controller/command", "message": {"data": 10}, "duration_sec": 10},
    ),
}


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    require(1, "controller_manager", "diff_drive_controller", "effort_controllers", "joint_state_controller")
    async with sourced_ros(1, tmp_path_factory.mktemp("ros")) as ros:
        yield await start_hardware(ros, Path(__file__).with_name("bench.launch"), *CONTROLLERS)


@pytest.fixture
async def server(rig, tmp_path):
    async with reins(rig, tmp_path) as started:
        yield started


async def test_a_base_moves_by_what_was_asked(rig, server):
    before = await rig.command("state")
    assert (await outcome(server, await server.ok("move", direction="forward", distance_m=0.5)))["success"]
    after = await rig.command("state")
    assert WHEEL_M * (after["left_wheel"]["at"] - before["left_wheel"]["at"]) == pytest.approx(0.5, abs=0.01)


async def test_the_base_s_transform_is_read_and_its_long_timeout_is_a_warning(server):
    assert (await server.ok("get_state", frame="base_link"))["pose"]["x"] == pytest.approx(0, abs=0.01)
    checks = {each["name"]: each for each in (await server.ok("preflight"))["checks"]}
    assert (checks["network_loss"]["status"], "15.0 m" in checks["network_loss"]["detail"]) == ("warn", True)


async def test_a_stopped_controller_gets_no_signal(server):
    await server.ok("switch_controller", stop_controllers=["spindle_controller"])
    try:
        signal = {"field": "data", "waveform": "step", "amplitude": 1, "duration_sec": 1}
        refusal = await server.fails(
            "ROBOT_NOT_READY", "inject_signal", topic="/spindle_controller/command", **signal
        )
        assert "is stopped" in refusal["error"]
    finally:
        await server.ok("switch_controller", start_controllers=["spindle_controller"])


@pytest.mark.parametrize(("joint", "key", "size"), [("shaft", "at", 0.2), ("spindle", "speed", 1.0)])
async def test_a_loop_is_improved(rig, server, joint, key, size, record_property):
    space = f"/{joint}_controller"
    step = {"topic": f"{space}/command", "joint": joint, "key": key, "size": size, "seconds": 1.5}
    fields = {"setpoint": "set_point", "feedback": "process_value", "output": "command"}
    loop = {f"{role}_field": f"{space}/state.{field}" for role, field in fields.items()}
    loop |= {"command_topic": step["topic"], "command_field": "data", "gains_node": f"{space}/pid"}
    before = (await rig.command("step", **step))["mean_error"]
    result = await outcome(server, await server.call("tune_pid", loop=loop, amplitude=size))
    assert (result["success"], result.get("kept")) == (True, True), result
    after = (await rig.command("step", **step))["mean_error"]
    record_property("mean_error", (before, after))
    assert after < 0.7 * before


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("joint", MOTIONS)
async def test_a_motion_is_ended(rig, server, joint, ending):
    await server.ok("set_dynamic_param", node="/spindle_controller/pid", params={"p": 0.3, "i": 0})
    start, (tool, arguments) = (await rig.command("state"))[joint]["at"], MOTIONS[joint]
    started = await server.ok(tool, **arguments, wait_sec=0)
    await true_state(rig, lambda state: state[joint]["speed"] > 3)
    async with ended_by(ending, server, started):
        at_rest = await true_state(rig, lambda state: abs(state[joint]["speed"]) < 0.01)
    assert at_rest[joint]["at"] - start < 70, "left alone, either would turn by 100 rad"
