"""A PID that stores its integral term goes on driving the motor with `i` at 0, unless that is cleared."""

import pytest

from tests.support.client import reins
from tests.support.processes import killed
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC, until

NODE, STATE = "/wheel_controller", "/wheel_controller/controller_state"
LOOP = {
    "command_topic": f"{NODE}/reference",
    "command_field": "values[0]",
    "setpoint_field": f"{STATE}.dof_states[0].reference",
    "feedback_field": f"{STATE}.dof_states[0].feedback",
    "output_field": f"{STATE}.dof_states[0].output",
    "output_limit": 3,
    "gains_node": NODE,
    "gains_prefix": "gains.wheel.",
}
TUNING = {"loop": LOOP, "amplitude": 1, "step_sec": 0.8}
OLD_GAINS = {"p": 0.1, "i": 0, "d": 0}
CLEARING = {"i_clamp_max": "0.0", "i_clamp_min": "0.0", "antiwindup": "True"}


@pytest.fixture
async def wheel(tmp_path):
    async with sim_robot("ros2", tmp_path, "--sim-time", module="tests.tutorials.pid_controller") as rig:
        yield rig


async def until_state(wheel, condition, what, patience_sec=PATIENCE_SEC):
    async def check():
        return condition(state := await wheel.command("state")) and state

    return await until(check, what, patience_sec)


async def tune_until_the_integral_drives(wheel, server):
    started = await server.ok("tune_pid", **TUNING, wait_sec=0)
    # Fitting the model has a low priority, so it takes long on a busy machine.
    await until_state(wheel, lambda state: abs(state["integral"]) > 0.1, "an integral term", 4 * PATIENCE_SEC)
    return started["command_id"]


async def at_rest(wheel):
    state = await until_state(wheel, lambda state: abs(state["speed"]) < 1e-3, "the wheel at rest")
    assert (state["integral"], state["gains"]) == (0, OLD_GAINS)
    return state


async def test_a_stop_clears_the_term_and_then_opens_the_clamps(wheel, tmp_path):
    async with reins(wheel, tmp_path) as server:
        command_id = await tune_until_the_integral_drives(wheel, server)
        assert (await server.ok("stop"))["stopped"] is True
        result = await server.call("get_command_status", command_id=command_id, wait_sec=30)
    assert (result["stopped"], result["restored"], result["kept"]) == (True, True, False)
    assert "infinite before" in result["warnings"][0]
    others = (await at_rest(wheel))["others"]
    assert others == {"i_clamp_max": "1e+30", "i_clamp_min": "-1e+30", "antiwindup": "False"}


async def test_finite_clamps_come_back_as_they_were(wheel, tmp_path):
    clamps = {"gains.wheel.i_clamp_max": 2.5, "gains.wheel.i_clamp_min": -0.5}
    async with reins(wheel, tmp_path) as server:
        await server.ok("set_dynamic_param", node=NODE, params=clamps)
        command_id = await tune_until_the_integral_drives(wheel, server)
        await server.call("cancel_command", command_id=command_id)
        result = await server.call("get_command_status", command_id=command_id, wait_sec=30)
    assert (result["stopped"], result["restored"], "warnings" in result) == (True, True, False)
    others = (await at_rest(wheel))["others"]
    assert others == {"i_clamp_max": "2.5", "i_clamp_min": "-0.5", "antiwindup": "False"}


async def test_the_guard_clears_the_term_when_reins_is_killed(wheel, tmp_path):
    async with reins(wheel, tmp_path) as server:
        await tune_until_the_integral_drives(wheel, server)
        async with killed(server):
            await until_state(wheel, lambda state: state["gains"] == OLD_GAINS, "the old gains")
            assert (await at_rest(wheel))["others"] == CLEARING


async def test_the_clamps_stay_closed_on_a_controller_that_has_gone_silent(wheel, tmp_path):
    async with reins(wheel, tmp_path) as server:
        command_id = await tune_until_the_integral_drives(wheel, server)
        await wheel.command("freeze", topic=STATE, how="silent")
        await server.ok("stop")
        result = await server.call("get_command_status", command_id=command_id, wait_sec=30)
    assert (result["stopped"], result["restored"]) == (True, True)
    assert "clamps stay at 0" in result["warnings"][0]
    assert (await at_rest(wheel))["others"] == CLEARING


async def test_turning_i_off_by_hand_gets_a_warning_and_a_turning_wheel_is_not_called_stopped(
    wheel, tmp_path
):
    reference = {"topic": LOOP["command_topic"], "message": {"values": [1.0]}}
    async with reins(wheel, tmp_path) as server:
        assert "warnings" not in await server.ok("set_dynamic_param", node=NODE, params={"gains.wheel.i": 2})
        await server.ok("publish_message", **reference, duration_sec=10, wait_sec=0)
        await until_state(wheel, lambda state: state["integral"] > 0.1, "an integral term")
        off = {"param_name": "gains.wheel.i", "node": NODE, "value": 0}
        assert "goes on driving" in (await server.ok("set_param", **off, dry_run=True))["warnings"][1]
        result = await server.ok("set_dynamic_param", node=NODE, params={"gains.wheel.i": 0})
        assert "goes on driving" in result["warnings"][0]
        assert (await server.call("stop"))["stopped"] is False
        assert (await wheel.command("state"))["speed"] > 0.3
