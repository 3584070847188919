"""`reins-mcp console`: open the operator's page of a running server."""

import argparse
import os
import sys

from reins_mcp.cli.servers import ask_all
from reins_mcp.errors import InvalidArgumentError, NotFoundError, PermissionDeniedError
from reins_mcp.terminal import has_terminal, printable


def port_number(text: str) -> int:
    """Parse a TCP port for argparse."""
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `console`."""
    add = parser.add_argument
    add("server", metavar="SERVER", nargs="?", help="its target or process id (default: each that runs)")
    add("--port", type=port_number, default=0, metavar="N", help="listen here, as for an SSH tunnel")
    add("--no-browser", action="store_true", help="only print the link")


def run(args: argparse.Namespace) -> int:
    """Print a link to the console of each chosen server, and open it in a browser. Needs a terminal."""
    if not has_terminal():
        raise PermissionDeniedError(
            "The console can approve, so opening it needs a terminal.",
            "A person must run this, in a terminal of their own.",
        )
    running = {server: printable(answer["target"]) for server, answer in ask_all({"op": "pending"})}
    names = {server: f"{target} (process {server.pid})" for server, target in running.items()}
    chosen = [server for server, target in running.items() if args.server in (None, target, str(server.pid))]
    choices = f"Running: {', '.join(names.values())}."
    if not chosen:
        raise NotFoundError(f"No running server is {args.server}.", choices)
    if args.port and len(chosen) > 1:
        raise InvalidArgumentError("One port serves one console: name the server.", choices)
    status = 0
    for server in chosen:
        answer = server.ask({"op": "console", "port": args.port}) or {"error": "The server has gone."}
        if "links" not in answer:
            print(f"{names[server]}: {printable(answer['error'])}", file=sys.stderr)
            status = 1
            continue
        print(f"{names[server]}: {answer['links'][0]}", flush=True)
        if not args.no_browser:
            _open(answer["links"][1])
    if not status:
        print("Each link works for one browser, within ten minutes. Do not give it to the agent.")
    return status


def _open(link: str) -> None:
    import webbrowser

    # With no screen, Python would start a text browser, which cannot run the page.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        webbrowser.open(link)
