"""MCP over streamable HTTP. Every client shares the same robots and their gates."""

import contextlib
import ipaddress
import socket
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reins_mcp.errors import SettingsError
from reins_mcp.server.admission import Admission, peek
from reins_mcp.server.documents import ACCESS
from reins_mcp.server.keys import Keys, access_for
from reins_mcp.server.mcp_server import ARRIVED_AT, ReinsServer
from reins_mcp.toolsets.arguments import MAX_ARGUMENT_BYTES
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.fleet import Fleet

MIN_TOKEN_LENGTH = 16
_MAX_STOP_BYTES = 2**16
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_MAKE_ONE = (
    "Put a token in REINS_HTTP_TOKEN, or in the file that --http-token-file names. "
    "`openssl rand -hex 32` makes one."
)


@dataclass(frozen=True)
class Endpoint:
    """Where the HTTP server listens, with its access keys and TLS certificate."""

    host: str
    port: int
    keys: Keys = field(repr=False)
    """With none, every request is served."""
    certificate: str | None = None
    """A PEM file with the certificate chain and its private key."""

    def listen(self) -> socket.socket:
        """Bind the socket, before any robot is reached.

        Raises SettingsError for a weak token, an unusable address, or one outside loopback without a token.
        """
        for token, access in self.keys.items():
            if len(token) < MIN_TOKEN_LENGTH or not all("!" <= char <= "~" for char in token):
                whose = f" of {access.key}" if access.key else ""
                raise SettingsError(
                    f"The bearer token{whose} must be {MIN_TOKEN_LENGTH} or more ASCII characters "
                    "with no space.",
                    _MAKE_ONE,
                )
        try:
            family, _, _, _, address = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)[0]
            if not self.keys and not ipaddress.ip_address(address[0]).is_loopback:
                raise SettingsError(f"{self.host} is not loopback, so it needs a bearer token.", _MAKE_ONE)
            return socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            raise SettingsError(
                f"Reins cannot listen on {self.host}:{self.port}: {error}.", "Choose another --http address."
            ) from error


async def serve_http(fleet: Fleet, catalogue: Catalogue, endpoint: Endpoint, listener: socket.socket) -> None:
    """Serve until the process is told to end."""
    name = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
    reins = ReinsServer(fleet, catalogue)
    app: ASGIApp = reins.mcp.streamable_http_app(
        transport_security=_browser_guard(name, has_token=bool(endpoint.keys)),
        max_request_body_size=2 * MAX_ARGUMENT_BYTES,
    )
    app = _stops_first(app, reins.admission)
    if endpoint.keys:
        app = _behind_token(app, endpoint.keys)
    config = uvicorn.Config(app, ws="none", log_config=None, ssl_certfile=endpoint.certificate)
    try:
        config.load()
    except OSError as error:
        raise SettingsError(
            f"{endpoint.certificate} is not a certificate with its key: {error}.",
            "Give --http-cert one PEM file that holds both.",
        ) from error
    # Asyncio turns Nagle's delay off only on sockets of its own making; each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    scheme = "https" if endpoint.certificate else "http"
    print(
        f"reins-mcp: serving {scheme}://{name}:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True
    )
    await _Server(config).serve([listener])


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals stay with Reins: uvicorn would wait for its clients before the robot was stopped."""
        yield


def _browser_guard(name: str, *, has_token: bool) -> TransportSecuritySettings:
    """Keep web pages out. A page cannot know a token, so with one the robot may go by any name."""
    hosts = [f"{host}{port}" for host in (name, *_LOOPBACK_NAMES) for port in ("", ":*")]
    return TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")],
        validate_host=not has_token,
    )


def _stops_first(app: ASGIApp, admission: Admission) -> ASGIApp:
    async def ordered(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_again() -> Message:
            return read.pop(0) if read else await receive()

        read: list[Message] = []
        if scope["type"] == "http" and scope["method"] == "POST":
            scope[ARRIVED_AT], body = time.monotonic(), b""
            while not read or (read[-1].get("more_body") and len(body) <= _MAX_STOP_BYTES):
                read.append(await receive())
                body += read[-1].get("body", b"")
            if admission.is_stop(peek(body)):
                admission.hold()
            else:
                await admission.turn()
        await app(scope, receive_again, send)

    return ordered


def _behind_token(app: ASGIApp, keys: Keys) -> ASGIApp:
    """The SDK's own check comes with OAuth metadata, which would send clients looking for a login page."""
    refusal = PlainTextResponse("A bearer token is required.\n", 401, {"WWW-Authenticate": "Bearer"})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not (access := access_for(given.strip(), keys)):
                await refusal(scope, receive, send)
                return
            scope[ACCESS] = access
        await app(scope, receive, send)

    return guarded
