"""`reins-mcp script`: an audit log as a program that repeats it. Nothing is run."""

import argparse
import json
import sys
from pathlib import Path

from reins_mcp.errors import NotFoundError
from reins_mcp.settings.home import home_folder
from reins_mcp.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `script`."""
    add = parser.add_argument
    add("log", metavar="LOG", type=Path, nargs="?", help="an audit log (default: the latest)")
    add("--mission", action="store_true", help="print the arguments of run_mission, in place of Python")
    add("--config", metavar="FILE", type=Path, help="the settings that the script connects with")


def run(args: argparse.Namespace) -> int:
    """Print an audit log's commands as a Python program, or as the arguments of `run_mission`."""
    from reins_mcp.api.scripts import as_mission, as_script, read_run

    folder = home_folder() / "audit"
    if not (log := args.log or max(folder.glob("*.jsonl"), default=None)):
        raise NotFoundError(f"{folder} holds no audit log.", "Give one, or set REINS_HOME.")
    found = read_run(log.expanduser())
    if args.mission:
        mission, left_out = as_mission(found)
        print(json.dumps(mission, indent=2))
        sys.stderr.writelines(f"{printable(sentence)}\n" for sentence in left_out)
    else:
        sys.stdout.buffer.write(
            as_script(found, args.config and args.config.expanduser().absolute()).encode()
        )
    return 0
