"""Only a component's own stop passes by the gate. One that is not delivered or confirmed is sent again."""

import asyncio
import subprocess
import sys

import pytest

from reins_mcp.errors import (
    CommandCancelledError,
    RobotError,
    SafetyRejectedError,
)
from reins_mcp.links.writes import Goal, RepeatedStop, Request
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.stop import Stop
from reins_mcp.safety.unconfirmed import measure
from tests.safety.jobs import Scripted, Turntable, caller, finished, run, spin, spin_for_ever
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("stops")


@pytest.mark.parametrize("forge", [lambda: [spin(5)], lambda: (spin(0.1),), lambda: Stop(spin(5))])
async def test_a_callers_own_write_is_no_stop(rig, open_gate, forge):
    gate = open_gate("readonly")
    gate.latch.hold()
    await gate._writer.link.reader()
    with pytest.raises(SafetyRejectedError, match="component"):
        await gate.send_stop(forge())
    await gate.send_stop(Stop(Turntable()))
    await until(rig.velocities)
    assert not motions(rig)


def test_a_callers_own_write_does_not_type_check_as_a_stop(tmp_path):
    program = tmp_path / "forged.py"
    program.write_text(
        "from reins_mcp.links.writes import Publish\n"
        "from reins_mcp.safety.gate import Gate\n"
        "async def forge(gate: Gate, write: Publish) -> None:\n"
        "    await gate.send_stop([write])\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(program)]
    checked = subprocess.run(command, capture_output=True, text=True, check=False)
    assert 'incompatible type "list[Publish]"; expected "Stop"' in checked.stdout


async def test_a_stop_that_breaks_its_limits_is_never_sent_and_its_component_never_moved(rig, open_gate):
    gate, component = open_gate(), Turntable((spin(1000), spin(0)))
    with pytest.raises(SafetyRejectedError, match="stop of turntable breaks a limit"):
        await run(gate, Scripted(components=(component,)))
    await gate._writer.link.reader()
    with pytest.raises(SafetyRejectedError, match="breaks a limit"):
        await gate.send_stop(Stop(component))
    await until(rig.velocities)
    assert not motions(rig)


async def test_a_job_cannot_choose_the_cancel_of_its_goal(rig, open_gate):
    def script(handle):
        return handle.send_goal(Goal("/cmd_vel", "a/action/B", {}), cancel=spin(0.9))

    assert (await run(open_gate(), Scripted(script)))["rule"] == "stop"
    assert not motions(rig)


async def test_a_control_loop_that_hangs_loses_its_lease(rig, open_gate):
    async def hang(handle):
        await handle.publish(spin(0.5))
        await asyncio.Event().wait()

    result = await run(open_gate(safety={"lease_sec": 1}), Scripted(hang), timeout_sec=25)
    assert result["stop_reason"] == "lease_lapsed"
    await until_stopped(rig)


async def test_a_monitor_ends_a_job_that_only_waits(rig, open_gate):
    def monitor():
        if motions(rig):
            raise RobotError("The guard rail is open.")

    async def wait(handle):
        await handle.publish(spin(0.5))
        await handle.sleep(60)

    result = await run(open_gate(), Scripted(wait, components=(Turntable(monitor=monitor),)))
    assert result["error"] == "The guard rail is open."
    await until_stopped(rig)


async def test_a_stop_that_changes_and_cannot_be_leased_ends_the_command(rig, open_gate, monkeypatch):
    async def refuse(*arguments):
        raise RobotError("The lease's holder refused.")

    gate, component = open_gate(), Turntable()
    command = await gate.submit([Scripted(spin_for_ever, components=(component,))], caller())
    await until_moving(rig)
    monkeypatch.setattr(await gate._writer.link.reader(), "set_stop", refuse)
    component.stop = (spin(0), spin(0))
    assert (await finished(command))["error"] == "The lease's holder refused."
    await until_stopped(rig)


async def test_a_motion_that_ends_early_is_stopped_before_its_job_goes_on(rig, open_gate):
    async def script(handle):
        await handle.publish(spin(0.5))
        await handle.finish()
        await handle.watch(until_stopped(rig))

    assert (await run(open_gate(), Scripted(script)))["success"]
    assert motions(rig)


@pytest.mark.parametrize("ending", ["by itself", "cancelled"])
async def test_what_still_moves_after_its_end_fails_and_gets_its_whole_stop(rig, open_gate, ending):
    gate, component = open_gate(), Turntable(rest=False, finish_writes=tuple)
    job = Scripted(spin_for_ever if ending == "cancelled" else None, components=(component,))
    command = await gate.submit([job], caller())
    await until(lambda: motions(rig))
    if ending == "cancelled":
        gate.halt(CommandCancelledError("stop"))
    result = await finished(command)
    assert (result["error_code"], "still moving" in result["error"]) == ("ROBOT_ERROR", True)
    await until_stopped(rig)


async def test_a_stop_that_no_sensor_confirmed_is_sent_again_when_the_sensor_returns(rig, open_gate):
    async def is_reporting():
        return component.rest is not None

    gate, component = open_gate(), Turntable(measured_by=("/odom",), is_reporting=is_reporting)
    command = await gate.submit([Scripted(spin_for_ever, components=(component,))], caller())
    await until_moving(rig)
    gate.halt(CommandCancelledError("It was stopped."))
    assert "may still be moving" in (await finished(command))["error"]
    assert list(gate.unconfirmed.unmeasured) == ["turntable"]
    zeros = len(rig.velocities())
    await until(lambda: len(rig.velocities()) >= zeros + 4)
    component.rest, zeros = False, len(rig.velocities())
    await until(lambda: len(rig.velocities()) > zeros + 4)
    component.rest = True
    await until(lambda: not gate.unconfirmed.unmeasured)
    assert gate.audit.recent[-1]["event"] == "stop_confirmed"


async def test_an_unconfirmed_stop_waits_for_the_link_and_outlasts_a_write_that_fails(rig, open_gate, caplog):
    gate = open_gate()
    link = gate._writer.link
    component = Turntable((Request("/missing", "std_srvs/srv/Trigger", {}), spin(0)), measured_by=("/odom",))
    gate.unconfirmed.note(component, None, was_written=True)
    await link.reader()
    await until(lambda: "The stop of turntable was not delivered" in caplog.text)
    assert rig.velocities()
    assert "/missing" in link.owed_names
    gate.unconfirmed.stop_resending(component)


async def test_a_sensor_that_fails_shows_no_rest():
    async def broken():
        raise KeyError("bug")

    assert await measure(Turntable(measure_rest=broken)) is None
    assert await Actuator.measure_rest(Turntable()) is None


async def test_an_insistent_stop_is_repeated_and_a_lost_link_does_not_end_that(rig, open_gate, caplog):
    caplog.set_level("INFO")
    gate, zero = open_gate(), spin(0)
    stop = Stop(Turntable((RepeatedStop(zero.name, zero.type, zero.message),)))
    with gate.repeating_stop(stop):
        await until(lambda: "A repeat of a stop failed" in caplog.text)
        await gate._writer.link.reader()
        await until(lambda: len(rig.velocities()) > 10)
    assert not motions(rig)
