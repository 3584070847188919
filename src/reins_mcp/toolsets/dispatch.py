"""Calling a tool: strict arguments, a deadline, and a result whatever happens."""

import asyncio
import dataclasses
import logging
import time
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from reins_mcp.errors import DeadlineError, ReinsError, UnreachableError
from reins_mcp.robot.ops.rosbridge_starter import RosbridgeStarter
from reins_mcp.safety.approvals import Ticket
from reins_mcp.safety.caller import Ask, Caller
from reins_mcp.toolsets.call import Call, CallContext, OnProgress
from reins_mcp.toolsets.declaring import DEFAULT_WAIT_SEC, Tool
from reins_mcp.toolsets.host import Host
from reins_mcp.toolsets.reply import Reply

logger = logging.getLogger(__name__)

_UNBOUND = ("confirm_token", "wait_sec")


async def dispatch(
    host: Host,
    tool: Tool,
    given: Mapping[str, Any],
    ask: Ask | None = None,
    on_progress: OnProgress | None = None,
    context: CallContext | None = None,
    began: float | None = None,
) -> Reply:
    """Run a tool. A failure is returned as a result; only cancellation is raised.

    `began` is the monotonic time at which the call arrived, by default now. If the robot has been stopped
    since then, the call starts no command.
    """
    context = context or CallContext()
    caller = Caller(tool.function.__name__, {}, began=began or time.monotonic(), key=context.access.key)
    call = Call(host, host.robot, caller, on_progress=on_progress, context=context)
    try:
        outcome = await invoke(call, tool, given, ask)
    except ReinsError as error:
        if tool.is_gated:
            call.robot.gate.record_refusal(call.caller, error)
        outcome = error.result()
    except Exception as error:
        logger.exception("%s failed", tool.name)
        outcome = ReinsError(f"{tool.name} failed inside Reins: {error!r}.").result()
    reply = outcome if isinstance(outcome, Reply) else Reply(outcome)
    simulated = {"simulated": True} if host.robot.is_simulated else {}
    data = tool.present({"success": True, **reply.data, **simulated}, call.caller.arguments)
    return dataclasses.replace(reply, data=data)


async def invoke(
    call: Call, tool: Tool, given: Mapping[str, Any], ask: Ask | None = None
) -> dict[str, Any] | Reply:
    """Check the arguments and run a tool within its deadline. A failure is raised."""

    async def ask_with_deadline_paused(ticket: Ticket) -> bool:
        assert ask
        with call.deadline_paused():
            return await ask(ticket)

    values = tool.read(given)
    call.wait_sec = values.get("wait_sec", DEFAULT_WAIT_SEC)
    call.caller = Caller(
        call.caller.tool,
        {
            name: to_jsonable_python(value)
            for name, value in values.items()
            if name not in _UNBOUND and value is not None
        },
        confirm_token=values.get("confirm_token"),
        timeout_sec=values.get("timeout_sec") if tool.effect == "command" else None,
        ask=ask_with_deadline_paused if ask else None,
        began=call.caller.began,
        key=call.caller.key,
    )
    arguments = {name: values[name] for name in tool.parameters}
    try:
        return await _attempt(call, tool, arguments)
    except UnreachableError as error:
        # A command that has started returns its failure, so nothing is ever sent twice. A stop never waits.
        if tool.effect == "stop" or not await call.robot.part(RosbridgeStarter).try_start(error):
            raise
    return await _attempt(call, tool, arguments)


async def _attempt(call: Call, tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any] | Reply:
    deadline = asyncio.timeout(tool.deadline_sec)
    try:
        async with deadline as call.deadline:
            return await tool.function(call, **arguments)
    except TimeoutError:
        if not deadline.expired():
            raise
        raise DeadlineError(
            f"{tool.name} did not finish within its deadline of {tool.deadline_sec:g} s."
        ) from None
    finally:
        call.deadline = None
