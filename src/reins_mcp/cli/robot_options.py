"""What the commands that reach a robot have in common."""

import argparse
import os
import sys
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from reins_mcp.settings.sections import Settings
    from reins_mcp.toolsets.fleet import Fleet


def add_robot_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose the robot, the mode, the file of settings and the tools."""
    add = parser.add_argument
    add(
        "--target",
        metavar="T",
        action="append",
        help="ws://HOST:PORT, wss://…, ros1, ros2, ssh://USER@HOST, yunji://HOST, sim, "
        "sim:ros1, sim:yunji or none (default: ws://localhost:9090). NAME=T, repeated, makes a fleet",
    )
    add("--mode", metavar="M", help="readonly, sim, unpowered or real (default: real; sim for the simulator)")
    add("--config", metavar="FILE", help="a YAML file of settings")
    add(
        "--toolsets",
        default="auto",
        metavar="LIST",
        help="auto, discovered, or names with commas (default: auto)",
    )
    add(
        "--names",
        metavar="PROJECT",
        help="list the tools as another server names them: rm_mcp, rosbridge-mcp, ros-mcp-server, "
        "ros2_manipulator_mcp or yunji-chassis-mcp",
    )


def settings_from(args: argparse.Namespace) -> list["Settings"]:
    """The checked settings of each robot, from the flags, the environment and the file."""
    from reins_mcp.settings.loading import load_robots

    robots = load_robots(os.environ, args.config, args.target or (), args.mode)
    for settings in robots:
        if settings.components:
            from reins_mcp.robot.discovery.kinds import read_entries

            read_entries(settings)
    return robots


def run_and_exit(
    robots: Sequence["Settings"], work: Callable[["Fleet"], Coroutine[Any, Any, int]], on_signal: int
) -> NoReturn:
    """Connect to the robots, run `work`, disconnect, and end the process with the status that it returned.

    After a signal the status is `on_signal`. Threads that are reading input are not waited for.
    """
    import asyncio

    from reins_mcp.server.lifetime import run_fleet
    from reins_mcp.server.memory import limit_fragmentation

    limit_fragmentation()
    status = asyncio.new_event_loop().run_until_complete(run_fleet(robots, work))
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(on_signal if status is None else status)
