"""`reins-mcp demo`: an MCP client that starts Reins on the simulator, as an agent's client would."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from reins_mcp.errors import ReinsError

if TYPE_CHECKING:
    from mcp import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `demo`."""
    parser.add_argument(
        "--as", dest="dialect", choices=("ros2", "ros1"), default="ros2", help="what the robot speaks"
    )


def run(args: argparse.Namespace) -> int:
    """Start a server on the simulator, call a few tools, and print their results. Keeps no file."""
    import asyncio

    from mcp import Client, StdioServerParameters

    async def talk(home: str) -> ReinsError | None:
        argv = ["-P", "-m", "reins_mcp", "--target", f"sim:{args.dialect}"]
        async with Client(
            StdioServerParameters(command=sys.executable, args=argv, env={"REINS_HOME": home})
        ) as client:
            try:
                await _converse(client)
            except ReinsError as error:  # The client would wrap it in exception groups.
                return error
        return None

    with tempfile.TemporaryDirectory(prefix="reins-demo-") as home:
        if error := asyncio.run(talk(home)):
            raise error
    return 0


async def _converse(client: "Client") -> None:
    async def call(
        tool: str, expected: Callable[[Any], object] = lambda result: result["success"], **arguments: Any
    ) -> Any:
        print(f"  > {tool} {json.dumps(arguments) if arguments else ''}", flush=True)
        result = (await client.call_tool(tool, arguments)).structured_content
        if not expected(result):
            raise ReinsError(f"The demo did not expect this from {tool}: {result}")
        return result

    print("Look")
    found = await call("get_capabilities")
    print(f"    ROS {found['ros_version']}, simulated. It has: {', '.join(found['capabilities'])}.")
    nearest = (await call("get_laser_scan"))["nearest"]
    print(
        f"    The nearest obstacle is {nearest['range_m']:.2f} m away, {nearest['sector'].replace('_', ' ')}."
    )

    print("Drive")
    moved = await call("move", direction="forward", distance_m=1)
    print(f"    {moved['state']}: {moved['distance_traveled_m']:.3f} m by odometry.")
    turned = await call("move", direction="rotate_left", angle_deg=90)
    print(f"    {turned['state']}: {turned['angle_turned_deg']:.1f} degrees.")

    print("Get refused")
    twist: dict[str, Any] = {"linear": {"x": 100}}
    message = {"twist": twist} if found["capabilities"]["base"]["type"].endswith("Stamped") else twist
    refused = await call(
        "publish_message",
        lambda result: result.get("error_code") == "SAFETY_REJECTED",
        topic="/cmd_vel",
        message=message,
    )
    print(f"    {refused['error_code']}: {refused['error']}")

    print("Stop")
    spin = await call("move", direction="rotate_right", angle_deg=720, wait_sec=1.5)
    print(f"    {spin['state']}: {spin['angle_turned_deg']:.0f} degrees so far.")
    stopped = await call("stop", lambda result: result["stopped"])
    print(f"    Cancelled {', '.join(stopped['cancelled'])}. The base is measured at rest.")
