"""MCP over streamable HTTP. Every client shares the one robot and its gate."""

import contextlib
import hmac
import ipaddress
import socket
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from reins_mcp.errors import SettingsError
from reins_mcp.server.mcp_server import ReinsServer
from reins_mcp.toolsets.arguments import MAX_ARGUMENT_BYTES
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.host import Host

MIN_TOKEN_LENGTH = 16
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_MAKE_ONE = (
    "Put a token in REINS_HTTP_TOKEN, or in the file that --http-token-file names. "
    "`openssl rand -hex 32` makes one."
)


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    token: str | None = field(repr=False)
    certificate: str | None = None
    """A PEM file with the certificate chain and its private key."""

    def listen(self) -> socket.socket:
        """Take the address, before any robot is reached. Without a token it must be on loopback."""
        if self.token is not None and not (
            len(self.token) >= MIN_TOKEN_LENGTH and all("!" <= char <= "~" for char in self.token)
        ):
            raise SettingsError(
                f"The bearer token must be {MIN_TOKEN_LENGTH} or more ASCII characters with no space.",
                _MAKE_ONE,
            )
        try:
            family, _, _, _, address = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)[0]
            if self.token is None and not ipaddress.ip_address(address[0]).is_loopback:
                raise SettingsError(f"{self.host} is not loopback, so it needs a bearer token.", _MAKE_ONE)
            return socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            raise SettingsError(
                f"Reins cannot listen on {self.host}:{self.port}: {error}.", "Choose another --http address."
            ) from error


async def serve_http(host: Host, catalogue: Catalogue, endpoint: Endpoint, listener: socket.socket) -> None:
    """Serve until the process is told to end."""
    name = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
    app: ASGIApp = ReinsServer(host, catalogue).mcp.streamable_http_app(
        transport_security=_browser_guard(name, has_token=endpoint.token is not None),
        max_request_body_size=2 * MAX_ARGUMENT_BYTES,
    )
    if endpoint.token is not None:
        app = _behind_token(app, endpoint.token)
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


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    """The SDK's own check comes with OAuth metadata, which would send clients looking for a login page."""
    refusal = PlainTextResponse("A bearer token is required.\n", 401, {"WWW-Authenticate": "Bearer"})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
                await refusal(scope, receive, send)
                return
        await app(scope, receive, send)

    return guarded
