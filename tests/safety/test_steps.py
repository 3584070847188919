"""A command of several steps, each write's one owner, and an emergency stop that another server sets."""

import asyncio
import dataclasses

import pytest

from reins_mcp.errors import (
    CommandCancelledError,
    PendingConfirmationError,
    PermissionDeniedError,
    RobotError,
    SafetyRejectedError,
)
from reins_mcp.safety.latch import Latch
from tests.safety.jobs import (
    Scripted,
    Turntable,
    caller,
    finished,
    run,
    spin,
    spin_for_ever,
    without_component,
)
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("steps")


def spinning(speed, **changes):
    return Scripted(lambda handle: handle.publish(spin(speed)), writes=(spin(speed),), **changes)


async def pending(gate, *jobs):
    with pytest.raises(PendingConfirmationError) as caught:
        await run(gate, *jobs)
    return caught.value.data


async def test_steps_run_in_turn_on_one_approval_with_a_stop_after_each(rig, open_gate):
    gate = open_gate("real")
    asked = await pending(gate, spinning(0.1), spinning(0.2))
    assert asked["summary"] == "Spin. Then: Spin."
    gate.approvals.approve(asked["confirm_token"], "a test")
    result = await run(
        gate, spinning(0.1), spinning(0.2), confirm_token=asked["confirm_token"], timeout_sec=25
    )
    assert (result["success"], result["steps"]) == (True, [{}, {}])
    await until_stopped(rig)
    speeds = [velocity[3] for velocity in rig.velocities()]
    assert [speed for speed, before in zip(speeds, [None, *speeds], strict=False) if speed != before] == [
        0.1,
        0,
        0.2,
        0,
    ]


async def test_a_grant_does_not_cover_steps_of_two_classes(open_gate):
    gate = open_gate("real")
    gate.approvals.approve((await pending(gate, spinning(0.1)))["confirm_token"], "a test", grant_sec=60)
    assert await pending(gate, spinning(0.1), spinning(0.2, category="launches"))


async def test_a_later_step_that_breaks_a_limit_keeps_the_first_from_starting(rig, open_gate):
    with pytest.raises(SafetyRejectedError):
        await run(open_gate(), spinning(0.1), spinning(5))
    assert not rig.received()


@pytest.mark.parametrize(
    ("trouble", "code"),
    [("fails", "ROBOT_ERROR"), ("changes", "PERMISSION_DENIED"), ("is stopped", "CANCELLED")],
)
async def test_a_later_step_does_not_run_after_trouble(rig, open_gate, trouble, code):
    async def first(handle):
        await handle.publish(spin(0.1))
        if trouble == "fails":
            raise RobotError("It failed.")

    class Second(Scripted):
        async def check(self):
            await super().check()
            if self.checks > 1 and trouble == "changes":
                self.step = dataclasses.replace(self.step, plan="another")
            if self.checks > 1 and trouble == "is stopped":
                gate.halt(CommandCancelledError("stop"))

    gate = open_gate()
    assert (await run(gate, Scripted(first), Second()))["error_code"] == code
    await until_stopped(rig)
    assert {velocity[3] for velocity in motions(rig)} == {0.1}


async def test_a_plan_that_was_shown_is_kept_only_while_its_basis_holds(open_gate):
    class Planned(Scripted):
        def __init__(self, plan, x):
            super().__init__()
            self.fresh, self.assumptions = plan, {"x": x}

        async def check(self):
            self.step = dataclasses.replace(
                self.step, plan=self.plan_to_keep(self.fresh, self.assumptions), assumptions=self.assumptions
            )

    gate = open_gate("real")
    token = (await pending(gate, Planned("first", 0)))["confirm_token"]
    assert (await pending(gate, again := Planned("second", 0.01)))["confirm_token"] == token
    assert (await pending(gate, moved := Planned("third", 1)))["confirm_token"] != token
    assert (again.step.plan, moved.step.plan) == ("first", "third")


@pytest.mark.parametrize("declared", [True, False])
async def test_a_write_does_not_pass_by_its_owner(rig, open_gate, declared):
    gate, job = (
        open_gate(owner_of=lambda write: Turntable()),
        without_component(writes=(spin(0.5),) * declared),
    )
    if declared:
        with pytest.raises(SafetyRejectedError, match="belongs to the component turntable"):
            await run(gate, job)
    else:
        assert (await run(gate, job))["rule"] == "owner"
    assert not motions(rig)


async def test_another_servers_emergency_stop_ends_motion_but_not_what_it_allows(rig, open_gate, home):
    gate = open_gate()
    allowed = await gate.submit(
        [without_component(lambda _: asyncio.Event().wait(), while_latched=True)], caller()
    )
    waiting = await gate.submit([without_component(lambda _: asyncio.Event().wait())], caller())
    moving = await gate.submit([Scripted(spin_for_ever)], caller())
    await until_moving(rig)
    assert Latch(home, gate.settings.target.label).save()
    assert {(await finished(command))["stop_reason"] for command in (moving, waiting)} == {"emergency_stop"}
    await until_stopped(rig)
    assert not allowed.ending.done()


async def test_no_write_follows_an_emergency_stop_even_before_it_is_noticed(rig, open_gate, home):
    async def script(handle):
        await handle.publish(spin(0.1))
        Latch(home, gate.settings.target.label).save()
        await handle.publish(spin(0.9))

    gate = open_gate()
    assert (await run(gate, Scripted(script)))["stop_reason"] == "emergency_stop"
    await until(lambda: motions(rig))
    assert {velocity[3] for velocity in motions(rig)} == {0.1}


async def test_a_grant_that_ends_on_the_way_allows_nothing(rig, open_gate, monkeypatch):
    async def channel():
        gate.approvals.revoke_grants("a test")
        return await opening()

    gate = open_gate("real")
    gate.approvals.approve((await pending(gate, spinning(0.1)))["confirm_token"], "a test", grant_sec=60)
    opening = gate._writer.channel
    monkeypatch.setattr(gate._writer, "channel", channel)
    with pytest.raises(PermissionDeniedError, match="ended before"):
        await run(gate, spinning(0.2))
    assert not rig.received()
