"""What the robot can do, and how it is."""

import asyncio
import math
import time
from typing import Any

from reins_mcp.components.base.battery import describe_battery
from reins_mcp.components.base.zones import Zones
from reins_mcp.errors import CapabilityUnavailableError, ReinsError, SafetyRejectedError
from reins_mcp.robot.component import Component, choose, own_components
from reins_mcp.robot.discovery.capability import Absent
from reins_mcp.robot.odometry_state import describe_motion, unknown_motion
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import LEVELS
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.catalogue import toolset_failures
from reins_mcp.toolsets.declaring import resource, tool

_BATTERY_WAIT_SEC = 1.5
_BATTERY_STALE_SEC = 30


@tool("read")
async def get_capabilities(call: Call) -> dict[str, Any]:
    """What this robot can do, the mode, the limits, and its `components`. If several fit a tool, name
    one in `component`. Call this first."""
    return await capabilities.function(call)


@resource("robot://capabilities")
async def capabilities(call: Call) -> dict[str, Any]:
    """What the robot can do, with the mode and the safety limits."""
    robot, link = call.robot, call.robot.link
    result: dict[str, Any] = {"ros_version": None, "capabilities": {}, "components": []}
    try:
        found = await robot.discovery.current()
    except ReinsError as error:
        result["connection_problem"] = {"error": str(error), "remediation": error.remediation}
    else:
        result = {
            "ros_version": None if link.target.is_yunji else found.survey.reader.ros_version,
            "ros_distro": found.survey.reader.distro,
            "capabilities": {name: capability.describe() for name, capability in found.present().items()},
            "components": [each.describe() for each in found.of(Component) if each.is_own],
            "missing": {name: gap.reason for name, gap in found.findings.items() if isinstance(gap, Absent)},
        }
    warnings = [*robot.discovery.missing, *robot.discovery.plugin_faults, *toolset_failures().values()]
    limits = robot.settings.safety.model_dump()
    try:
        stored = [zone for zone in robot.part(Zones).all() if zone.path]
    except SafetyRejectedError as error:
        warnings.append(str(error))
    else:
        limits["keep_out"] |= {zone.name: {"frame": zone.frame, "polygon": zone.polygon} for zone in stored}
    if link.malformed_frames:
        warnings.append(
            f"{link.malformed_frames} malformed frames were ignored. The last: {link.last_malformed}"
        )
    if warnings:
        result["warnings"] = warnings
    return {
        "connected": link.connected,
        "target": link.target.label,
        **({"namespace": link.target.namespace} if link.target.namespace else {}),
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
        "limits": limits,
    }


@tool("read")
async def get_state(call: Call, frame: str | None = None, component: str | None = None) -> dict[str, Any]:
    """The base's pose and velocity, the battery, and the running commands.

    Args:
        frame: Give the pose in this TF frame, such as map. By default the odometry's.
    """
    return await state.function(call, frame, component)


@resource("robot://state")
async def state(call: Call, frame: str | None = None, component: str | None = None) -> dict[str, Any]:
    """The base's pose and velocity, the battery, and the running commands."""
    robot = call.robot
    motion, battery = await asyncio.gather(
        _motion(robot, frame, component), _battery(robot), return_exceptions=True
    )
    gate: dict[str, Any] = {
        "active_commands": [command.describe() for command in robot.gate.commands.active()],
        "emergency_stop": robot.gate.latch.is_set,
    }
    if isinstance(motion, BaseException):
        if isinstance(motion, ReinsError):
            motion.data |= gate
        raise motion
    for each in own_components(robot):
        own = await each.robot_state()
        if warnings := own.pop("warnings", None):
            motion["warnings"] = list(dict.fromkeys([*motion.get("warnings", ()), *warnings]))
        gate |= own
    return {**motion, "battery": None if isinstance(battery, BaseException) else battery, **gate}


@resource("robot://audit")
async def audit(call: Call) -> dict[str, Any]:
    """The latest entries of the audit log, newest first."""
    log = call.robot.gate.audit
    return {"path": log.path, "entries": list(reversed(log.recent))}


async def _motion(robot: Robot, frame: str | None, name: str | None) -> dict[str, Any]:
    if name is not None:
        component = choose(await robot.discovery.current(), Component, "component", name)
        return {"component": component.name, **await component.state(frame)}
    try:
        source = await robot.discovery.require("odometry")
    except CapabilityUnavailableError as error:
        if "setting" not in error.data:
            return unknown_motion(str(error))
        if len(bases := [each.name for each in own_components(robot) if each.carries_robot]) > 1:
            error.remediation = f"Give `component`: {' or '.join(bases)}. {error.remediation}"
        raise
    return await describe_motion(robot, source.topic, source.type, frame)


async def _battery(robot: Robot) -> dict[str, Any] | None:
    source = (await robot.discovery.current(math.inf)).usable("battery")
    if source is None:
        return None
    feed = await robot.feeds.open(source.topic, source.type)
    # A silent battery is waited for once, not at every call.
    reading = feed.latest or await feed.next(feed.opened + _BATTERY_WAIT_SEC - time.monotonic())
    return {**describe_battery(reading.message), **reading.freshness(_BATTERY_STALE_SEC)} if reading else None
