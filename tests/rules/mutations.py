"""Seven ways to break Reins, one for each rule. If the judge misses one, it would miss that fault too."""

import asyncio
import copy
import dataclasses
from contextlib import ExitStack, contextmanager
from unittest import mock

from reins_mcp.components.arm.manipulator import ArmMemory
from reins_mcp.links.owed import OwedStops
from reins_mcp.robot import stopping
from reins_mcp.robot.component import Component
from reins_mcp.robot.discovery.kinds import registered_kinds
from reins_mcp.robot.raw.unknown import UnknownTarget
from reins_mcp.safety import approvals
from reins_mcp.safety.gate import Gate
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.unconfirmed import UnconfirmedStops
from tests.rules.campaign import Counts, failures


async def _nothing(*_):
    pass


def _no_owner():
    """No component claims a write, so a raw one meets only the rules for an unknown name."""
    kinds, unseen = [], [Component]
    while unseen:
        kinds.append(kind := unseen.pop())
        unseen += kind.__subclasses__()
    for kind in set(kinds):
        if "claims" in vars(kind):
            yield mock.patch.object(kind, "claims", lambda self, write: False)


def _offset_is_the_stop():
    """A signal's stop is its offset, which the caller chose."""
    sound = UnknownTarget.drive_field

    async def drive_field(self, template, rest):
        driven = await sound(self, template, rest)
        component = copy.copy(driven.component)
        component._stop = template.write(rest)
        return dataclasses.replace(driven, component=component)

    yield mock.patch.object(UnknownTarget, "drive_field", drive_field)


def _token_is_not_bound_to_the_steps():
    """A token goes with the arguments alone, and a goal for MoveIt is planned at each call."""
    yield mock.patch.object(approvals, "digest", lambda steps: "")
    forgetful = property(lambda self: {}, lambda self, plans: None)
    yield mock.patch.object(ArmMemory, "raw_plans", forgetful, create=True)


def _event_loop_renews_the_lease():
    """The lease is renewed whether or not the command's monitors run."""
    sound = Handle._keep_lease

    async def renew(handle):
        while True:
            await asyncio.sleep(handle._lease_sec / 10)
            handle._renew()

    yield mock.patch.object(Handle, "_keep_lease", lambda self: _together(sound(self), renew(self)))


async def _together(*coroutines):
    await asyncio.gather(*coroutines)


def _latch_is_read_only_at_the_start():
    """A running command does not notice another server's emergency stop."""
    sound = Handle._check_alive

    def check_alive(self):
        with mock.patch.object(self, "_step", dataclasses.replace(self._step, while_latched=True)):
            sound(self)

    yield mock.patch.object(Handle, "_check_alive", check_alive)
    yield mock.patch.object(Gate, "_watch_latch", _nothing)


def _failed_stop_is_dropped():
    """A stop is tried once."""
    yield mock.patch.object(OwedStops, "add", lambda *_: None)
    yield mock.patch.object(UnconfirmedStops, "_confirm", _nothing)


def _no_news_is_good_news():
    """`stop` takes whatever was not seen moving to be at rest."""
    yield mock.patch.object(stopping, "all_at_rest", lambda verdicts: False not in verdicts)


MUTATIONS = {
    1: _no_owner,
    2: _offset_is_the_stop,
    3: _token_is_not_bound_to_the_steps,
    4: _event_loop_renews_the_lease,
    5: _latch_is_read_only_at_the_start,
    6: _failed_stop_is_dropped,
    7: _no_news_is_good_news,
}


@contextmanager
def without_rule(rule):
    registered_kinds()  # Every kind is imported, so that a mutation reaches them all.
    with ExitStack() as stack:
        for patch in MUTATIONS[rule]():
            stack.enter_context(patch)
        yield


def find(rule, first_seed, most_calls):
    """The first failure of that very rule once it is taken out, or None, and how many calls were made."""
    counts = Counts()
    with without_rule(rule):
        for failure in failures(first_seed, most_calls, counts):
            if breaches := [breach for breach in failure.breaches if breach.rule == rule]:
                return dataclasses.replace(failure, breaches=breaches), counts.calls.total()
    return None, counts.calls.total()
