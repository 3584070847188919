"""One TCP connection to a chassis."""

import asyncio
import logging
import uuid
from collections.abc import Callable, Mapping
from typing import Any, Self
from urllib.parse import urlsplit

from reins_mcp.errors import RobotError, UnreachableError
from reins_mcp.links.writes import Message
from reins_mcp.links.yunji.api import DEFAULT_PORT, spell_request
from reins_mcp.links.yunji.stream import ObjectStream

logger = logging.getLogger(__name__)

OPEN_TIMEOUT_SEC = 5
_CHECK_ADDRESS = "Check that the chassis is on, that this machine is on its network, and the address."


class Socket(asyncio.Protocol):
    """Matches replies by uuid, and hands callbacks and notifications to `on_frame`.

    Nothing marks the end of a request, so the next is written only when the last is answered, even if its
    caller has given up. One that is never answered ends the connection. None is ever sent again.
    """

    _transport: asyncio.Transport

    def __init__(self, url: str) -> None:
        self.on_frame: Callable[[Message], None] = lambda frame: None
        self.on_malformed: Callable[[str], None] = lambda reason: None
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._url = url
        self._stream = ObjectStream(self._ignore)
        self._turn = asyncio.Lock()
        self._awaited: tuple[str, asyncio.Future[Message | None]] | None = None
        self._reason: str | None = None

    @classmethod
    async def open(cls, url: str) -> Self:
        """Connect to `yunji://HOST[:PORT]`. Raises UnreachableError if that fails."""
        address, socket = urlsplit(url), cls(url)
        try:
            async with asyncio.timeout(OPEN_TIMEOUT_SEC):
                socket._transport, _ = await asyncio.get_running_loop().create_connection(
                    lambda: socket, address.hostname or "", address.port or DEFAULT_PORT
                )
        except (OSError, UnicodeError) as error:
            reason = str(error) or "no answer"
            raise UnreachableError(f"Cannot reach {url}: {reason}.", _CHECK_ADDRESS) from error
        return socket

    @property
    def reason(self) -> str:
        """Why the connection ended."""
        return self._reason or f"The connection to {self._url} was lost."

    async def ask(self, path: str, parameters: Mapping[str, Any], timeout_sec: float) -> Message:
        """Send a request and return the whole reply.

        Any status but OK raises RobotError with `chassis_status`. A timeout closes the connection and raises
        UnreachableError.
        """
        request_id = uuid.uuid4().hex
        request = spell_request(path, parameters, request_id)
        await self._turn.acquire()
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Message | None] = loop.create_future()
        answer.add_done_callback(lambda _: self._turn.release())
        self._awaited = (request_id, answer)
        if self._transport.is_closing():
            answer.set_result(None)
        else:
            self._transport.write(request)
            silence = f"{self._url} did not answer {path} in {timeout_sec:g} s."
            timer = loop.call_later(timeout_sec, self.close, silence)
            answer.add_done_callback(lambda _: timer.cancel())
        reply = await asyncio.shield(answer)
        if reply is None:
            raise UnreachableError(self.reason)
        if (status := reply.get("status")) != "OK":
            detail = f" ({reply['error_message']!s:.200})" if reply.get("error_message") else ""
            raise RobotError(
                f"The chassis answered {path} with {status!s:.60}{detail}.",
                "Check get_chassis_status and get_diagnosis_result. Older firmware lacks some requests.",
                chassis_status=status,
            )
        return reply

    def close(self, reason: str | None = None) -> None:
        """Drop the connection at once. The first reason that is given becomes `reason`."""
        self._reason = self._reason or reason
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        """Dispatch each complete JSON object. One that is too long ends the connection."""
        try:
            for frame in self._stream.feed(data):
                self._dispatch(frame)
        except OverflowError as error:
            self.close(f"The connection to {self._url} was dropped: {error}.")

    def connection_lost(self, exc: Exception | None) -> None:
        """Resolve `closed`, and fail the request that awaits a reply."""
        self.closed.set_result(None)
        if self._awaited and not self._awaited[1].done():
            self._awaited[1].set_result(None)

    def _dispatch(self, frame: Message) -> None:
        if frame.get("type") != "response":
            try:
                self.on_frame(frame)
            except (ValueError, TypeError, KeyError) as error:
                self._ignore(f"{error!r:.200}")
        elif self._awaited and frame.get("uuid") == self._awaited[0] and not self._awaited[1].done():
            self._awaited[1].set_result(frame)
        else:
            self._ignore("a response matches no request")

    def _ignore(self, reason: str) -> None:
        logger.warning("A malformed frame from %s was ignored: %s", self._url, reason)
        self.on_malformed(reason)
