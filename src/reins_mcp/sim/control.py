"""`--control`: reads orders as JSON lines on stdin, and answers each with a JSON line on stdout.

An order is a command to the simulator itself, such as to inject a fault or report the ground truth. Its `op`
names a function from `Part.control_commands`, and its other keys are the arguments.
"""

import asyncio
import contextlib
import json
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.sim.clock import Clock
from reins_mcp.sim.journal import plain

LINGER_SEC = 1.5
"""How long the robot outlives its parent, so that the parent's guard can still stop it."""

ControlCommands = Mapping[str, Callable[..., dict[str, Any] | None]]


async def serve_control(control_commands: ControlCommands, clock: Clock) -> None:
    """Run the orders from stdin until it ends, then wait `LINGER_SEC` and return."""
    lines: asyncio.Queue[bytes] = asyncio.Queue()
    # A thread, since Windows cannot poll a pipe.
    threading.Thread(target=_read, args=(asyncio.get_running_loop(), lines), daemon=True).start()
    while line := await lines.get():
        clock.catch_up()
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(_answer(control_commands, line), default=plain), flush=True)
    await asyncio.sleep(LINGER_SEC)


def _read(loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[bytes]) -> None:
    # Not sys.stdin, whose lock a blocked reader would hold while Python shuts down.
    with open(sys.stdin.fileno(), "rb", closefd=False) as stream, contextlib.suppress(RuntimeError):
        for line in stream:
            loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, b"")


def _answer(control_commands: ControlCommands, line: bytes) -> dict[str, Any]:
    try:
        arguments = dict(json.loads(line))
        name = arguments.pop("op", None)
        if name not in control_commands:
            return {"error": f"There is no op {name}. There are: {', '.join(sorted(control_commands))}."}
        return control_commands[name](**arguments) or {"ok": True}
    except (TypeError, ValueError, ReinsError) as error:
        return {"error": str(error)}
