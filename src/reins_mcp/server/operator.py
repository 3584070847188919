"""The operator's channel: how `reins-mcp approve`, `deny`, `stop` and `console` reach a running server.

The server listens on loopback, and leaves its port and a secret in a file that only its user can read. A
request and its answer are one JSON line each. A Unix socket would not do on Windows, or under
a long path.
"""

import asyncio
import hmac
import importlib
import json
import logging
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from reins_mcp.errors import InvalidArgumentError, ReinsError
from reins_mcp.messages.plain import plain
from reins_mcp.robot.stopping import stop_everything
from reins_mcp.settings.home import write_atomically
from reins_mcp.toolsets.host import Host

if TYPE_CHECKING:
    from reins_mcp.console.site import Console

logger = logging.getLogger(__name__)

_REQUEST_TIMEOUT_SEC = 5


async def obey(host: Host, request: dict[str, Any], by: str) -> dict[str, Any]:
    """Carry out an operator's request. Whoever calls this has made sure that a person sent it."""
    robot, approvals = host.robot, host.robot.gate.approvals
    try:
        match request:
            case {"op": "pending"}:
                result: dict[str, Any] = {
                    "pending": [approvals.describe(ticket) for ticket in approvals.pending()]
                }
            case {"op": "approve", "token": str(token), "grant_sec": int(seconds) | float(seconds)}:
                approvals.approve(token, by, seconds)
                result = {}
            case {"op": "deny", "token": str(token)}:
                approvals.deny(token, by)
                result = {}
            case {"op": "revoke"}:
                approvals.revoke_grants(by)
                result = {}
            case {"op": "stop"}:
                result = await stop_everything(robot, by, emergency=request.get("latch") is True)
            case _:
                raise InvalidArgumentError("That is not an operator's request.")
    except ReinsError as error:
        result = error.result()
    answer: dict[str, Any] = plain({"success": True, **result, "target": robot.settings.target.label})
    return answer


class _Desk:
    """Answers the channel's requests, and starts the console when it is first asked for."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.console: Console | None = None

    async def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        match request:
            case {"op": "console", "port": int(port)}:
                # In a thread, since the event loop may be renewing a moving robot's lease.
                site = await asyncio.to_thread(importlib.import_module, "reins_mcp.console.site")
                self.console = console = self.console or site.Console(self._host, obey)
                try:
                    return {"success": True, "links": [await console.link(port), await console.link(port)]}
                except ReinsError as error:
                    return error.result()
        return await obey(self._host, request, "the operator")


@asynccontextmanager
async def operator_channel(host: Host) -> AsyncIterator[None]:
    secret, desk = secrets.token_urlsafe(32), _Desk(host)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, RecursionError):
            request = json.loads(await asyncio.wait_for(reader.readline(), _REQUEST_TIMEOUT_SEC))
            if isinstance(request, dict) and hmac.compare_digest(
                str(request.get("secret")).encode(), secret.encode()
            ):
                writer.write(json.dumps(await desk.answer(request)).encode() + b"\n")
                await writer.drain()
        writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    card = host.home / "servers" / f"{os.getpid()}.json"
    content = {"pid": os.getpid(), "port": server.sockets[0].getsockname()[1], "secret": secret}
    try:
        write_atomically(card, json.dumps(content).encode())
    except OSError as error:
        logger.error("`reins-mcp approve` and `reins-mcp stop` cannot find this server: %s", error)
    try:
        yield
    finally:
        server.close()
        if desk.console:
            desk.console.close()
        with suppress(OSError):
            card.unlink()
