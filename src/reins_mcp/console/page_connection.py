"""The connection to one open console page."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import orjson
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from reins_mcp.console import views
from reins_mcp.errors import ReinsError
from reins_mcp.messages.plain import plain
from reins_mcp.toolsets.fleet import Fleet

logger = logging.getLogger(__name__)

HandleRequest = Callable[[Fleet, dict[str, Any], str], Awaitable[dict[str, Any]]]

_LOOK_SEC = 0.2
_HEARTBEAT_SEC = 1
# The loop holds tasks weakly, and a stop must outlive the page that asked for it.
_answering: set[asyncio.Task[None]] = set()


class PageConnection:
    """Pushes changes of state to one authenticated page, and answers its requests."""

    def __init__(self, fleet: Fleet, handle_request: HandleRequest, connection: ServerConnection) -> None:
        self._fleet = fleet
        self._chosen = next(iter(fleet.hosts))
        """The robot whose views and trail the page shows."""
        self._handle_request = handle_request
        self._connection = connection

    async def run(self) -> None:
        """Serve the page until it disconnects. Requests are answered concurrently, so none delays a stop."""
        telling = asyncio.create_task(self._push_changes())
        try:
            async for text in self._connection:
                task = asyncio.create_task(self._answer(text))
                _answering.add(task)
                task.add_done_callback(_answering.discard)
        finally:
            telling.cancel()

    async def _push_changes(self) -> None:
        """Send each part that has changed. A browser slows a hidden page's timers, but not its socket."""
        told: dict[str, Any] = {}
        told_at = 0.0
        while True:
            parts = views.overview(self._fleet, self._chosen)
            changed = {name: part for name, part in parts.items() if told.get(name) != part}
            if changed or time.monotonic() - told_at > _HEARTBEAT_SEC:
                await self._send({"overview": changed})
                told, told_at = parts, time.monotonic()
            await asyncio.sleep(_LOOK_SEC)

    async def _answer(self, text: str | bytes) -> None:
        request: dict[str, Any] = {}
        with suppress(ValueError, TypeError):
            request = dict(orjson.loads(text))
        try:
            answer = await self._carry_out(request)
        except ReinsError as error:
            answer = error.result()
        except Exception as error:
            logger.exception("The console failed")
            answer = ReinsError(f"The console failed inside Reins: {error!r}.").result()
        await self._send({"id": request.get("id"), "answer": answer})

    async def _carry_out(self, request: dict[str, Any]) -> dict[str, Any]:
        match request:
            case {"op": "look", "at": str(view)} if view in views.LIVE:
                return await views.look(self._fleet, self._chosen, view)
            case {"op": "preview", "token": str(token)}:
                return views.preview(self._fleet, token)
            case {"op": "explain", "recording_id": str(recording_id)}:
                return await views.explain(self._fleet, self._chosen, recording_id)
            case {"op": "release"}:
                return await views.release(self._fleet, str(request.get("robot", "")))
            case {"op": "choose", "robot": str(name)}:
                self._chosen = self._fleet.name_of(name)
                return {"success": True}
        return await self._handle_request(self._fleet, request, "the console")

    async def _send(self, message: dict[str, Any]) -> None:
        with suppress(ConnectionClosed):
            await self._connection.send(orjson.dumps(plain(message)), text=True)
