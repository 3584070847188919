"""Run the simulated robot on loopback. The first line printed is its URL."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reins_mcp.errors import ReinsError
from reins_mcp.sim.parts import PARTS

if TYPE_CHECKING:
    from reins_mcp.sim.part import Part


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `reins-mcp sim` to a parser."""
    add = parser.add_argument
    add(
        "--port",
        type=int,
        help="the port to listen on; 0 picks a free one (default: 9090, or 31001 as yunji)",
    )
    add(
        "--as",
        dest="dialect",
        choices=("ros2", "ros1", "yunji"),
        default="ros2",
        help="what to speak (default: ros2)",
    )
    add("--map", type=Path, metavar="FILE.yaml", help="build the room from a ROS map")
    add("--start", type=float, nargs=3, metavar=("X", "Y", "YAW"), help="where in the room to start")
    add("--without", action="append", default=[], choices=PARTS, metavar="PART", help="leave a part out")
    add("--namespace", default="", metavar="NS", help="put the robot's nodes and topics under this name")
    add("--robots", type=int, metavar="N", help="put N robots in the room, as /robot1, /robot2 and so on")
    add("--sim-time", action="store_true", help="publish /clock, from 0, and stamp with it")
    add("--unstamped", action="store_true", help="take Twist on ROS 2, not TwistStamped")
    add("--twist-mux", action="store_true", help="put a twist_mux before /cmd_vel")
    add("--turtlesim", action="store_true", help="offer only /turtle1/cmd_vel and /turtle1/pose")
    add("--moveit", action="store_true", help="run a stand-in for MoveIt's move_group")
    add("--no-faults", dest="faults", action="store_false", help="be better behaved than upstream rosbridge")
    add("--slow-service", action="store_true", help="offer /slow, which answers after 3 s")
    add("--gimbal", type=int, default=0, metavar="N", help="use the Nth variation of the gimbal's motors")
    add("--seed", type=int, default=0, help="the seed of sensor noise and of chance faults (default: 0)")
    add("--log", type=Path, metavar="FILE", help="write what the robot receives as JSON lines")
    add("--control", action="store_true", help="take JSON lines on stdin, and exit soon after it ends")


def run(args: argparse.Namespace, more_parts: Sequence["type[Part]"] = ()) -> int:
    """Serve until interrupted or, with `--control`, until stdin ends. Return the exit status."""
    # The arrays are small, and a pool of BLAS threads only slows the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # until the world is built: little of that is garbage
    import asyncio

    from reins_mcp.sim.fleet import SimulatedFleet
    from reins_mcp.sim.simulation import Simulation, simulate

    logging.basicConfig(level=logging.WARNING, format="sim: %(message)s")
    try:
        asyncio.run(simulate(Simulation if args.robots is None else SimulatedFleet, args, more_parts))
    except ReinsError as error:
        print(f"{error} {error.remediation}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    except BrokenPipeError:  # Whoever started it has already gone. Python would try to flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
