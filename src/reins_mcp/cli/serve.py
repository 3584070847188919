"""`reins-mcp serve`: the MCP server, over stdio or HTTP."""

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
    from reins_mcp.toolsets.fleet import Fleet


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return host.strip("[]") or "127.0.0.1", port_number(port)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `serve`."""
    add_robot_options(parser)
    add = parser.add_argument_group("streamable HTTP, in place of stdio").add_argument
    add("--http", type=_address, metavar="HOST:PORT", help="serve at /mcp; off loopback a token is required")
    add("--http-token-file", type=Path, metavar="FILE", help="holds the bearer token (or REINS_HTTP_TOKEN)")
    add(
        "--http-keys",
        type=Path,
        metavar="FILE",
        help="more tokens, each limited to reading or to some robots",
    )
    add("--http-cert", metavar="FILE", help="serve HTTPS, with this PEM file's certificate and key")


def run(args: argparse.Namespace) -> int:
    """Serve until the input ends or a signal comes. Then stop what Reins was driving, and exit."""
    gc.disable()  # Importing makes many objects, and little garbage.
    robots, token = settings_from(args), _token(args.http_token_file)

    from reins_mcp.server.sdk import import_server_side
    from reins_mcp.toolsets.catalogue import Catalogue

    import_server_side()
    catalogue = Catalogue(args.toolsets, args.names)
    if args.http:
        from reins_mcp.server.http import Endpoint, serve_http
        from reins_mcp.server.keys import read_keys
        from reins_mcp.toolsets.access import Access

        names = [each.target.name for each in robots if each.target.name]
        keys = read_keys(args.http_keys.expanduser(), names) if args.http_keys else {}
        if token and token in keys:
            raise SettingsError(f"The key {keys[token].key} has the token that allows everything.")
        keys = {**keys, **({} if token is None else {token: Access()})}
        endpoint = Endpoint(args.http[0], args.http[1], keys, args.http_cert)
        transport = functools.partial(serve_http, endpoint=endpoint, listener=endpoint.listen())
    elif args.http_token_file or args.http_keys or args.http_cert:
        raise SettingsError("--http-token-file, --http-keys and --http-cert mean nothing without --http.")
    else:
        from reins_mcp.server.stdio import serve_stdio

        transport = functools.partial(serve_stdio)

    async def serve(fleet: "Fleet") -> int:
        await transport(fleet, catalogue)
        return 0

    gc.freeze()  # A collection that walked them all would hold up a stop for a tenth of a second.
    gc.enable()
    run_and_exit(robots, serve, on_signal=0)


def _token(path: Path | None) -> str | None:
    # Taken out of the environment, so that nothing that Reins launches inherits it.
    inherited = os.environ.pop("REINS_HTTP_TOKEN", None)
    try:
        return path.expanduser().read_text("utf-8-sig").strip() if path else inherited
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{path} cannot be read as a token in UTF-8: {error}.") from error
