"""`reins-mcp serve`."""

import argparse
import functools
import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING

from reins_mcp.cli.console import port_number
from reins_mcp.cli.robot_options import add_robot_options, run_and_exit, settings_from
from reins_mcp.errors import SettingsError

if TYPE_CHECKING:
    from reins_mcp.toolsets.host import Host


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return host.strip("[]") or "127.0.0.1", port_number(port)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_options(parser)
    add = parser.add_argument_group("streamable HTTP, in place of stdio").add_argument
    add("--http", type=_address, metavar="HOST:PORT", help="serve at /mcp; off loopback a token is required")
    add("--http-token-file", type=Path, metavar="FILE", help="holds the bearer token (or REINS_HTTP_TOKEN)")
    add("--http-cert", metavar="FILE", help="serve HTTPS, with this PEM file's certificate and key")


def run(args: argparse.Namespace) -> int:
    gc.disable()  # Importing makes many objects, and little garbage.
    settings, token = settings_from(args), _token(args.http_token_file)

    from reins_mcp.toolsets.catalogue import Catalogue

    catalogue = Catalogue(args.toolsets, args.names)
    if args.http:
        from reins_mcp.server.http import Endpoint, serve_http

        endpoint = Endpoint(args.http[0], args.http[1], token, args.http_cert)
        transport = functools.partial(serve_http, endpoint=endpoint, listener=endpoint.listen())
    elif args.http_token_file or args.http_cert:
        raise SettingsError("--http-token-file and --http-cert mean nothing without --http.")
    else:
        from reins_mcp.server.stdio import serve_stdio

        transport = functools.partial(serve_stdio)

    async def serve(host: "Host") -> int:
        await transport(host, catalogue)
        return 0

    gc.freeze()  # A collection that walked them all would hold up a stop for a tenth of a second.
    gc.enable()
    run_and_exit(settings, serve, on_signal=0)


def _token(path: Path | None) -> str | None:
    # Taken out of the environment, so that nothing that Reins launches inherits it.
    inherited = os.environ.pop("REINS_HTTP_TOKEN", None)
    try:
        return path.expanduser().read_text("utf-8-sig").strip() if path else inherited
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{path} cannot be read as a token in UTF-8: {error}.") from error
