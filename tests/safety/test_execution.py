import asyncio
import time

import psutil
import pytest

from reins_mcp.errors import CommandCancelledError, RobotError
from reins_mcp.links.writes import Request
from tests.safety.jobs import Scripted, Turntable, caller, finished, spin, spin_for_ever, without_component
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("execution")

TRIGGER = "std_srvs/srv/Trigger"


@pytest.mark.parametrize(("write", "rule"), [(spin(5), "turntable"), (spin(0.1, "/other"), "intent")])
async def test_the_handle_checks_each_message_whatever_the_step_said(rig, open_gate, write, rule):
    result = await finished(
        await open_gate().submit([Scripted(lambda handle: handle.publish(write))], caller())
    )
    assert (result["state"], result["rule"]) == ("FAILED", rule)
    assert not motions(rig)


async def test_the_handle_dies_with_its_command(rig, open_gate):
    job = Scripted(lambda handle: handle.flush())
    command = await open_gate().submit([job], caller())
    await finished(command)
    job.handle.progress(0.5)
    with pytest.raises(CommandCancelledError):
        await job.handle.publish(spin(0.5))
    assert command.state == "SUCCEEDED"
    assert not motions(rig)


async def test_a_job_that_ignores_cancellation_does_not_delay_its_stop(rig, open_gate):
    async def stubborn(handle):
        try:
            await spin_for_ever(handle)
        except asyncio.CancelledError:
            await released.wait()

    released, gate = asyncio.Event(), open_gate()
    command = await gate.submit([Scripted(stubborn)], caller())
    await until_moving(rig)
    gate.halt(CommandCancelledError("stop"))
    assert (await finished(command))["state"] == "CANCELLED"
    await until_stopped(rig)
    released.set()


def block_until_stopped(rig):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline and not (motions(rig) and not any(rig.velocities()[-1][1:])):
        time.sleep(0.02)


async def test_a_blocked_event_loop_loses_its_lease_and_nothing_resumes(rig, open_gate):
    async def freeze(handle):
        await handle.publish(spin(0.5))
        await handle.publish(spin(0.4))
        await handle.flush()
        block_until_stopped(rig)
        await handle.publish(spin(0.9))

    result = await finished(await open_gate().submit([Scripted(freeze)], caller()))
    assert result["stop_reason"] == "lease_lapsed"
    assert {velocity[3] for velocity in motions(rig)} == {0.5, 0.4}


async def test_a_freeze_after_the_last_check_lets_one_velocity_out_and_the_stop_follows(rig, open_gate):
    async def freeze(handle):
        async def late(write, command):
            block_until_stopped(rig)
            await send(write, command)

        await handle.publish(spin(0.5))
        await handle.flush()
        session = handle._channel.session
        send, session.publish = session.publish, late
        while True:
            await handle.publish(spin(0.9))

    result = await finished(await open_gate().submit([Scripted(freeze)], caller()))
    assert result["stop_reason"] == "lease_lapsed"
    await until(lambda: len(motions(rig)) > 1, "the late velocity")
    await until_stopped(rig)
    assert [velocity[3] for velocity in motions(rig)] == [0.5, 0.9]


async def test_a_command_ends_if_its_guard_dies_and_one_without_a_stop_does_not(rig, open_gate):
    gate, others = open_gate(), set(psutil.Process().children())
    idle = await gate.submit([without_component(lambda _: asyncio.Event().wait())], caller())
    command = await gate.submit([Scripted(spin_for_ever)], caller())
    await until_moving(rig)
    (guard,) = set(psutil.Process().children()) - others
    guard.kill()
    assert (await finished(command))["stop_reason"] == "lease_lapsed"
    await until_stopped(rig)
    assert not idle.ending.done()


async def test_a_stop_that_cannot_be_delivered_is_admitted_and_sent_on_reconnecting(rig, open_gate):
    gate, others = open_gate(), set(psutil.Process().children())
    command = await gate.submit([Scripted(spin_for_ever)], caller())
    await until_moving(rig)
    (guard,) = set(psutil.Process().children()) - others
    await rig.command("refuse", on=True)
    await rig.command("drop")
    result = await finished(command)
    assert (result["error_code"], result["stop_delivered"]) == ("ROBOT_UNREACHABLE", False)
    guard.kill()  # It would deliver the stop too.
    assert rig.velocities()[-1][3] == 0.5
    await rig.command("refuse", on=False)
    await until_stopped(rig)


async def test_a_failed_write_of_a_stop_fails_the_command_but_not_the_later_writes(rig, open_gate):
    job = Scripted(components=(Turntable((Request("/missing", TRIGGER, {}), spin(0))),))
    result = await finished(await open_gate().submit([job], caller()))
    assert (result["error_code"], result["stop_delivered"]) == ("ROBOT_ERROR", False)
    await until_stopped(rig)


async def test_a_job_can_call_a_service_and_a_component_may_need_nothing_at_its_end(rig, open_gate):
    async def script(handle):
        answers.append(await handle.call(Request("/rosapi/get_ros_version", TRIGGER, {}), 10))

    answers = []
    assert (
        await finished(
            await open_gate().submit(
                [
                    Scripted(
                        script,
                        names=("/rosapi/get_ros_version",),
                        components=(Turntable(finish_writes=tuple),),
                    )
                ],
                caller(),
            )
        )
    )["success"]
    assert answers[0]["version"] == 2
    assert not rig.velocities()


async def test_what_is_measured_afterwards_outranks_a_job_that_ran_well(open_gate):
    class Missed(Scripted):
        async def settle(self, error):
            raise RobotError("It did not arrive.")

    result = await finished(await open_gate().submit([Missed()], caller()))
    assert (result["success"], result["state"]) == (False, "FAILED")


async def test_a_bug_or_a_deadline_still_stops_the_robot(rig, open_gate):
    async def buggy(handle):
        await handle.publish(spin(0.5))
        raise KeyError("bug")

    gate = open_gate()
    assert (await finished(await gate.submit([Scripted(buggy)], caller())))["error_code"] == "INTERNAL_ERROR"
    await until_stopped(rig)
    assert (await finished(await gate.submit([Scripted(spin_for_ever)], caller(timeout_sec=0.3))))[
        "state"
    ] == "TIMEOUT"
    await until_stopped(rig)
