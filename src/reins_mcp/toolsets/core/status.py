"""What the robot can do, and how it is."""

import asyncio
import math
import time
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError, ReinsError, SensorStaleError
from reins_mcp.robot.base.battery import describe_battery
from reins_mcp.robot.base.odometry import Odometry, describe_pose
from reins_mcp.robot.discovery.capability import Absent
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.robot.transforms import frame_name
from reins_mcp.robot.yunji.queries import read_status
from reins_mcp.settings.sections import LEVELS
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import resource, tool

_TF_WAIT_SEC = 2
_BATTERY_WAIT_SEC = 1.5
_BATTERY_STALE_SEC = 30


@tool("read")
async def get_capabilities(call: Call) -> dict[str, Any]:
    """What this robot can do and how sure that is, with the mode and the safety limits. Call this first."""
    return await capabilities.function(call)


@resource("robot://capabilities")
async def capabilities(call: Call) -> dict[str, Any]:
    """What the robot can do, with the mode and the safety limits."""
    robot, link = call.robot, call.robot.link
    result: dict[str, Any] = {"ros_version": None, "capabilities": {}}
    try:
        found = await robot.discovery.current()
    except ReinsError as error:
        result["connection_problem"] = {"error": str(error), "remediation": error.remediation}
    else:
        result = {
            "ros_version": None if link.target.is_yunji else found.survey.reader.ros_version,
            "ros_distro": found.survey.reader.distro,
            "capabilities": {name: capability.describe() for name, capability in found.present().items()},
            "missing": {name: gap.reason for name, gap in found.findings.items() if isinstance(gap, Absent)},
        }
    if link.malformed_frames:
        result["warnings"] = [
            f"{link.malformed_frames} malformed frames were ignored. The last: {link.last_malformed}"
        ]
    return {
        "connected": link.connected,
        "target": link.target.label,
        "link": {
            "since_unix": link.connected_since_unix,
            "subscriptions": link.subscriptions,
            "pending_calls": sum(command.tool == "call_service" for command in robot.gate.commands.active()),
        },
        "mode": robot.settings.mode,
        "level": LEVELS[robot.settings.mode],
        "emergency_stop": robot.gate.latch.is_set,
        "grants_sec": {kind: round(left) for kind, left in robot.gate.approvals.grants().items()},
        **result,
        "limits": robot.settings.safety.model_dump(),
    }


@tool("read")
async def get_state(call: Call, frame: str | None = None) -> dict[str, Any]:
    """The base's pose and velocity, the battery, and the running commands.

    Args:
        frame: Give the pose in this TF frame, such as map. By default the odometry's.
    """
    return await state.function(call, frame)


@resource("robot://state")
async def state(call: Call, frame: str | None = None) -> dict[str, Any]:
    """The base's pose and velocity, the battery, and the running commands."""
    robot = call.robot
    motion, battery = await asyncio.gather(_motion(robot, frame), _battery(robot), return_exceptions=True)
    gate = {
        "active_commands": [command.describe() for command in robot.gate.commands.active()],
        "emergency_stop": robot.gate.latch.is_set,
    }
    if isinstance(motion, BaseException):
        if isinstance(motion, ReinsError):
            motion.data |= gate
        raise motion
    if robot.settings.target.is_yunji:
        status = await read_status(robot)
        gate["chassis"] = status.model_dump(exclude={"current_pose", "power_percent"}, exclude_none=True)
        gate["emergency_stop"] = robot.gate.latch.is_set or status.is_stopped
    return {**motion, "battery": None if isinstance(battery, BaseException) else battery, **gate}


@resource("robot://audit")
async def audit(call: Call) -> dict[str, Any]:
    """The latest entries of the audit log, newest first."""
    log = call.robot.gate.audit
    return {"path": log.path, "entries": list(reversed(log.recent))}


async def _motion(robot: Robot, frame: str | None) -> dict[str, Any]:
    try:
        source = await robot.discovery.require("odometry")
    except CapabilityUnavailableError as error:
        if "setting" in error.data:
            raise
        unknown = dict.fromkeys(("pose", "linear_velocity_mps", "angular_velocity_rps", "is_moving"))
        return {**unknown, "warnings": [str(error)]}
    stale_sec = robot.settings.safety.odom_stale_sec
    reading = await robot.feeds.read(source.topic, FIRST_MESSAGE_SEC, source.type)
    if reading is None:
        raise SensorStaleError(f"The odometry on {source.topic} is silent.")
    odometry = Odometry.read(reading)
    pose, frame = odometry.pose, frame_name(frame or odometry.frame)
    if frame != odometry.frame:
        async with robot.transforms() as tree:
            pose = await tree.wait(frame, odometry.frame, _TF_WAIT_SEC, _TF_WAIT_SEC) @ pose
    freshness = reading.freshness(stale_sec)
    return {
        "pose": describe_pose(pose, frame),
        "linear_velocity_mps": round(odometry.velocity.vx, 4) + 0,
        "lateral_velocity_mps": round(odometry.velocity.vy, 4) + 0,
        "angular_velocity_rps": round(odometry.velocity.wz, 4) + 0,
        "is_moving": None if freshness["stale"] else odometry.is_moving,
        **freshness,
    }


async def _battery(robot: Robot) -> dict[str, Any] | None:
    source = (await robot.discovery.current(math.inf)).usable("battery")
    if source is None:
        return None
    feed = await robot.feeds.open(source.topic, source.type)
    # A silent battery is waited for once, not at every call.
    reading = feed.latest or await feed.next(feed.opened + _BATTERY_WAIT_SEC - time.monotonic())
    return {**describe_battery(reading.message), **reading.freshness(_BATTERY_STALE_SEC)} if reading else None
