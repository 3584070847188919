"""The console's web server: its static files, and the authentication of browsers.

The page speaks over one WebSocket, because a browser queues HTTP requests six to a host and STOP must never
wait. A link holds a code that works once, because a link ends up in the browser's history and command line;
the page trades it for the key. Neither travels in a cookie, which would be sent to every other port too.
"""

import asyncio
import hmac
import json
import re
import secrets
import time
from contextlib import suppress
from http import HTTPStatus
from importlib.resources import files

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from reins_mcp.console.page_connection import HandleRequest, PageConnection
from reins_mcp.errors import BusyError
from reins_mcp.toolsets.fleet import Fleet

LINK_LIFE_SEC = 600
NOT_LET_IN = 4401
_GREETING_SEC = 10
# Any port, since an SSH tunnel may end on another one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src ws://{host}; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)


class Console:
    """Serves the operator's page on loopback. `handle_request` carries out its approvals and stops."""

    def __init__(self, fleet: Fleet, handle_request: HandleRequest) -> None:
        self._fleet = fleet
        self._handle_request = handle_request
        self._key = secrets.token_urlsafe(32)
        self._codes: dict[str, float] = {}
        self._listeners: dict[int, Server] = {}
        self._files = {f"/{file.name}": file.read_bytes() for file in (files(__package__) / "page").iterdir()}

    async def link(self, port: int = 0) -> str:
        """Return a URL that admits one browser within `LINK_LIFE_SEC`, listening on `port` if need be.

        Port 0 means one that already listens, or any free one. Raises BusyError if the port is taken.
        """
        port = port or next(iter(self._listeners), 0)
        if port not in self._listeners:
            try:
                listener = await serve(
                    self._welcome, "127.0.0.1", port, process_request=self._route, compression=None
                )
            except OSError as error:
                raise BusyError(
                    f"The console cannot listen on port {port}: {error.strerror}.", "Choose another --port."
                ) from error
            port = next(iter(listener.sockets)).getsockname()[1]
            self._listeners[port] = listener
        code = secrets.token_urlsafe(16)
        self._codes[code] = time.monotonic() + LINK_LIFE_SEC
        return f"http://127.0.0.1:{port}/#{code}"

    def close(self) -> None:
        """Stop listening, and disconnect the open pages."""
        for listener in self._listeners.values():
            listener.close()

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        host = ",".join(request.headers.get_all("Host"))
        if not _LOOPBACK.fullmatch(host):
            return connection.respond(HTTPStatus.MISDIRECTED_REQUEST, "The console is only on loopback.\n")
        if request.path == "/socket":
            if request.headers.get_all("Origin") == [f"http://{host}"]:
                return None
            return connection.respond(HTTPStatus.FORBIDDEN, "Only the console's own page may connect.\n")
        path = "/index.html" if request.path == "/" else request.path
        if path not in self._files:
            return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.\n")
        headers = {
            "Content-Type": f"{_TYPES.get(path.rpartition('.')[2], 'text/plain')}; charset=utf-8",
            "Content-Length": str(len(self._files[path])),
            "Content-Security-Policy": _POLICY.format(host=host),
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
            "Connection": "close",
        }
        return Response(HTTPStatus.OK, "OK", Headers(headers), self._files[path])

    async def _welcome(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed, TimeoutError):
            if not self._admits(await asyncio.wait_for(connection.recv(), _GREETING_SEC)):
                await connection.close(NOT_LET_IN, "This link is used or expired.")
                return
            await connection.send(json.dumps({"key": self._key}))
            await PageConnection(self._fleet, self._handle_request, connection).run()

    def _admits(self, greeting: str | bytes) -> bool:
        """A greeting is a code and a key with a space between, of which one must be good."""
        code, _, key = str(greeting).partition(" ")
        is_fresh = self._codes.pop(code, 0) > time.monotonic()
        return is_fresh or hmac.compare_digest(key.encode(), self._key.encode())
