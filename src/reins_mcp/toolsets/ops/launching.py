"""The tools for launches."""

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.links.launches import launch_arguments
from reins_mcp.robot.ops.infrastructure import SERVICES, Service, StartInfrastructure, is_bridged, is_running
from reins_mcp.robot.ops.launching import EndLaunch, StartLaunch, launcher_of
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

LaunchArguments = Annotated[
    Any, WithJsonSchema({"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "object"}]})
]


@tool("write")
async def launch(call: Call, package: str, launch_file: str, args: LaunchArguments = None) -> dict[str, Any]:
    """Start roslaunch or ros2 launch on the robot's host. It runs until kill_launch.

    Args:
        args: ["name:=value", ...] or {name: value}.
    """
    if not isinstance(args, dict | None) and not (
        isinstance(args, list) and all(isinstance(a, str) for a in args)
    ):
        raise InvalidArgumentError(f"args must be a list of name:=value or an object, not {args!r:.60}.")
    return await call.run(StartLaunch(call.robot, package, launch_file, launch_arguments(args or [])))


@tool("read")
async def list_launches(call: Call) -> dict[str, Any]:
    """The launches that run on the robot's host, whoever started them."""
    launcher = launcher_of(call.robot)
    return {"host": launcher.host, "launches": await launcher.running()}


@tool("write")
async def kill_launch(
    call: Call, handle: str, grace_sec: Annotated[float, Field(gt=0, le=30)] = 16
) -> dict[str, Any]:
    """End a launch and its nodes: SIGINT, then SIGTERM, then SIGKILL, and verify.

    Args:
        grace_sec: How long to wait after SIGINT.
    """
    return await call.run(EndLaunch(call.robot, handle, grace_sec))


@tool("write")
async def ensure_infrastructure(call: Call, target_services: list[Service] | None = None) -> dict[str, Any]:
    """Start any target_services not running. By default rosbridge and rosapi for a ws:// target, and
    otherwise robot_state_publisher."""
    robot = call.robot
    services = target_services or (SERVICES[:2] if is_bridged(robot) else SERVICES[2:])
    if all([await is_running(robot, service) for service in services]):
        return {"services": {service: {"status": "running"} for service in services}}
    return await call.run(StartInfrastructure(robot, services))
