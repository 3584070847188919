"""The operator's channel: how `reins-mcp approve`, `deny`, `stop` and `console` reach a running server.

The server listens on loopback, and leaves its port and a secret in a file that only its user can read. A
request and its answer are one JSON line each. A Unix socket would not do on Windows, or under
a long path.
"""

import asyncio
import hmac
import importlib
import itertools
import json
import logging
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from reins_mcp.errors import InvalidArgumentError, NotReadyError, ReinsError
from reins_mcp.messages.plain import plain
from reins_mcp.robot.fleet_stop import stop_fleet
from reins_mcp.robot.stopping import stop_everything
from reins_mcp.safety.approvals import Approvals
from reins_mcp.settings.home import write_atomically
from reins_mcp.toolsets.fleet import Fleet

if TYPE_CHECKING:
    from reins_mcp.console.site import Console

logger = logging.getLogger(__name__)

_REQUEST_TIMEOUT_SEC = 5
_channels = itertools.count()


async def handle_request(fleet: Fleet, request: dict[str, Any], by: str) -> dict[str, Any]:
    """Carry out an operator's request, and return its result. The caller must know that a person sent it."""
    try:
        result = await _carry_out(fleet, request, by)
    except ReinsError as error:
        result = error.result()
    target = ", ".join(fleet.hosts) or fleet.robots[0].settings.target.label
    answer: dict[str, Any] = plain({"success": True, **result, "target": target})
    return answer


async def _carry_out(fleet: Fleet, request: dict[str, Any], by: str) -> dict[str, Any]:
    every = [robot.gate.approvals for robot in fleet.robots]

    def holder(token: str) -> Approvals:
        return next((approvals for approvals in every if approvals.has(token)), every[0])

    match request:
        case {"op": "pending"}:
            return {"pending": [each.describe(ticket) for each in every for ticket in each.pending()]}
        case {"op": "approve", "token": str(token), "grant_sec": int(seconds) | float(seconds)}:
            holder(token).approve(token, by, seconds)
        case {"op": "deny", "token": str(token)}:
            holder(token).deny(token, by)
        case {"op": "revoke"}:
            for approvals in every:
                approvals.revoke_grants(by)
        case {"op": "stop"}:
            return await _stop(fleet, request.get("robot"), by, emergency=request.get("latch") is True)
        case _:
            raise InvalidArgumentError("That is not an operator's request.")
    return {}


async def _stop(fleet: Fleet, wanted: object, by: str, *, emergency: bool) -> dict[str, Any]:
    """Every robot, unless a name is given that one of them has."""
    if not fleet.has_names:
        return await stop_everything(fleet.robots[0], by, emergency=emergency)
    robots = dict(zip(fleet.hosts, fleet.robots, strict=True))
    named = {name: robot for name, robot in robots.items() if name == wanted}
    return await stop_fleet(named or robots, by, emergency=emergency)


class _RequestHandler:
    """Answers the channel's requests, and starts the console when it is first asked for."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.console: Console | None = None

    async def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        match request:
            case {"op": "console", "port": int(port)}:
                # In a thread, since the event loop may be renewing a moving robot's lease.
                site = await asyncio.to_thread(importlib.import_module, "reins_mcp.console.site")
                self.console = console = self.console or site.Console(self._fleet, handle_request)
                try:
                    return {"success": True, "links": [await console.link(port), await console.link(port)]}
                except ReinsError as error:
                    return error.result()
        return await handle_request(self._fleet, request, "the operator")


@asynccontextmanager
async def operator_channel(fleet: Fleet) -> AsyncIterator[None]:
    """Listen for operator commands during the block, and announce that in `REINS_HOME/servers`.

    While that file cannot be written, no write to a robot starts.
    """
    secret, handler = secrets.token_urlsafe(32), _RequestHandler(fleet)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, RecursionError):
            request = json.loads(await asyncio.wait_for(reader.readline(), _REQUEST_TIMEOUT_SEC))
            if isinstance(request, dict) and hmac.compare_digest(
                str(request.get("secret")).encode(), secret.encode()
            ):
                writer.write(json.dumps(await handler.answer(request)).encode() + b"\n")
                await writer.drain()
        writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    # A Python program may connect several times.
    server_file = (
        fleet.home / "servers" / f"{os.getpid()}{f'-{number}' if (number := next(_channels)) else ''}.json"
    )
    content = {"pid": os.getpid(), "port": server.sockets[0].getsockname()[1], "secret": secret}

    def require_card() -> None:
        """The disk may have been full at the start, or the file deleted since."""
        try:
            if not server_file.exists():
                write_atomically(server_file, json.dumps(content).encode())
        except OSError as error:
            raise NotReadyError(
                f"{server_file} cannot be written ({error.strerror}), so `reins-mcp stop` could not find "
                "this server, and it starts nothing.",
                "Free some disk space, or point REINS_HOME at a writable folder. Stopping still works.",
            ) from error

    for host in fleet.hosts.values():
        host.before_write.append(require_card)
    try:
        with suppress(OSError):  # A killed server may have had this process id.
            server_file.unlink()
        require_card()
    except NotReadyError as error:
        logger.error("%s", error)
    try:
        yield
    finally:
        server.close()
        if handler.console:
            handler.console.close()
        with suppress(OSError):
            server_file.unlink()
