"""Reins' own host and dispatch, on the carrier in memory. Every call and its answer go into the record."""

import asyncio
import copy
import functools
import pkgutil
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

from reins_mcp.links import link
from reins_mcp.messages import definitions
from reins_mcp.safety.approvals import Approvals
from reins_mcp.server.operator import handle_request
from reins_mcp.settings.sections import Settings
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.fleet import Fleet
from reins_mcp.toolsets.routing import Router
from reins_mcp.worker import Worker
from tests.rules import virtual_time
from tests.rules.record import Call

_parse_once = functools.cache(definitions._parse)


async def _run_here(worker, function, /, *arguments, progress=None, **keywords):
    """In place of the worker's process. Nobody looks at a picture."""
    await asyncio.sleep(0)
    if function.endswith((":draw", ":warm_up", ":compare")):
        return b""
    with virtual_time.real_time():
        return pkgutil.resolve_name(function)(*arguments, **keywords)


@contextmanager
def in_process(networks):
    """Inside the block, a server reaches its robot through the network of its name."""
    with ExitStack() as stack:
        for patch in (
            mock.patch.object(link, "Carrier", lambda target: networks[target.env["SERVER"]]),
            mock.patch.object(Worker, "run", _run_here),
            mock.patch.object(definitions, "_parse", _parse_once),
            mock.patch.object(Approvals.__init__, "__defaults__", (virtual_time.monotonic,)),
        ):
            stack.enter_context(patch)
        yield


def _settings(server, record, **more):
    target = {**record.settings["target"], "mode": record.modes[server], "env": {"SERVER": server}, **more}
    return Settings.model_validate({**record.settings, "target": target})


def _started(robots, home):
    fleet = Fleet(robots, home)
    fleet.start()
    return fleet


async def stop_all(servers):
    """One `stop` that names no robot. Each robot's record gets its own part of the answer."""
    with ExitStack() as stack:
        calls = [stack.enter_context(server._recording("agent", "stop", {})) for server in servers]
        answer = (await servers[0].router.call("stop", {})).data
        for call, part in zip(calls, answer.get("robots", [answer]), strict=True):
            call.answer = part


class Server:
    def __init__(self, name, record, home, fleet=None):
        self.name, self._record = name, record
        self.fleet = fleet or _started([_settings(name, record)], home)
        self.host, self._robot = self.fleet.hosts[name if fleet else ""], {"robot": name} if fleet else {}
        self.router = Router(self.fleet, Catalogue())

    @classmethod
    def sharing_a_process(cls, records, home):
        """One for each record, by its name. If there are several, they are the robots of one fleet."""
        fleet = None
        if len(records) > 1:
            fleet = _started([_settings(name, record, name=name) for name, record in records.items()], home)
        return [cls(name, record, home, fleet) for name, record in records.items()]

    async def call(self, tool, arguments, form=None):
        """As the agent. `form` is a person's answer to the client's approval form, if the client has one."""

        async def ask(ticket):
            await asyncio.sleep(0.05)
            call.form_accepted = form
            return form

        with self._recording("agent", tool, arguments) as call:
            given = copy.deepcopy(arguments) | self._robot
            reply = await self.router.call(tool, given, None if form is None else ask)
            call.answer = reply.data
        return call.answer

    async def approved(self, tool, /, **arguments):
        """A call that the person approves, if it needs that."""
        answer = await self.call(tool, arguments)
        if token := answer.get("confirm_token"):
            await self.operate("approve", token=token, grant_sec=0)
            answer = await self.call(tool, {**arguments, "confirm_token": token})
        return answer

    async def ok(self, tool, /, **arguments):
        answer = await self.approved(tool, **arguments)
        assert answer["success"], answer
        return answer

    async def fails(self, code, words, tool, /, **arguments):
        answer = await self.approved(tool, **arguments)
        assert (answer["success"], answer.get("error_code")) == (False, code), answer
        assert words in answer["error"], answer
        return answer

    async def operate(self, op, **request):
        """As the person at the console. Their stop with the latch is recorded as an emergency stop."""
        with self._recording("person", "emergency_stop" if request.get("latch") else op, request) as call:
            call.answer = await handle_request(self.fleet, {"op": op, **request}, "the operator")
        return call.answer

    @contextmanager
    def _recording(self, by, tool, arguments):
        call = Call(time.monotonic(), self.name, by, tool, arguments)
        self._record.calls.append(call)
        try:
            yield call
        finally:
            call.ended = time.monotonic()
