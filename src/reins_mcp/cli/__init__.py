"""The command line. A command imports what it needs only when it runs, so that `stop` starts quickly."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from reins_mcp.cli import call, console, demo, doctor, init, operator, script, serve
from reins_mcp.errors import ReinsError
from reins_mcp.sim import main as sim


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"reins-mcp {version('reins-mcp')}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    """The parser of `reins-mcp`. Each command sets `run` to the function that carries it out."""
    parser = argparse.ArgumentParser(
        prog="reins-mcp",
        description="An MCP server that lets an AI agent work a robot without being able to run it away.",
        epilog="With no command, it serves: `reins-mcp --target sim`. See `reins-mcp serve --help`. "
        "Places, keep-out zones, recordings and the audit log are kept in REINS_HOME (default: ~/.reins).",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, add_arguments, run in (
        ("serve", "serve MCP (the default)", serve.add_arguments, serve.run),
        ("demo", "a short MCP conversation with the simulator", demo.add_arguments, demo.run),
        ("sim", "run the simulator alone, on loopback", sim.add_arguments, sim.run),
        ("call", "call one tool and print its result", call.add_arguments, call.run),
        ("doctor", "check a robot, and print the client configuration", doctor.add_arguments, doctor.run),
        ("init", "write cautious settings and a client entry for a robot", init.add_arguments, init.run),
        (
            "approve",
            "show what is pending, and ask whether to allow it",
            operator.add_approve,
            operator.approve,
        ),
        ("console", "open the operator's page of a running server", console.add_arguments, console.run),
        ("deny", "refuse something that is pending", operator.add_deny, operator.deny),
        ("script", "print a script or a mission that repeats an audit log", script.add_arguments, script.run),
        ("stop", "stop the robot of every running server", operator.add_stop, operator.stop),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_arguments(command)
        command.set_defaults(run=run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, by default `serve`, and return its exit status. An error of Reins gives status 2."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    args = make_parser().parse_args(words)
    if words[0] != "sim":
        logging.basicConfig(level=logging.WARNING, format="reins-mcp: %(message)s")
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would flush again on its way out, and report that.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ReinsError as error:
        print(f"reins-mcp: {error}\n{error.remediation}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
