import asyncio
import dataclasses

import pytest

from reins_mcp.errors import (
    BusyError,
    CommandCancelledError,
    InvalidArgumentError,
    NotReadyError,
    PendingConfirmationError,
    PermissionDeniedError,
    SafetyRejectedError,
)
from reins_mcp.safety import gate as gate_module
from reins_mcp.safety.stop import Stop
from tests.safety.jobs import Scripted, Turntable, caller, finished, spin_for_ever, without_component
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("gate")


async def token_for(gate, job=None, **changes):
    with pytest.raises(PendingConfirmationError) as pending:
        await gate.submit([job or Scripted()], caller(**changes))
    return pending.value.data["confirm_token"]


async def test_an_allowed_write_reaches_the_robot_is_stopped_and_is_audited(rig, open_gate):
    gate = open_gate()
    assert (await finished(await gate.submit([Scripted()], caller())))["state"] == "SUCCEEDED"
    await until_stopped(rig)
    assert {velocity[3] for velocity in motions(rig)} == {0.5}
    assert [entry["event"] for entry in gate.audit.recent] == ["intent", "decision", "outcome"]


async def test_a_repeat_before_the_answer_says_that_the_token_still_waits(open_gate, monkeypatch):
    monkeypatch.setattr(gate_module, "DECISION_WAIT_SEC", 0.01)
    gate = open_gate("real")
    with pytest.raises(PendingConfirmationError, match=r"needs approval\.$") as first:
        await gate.submit([Scripted()], caller())
    with pytest.raises(PendingConfirmationError, match="has not answered yet"):
        await gate.submit([Scripted()], caller(confirm_token=first.value.data["confirm_token"]))


async def test_a_token_that_no_person_approved_moves_nothing(rig, open_gate, monkeypatch):
    monkeypatch.setattr(gate_module, "DECISION_WAIT_SEC", 0.01)
    gate = open_gate("real")
    token = await token_for(gate)
    assert await token_for(gate, confirm_token=token) == token
    assert not rig.received()
    assert [entry["decision"] for entry in gate.audit.recent if "decision" in entry] == ["pending"] * 2


async def test_a_repeated_call_waits_for_the_person_and_checks_the_robot_again(open_gate):
    gate, job = open_gate("real"), Scripted()
    token = await token_for(gate)
    submitting = asyncio.create_task(gate.submit([job], caller(confirm_token=token)))
    await until(lambda: job.checks)
    gate.approvals.approve(token, "a test")
    assert (await finished(await submitting))["success"]
    assert job.checks == 2
    with pytest.raises(PermissionDeniedError, match="used"):
        await gate.submit([Scripted()], caller(confirm_token=token))


async def test_two_calls_cannot_share_one_token(open_gate):
    gate = open_gate("real")
    token = await token_for(gate, without_component())
    gate.approvals.approve(token, "a test")
    calls = [gate.submit([without_component()], caller(confirm_token=token)) for _ in range(2)]
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Command", "PermissionDeniedError"]


async def test_the_bare_token_is_enough_where_that_is_configured(open_gate):
    gate = open_gate("real", approval={"method": "token"})
    assert (await finished(await gate.submit([Scripted()], caller(confirm_token=await token_for(gate)))))[
        "success"
    ]


@pytest.mark.parametrize("answer", [True, False])
async def test_a_form_lets_the_first_call_go_on_or_leaves_it_pending(open_gate, answer):
    async def ask(ticket):
        return answer

    gate = open_gate("real")
    if answer:
        assert (await finished(await gate.submit([Scripted()], caller(ask=ask))))["success"]
    else:
        token = await token_for(gate, ask=ask)
        assert [ticket.token for ticket in gate.approvals.pending()] == [token]


async def test_the_operator_can_answer_while_a_form_is_open(rig, open_gate):
    async def ask(ticket):
        gate.approvals.deny(ticket.token, "a test")
        return True

    gate = open_gate("real")
    with pytest.raises(PermissionDeniedError, match="denied"):
        await gate.submit([Scripted()], caller(ask=ask))
    assert not rig.received()


async def test_an_approval_is_void_if_the_robot_moved_while_the_form_was_open(rig, open_gate):
    class Drifting(Scripted):
        async def check(self):
            await super().check()
            self.step = dataclasses.replace(self.step, assumptions={"x": self.checks})

    async def ask(ticket):
        return True

    with pytest.raises(PermissionDeniedError, match="changed"):
        await open_gate("real").submit([Drifting()], caller(ask=ask))
    assert not rig.received()


@pytest.mark.parametrize("ending", ["stop", "cancellation"])
async def test_a_call_that_is_still_on_its_way_does_not_start_after_a_stop(rig, open_gate, ending):
    async def ask(ticket):
        if ending == "stop":
            gate.halt(CommandCancelledError("stop"))
        else:
            submitting.cancel()
        return True

    gate = open_gate("real")
    submitting = asyncio.create_task(gate.submit([Scripted()], caller(ask=ask)))
    with pytest.raises(CommandCancelledError if ending == "stop" else asyncio.CancelledError):
        await submitting
    assert gate.audit.recent[-1]["result"]["state"] == "CANCELLED"
    await token_for(gate)  # The yes in the form has ended with its call.
    assert not rig.received()


async def test_a_grant_covers_its_class_only(open_gate):
    gate = open_gate("real")
    gate.approvals.approve(await token_for(gate), "a test", grant_sec=60)
    assert (await finished(await gate.submit([Scripted()], caller(arguments={"other": 1}))))["success"]
    assert gate.audit.recent[-2]["by"] == "grant"
    for changes in ({"category": "arm moves"}, {"never_granted": True}, {"limited": False}):
        await token_for(gate, Scripted(**changes), arguments=changes)


async def test_one_command_owns_an_actuator_and_none_starts_during_a_stop(rig, open_gate):
    gate = open_gate()
    first = await gate.submit([Scripted(spin_for_ever)], caller())
    with pytest.raises(BusyError, match=first.id):
        await gate.submit([Scripted()], caller())
    await until_moving(rig)
    assert first.describe()["state"] == first.result()["state"] == "MONITORING"
    assert gate.halt(CommandCancelledError("stop")) == [first]
    await finished(first)
    with gate.stopping(), pytest.raises(BusyError, match="being stopped"):
        await gate.submit([Scripted()], caller())


async def test_accepted_writes_are_rate_limited_and_the_window_passes(open_gate):
    async def nothing(handle):
        assert handle.stop.writes == ()

    async def is_accepted():
        job = without_component(nothing)
        job.needs_robot = False
        try:
            return await gate.submit([job], caller())
        except SafetyRejectedError as error:
            refusals.append(error.data["rule"])

    gate, refusals = open_gate(safety={"max_commands_per_sec": 2}), []
    assert [bool(await is_accepted()) for _ in range(3)] == [True, True, False]
    assert refusals == ["safety.max_commands_per_sec"]
    assert (await finished(await until(is_accepted)))["success"]


async def test_a_write_that_cannot_be_audited_is_refused_but_a_stop_is_not(rig, open_gate, home):
    home.write_text("a file where the folder should be")
    gate = open_gate()
    with pytest.raises(NotReadyError, match="audit log"):
        await gate.submit([Scripted()], caller())
    await gate.prepare_stop(Stop(Turntable()))
    await gate.send_stop(Stop(Turntable()))
    await until(rig.velocities)
    assert not motions(rig)


async def test_a_failure_before_the_gate_is_audited_once(open_gate):
    gate, error = open_gate(), InvalidArgumentError("bad")
    gate.record_refusal(caller(), error)
    gate.record_refusal(caller(), error)
    assert [entry["event"] for entry in gate.audit.recent] == ["intent", "decision"]
    assert error.data["state"] == "REJECTED"
