"""Checks of what driving depends on."""

import asyncio
from contextlib import suppress

from reins_mcp.errors import ReinsError, TransformError
from reins_mcp.links.parameters.nodes import read_node
from reins_mcp.messages.names import namespace
from reins_mcp.robot.base.rivals import Rivals
from reins_mcp.robot.discovery.base import read_wiring
from reins_mcp.robot.discovery.capability import Absent, Capability, require
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.preflight.finding import Finding
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

_LISTEN_SEC = 1.5
_TIMEOUTS = ("cmd_vel_timeout", "reference_timeout")
_USE_SSH = (
    "Use an ssh:// target, whose relay stops the robot from on board, or give the base a command timeout."
)


async def tf(robot: Robot) -> Finding:
    found = await robot.discovery.current()
    if isinstance(absent := found.findings["tf"], Absent):
        return Finding.warning(absent.reason, absent.remediation)
    async with robot.transforms() as tree:
        frames, _ = await asyncio.gather(_sensor_frames(robot, found), asyncio.sleep(_LISTEN_SEC))
        if len(frames) == 2:
            try:
                await tree.wait(frames[0], frames[1], FIRST_MESSAGE_SEC)
            except TransformError as error:
                return Finding.failure(
                    f"The lidar cannot be placed on the base. {error}", "Start robot_state_publisher."
                )
    roots = sorted(tree.frames - set(tree.edges))
    if not roots:
        return Finding.failure(
            "TF is advertised, but silent or in a loop.", "Check its publishers with get_topic_info."
        )
    if stale := [child for child, edge in tree.edges.items() if edge.age_sec > _LISTEN_SEC]:
        return Finding.warning(
            f"These frames have gone stale: {', '.join(stale[:10])}.", "Check their publishers."
        )
    if len(roots) > 1:
        detail = f"TF is in {len(roots)} unconnected trees, from {', '.join(roots[:10])}."
        return Finding.warning(
            detail, "Start what joins them: odometry, localization or robot_state_publisher."
        )
    return Finding.passed(f"{len(tree.frames)} frames form one tree from {roots[0]}.")


async def _sensor_frames(robot: Robot, found: Discovered) -> list[str]:
    """The frames of the base and of the lidar, as far as they are told."""
    odometry, scan = found.usable("odometry"), found.usable("laser_scan")
    if not odometry or not scan:
        return []
    moved, seen = await asyncio.gather(
        *(robot.feeds.read(s.topic, FIRST_MESSAGE_SEC) for s in (odometry, scan))
    )
    base = robot.settings.base.frame or (moved and moved.message.get("child_frame_id"))
    return [frame for frame in (base, seen and seen.message["header"]["frame_id"]) if frame]


async def sensors(robot: Robot) -> Finding:
    found, safety = await robot.discovery.current(), robot.settings.safety
    base = found.findings["base"]
    if isinstance(base, Absent) and not base.is_configured:
        return Finding.skipped(base.reason)
    topics = [require(base).topic]
    for name, stale_sec in (("odometry", safety.odom_stale_sec), ("laser_scan", safety.sensor_stale_sec)):
        sensor = found.findings[name]
        if name == "laser_scan" and isinstance(sensor, Absent) and safety.require_scan is not True:
            return Finding.warning(f"{sensor.reason} The base would drive blind.", sensor.remediation)
        topics.append(require(sensor).topic)
        reading = await robot.feeds.read(topics[-1], FIRST_MESSAGE_SEC)
        if reading is None or reading.age_sec > stale_sec:
            return Finding.failure(
                f"{topics[-1]} is silent or stale.", "Call get_topic_info on it to see why."
            )
    return Finding.passed("The base is at {}, and {} and {} are fresh.".format(*topics))


async def rival_publishers(robot: Robot) -> Finding:
    found = await robot.discovery.current(0)
    if not (base := found.usable("base")):
        return Finding.skipped("There is no single base.")
    rivals = sorted({end.node for end in (await found.survey.endpoints(base.topic)).publishers})
    if not rivals:
        return Finding.passed(f"No other node publishes {base.topic}.")
    feeds, listener = [await robot.feeds.open(base.topic, base.type)], robot.part(Rivals)
    await robot.feeds.wait(feeds[0], _LISTEN_SEC)
    await listener.listen(feeds)
    remedy = "Keep it idle while Reins drives, or put a twist_mux before the base with an input for each."
    if heard := listener.heard(feeds):
        return Finding.failure(f"{heard} Its publishers: {', '.join(rivals)}.", remedy)
    can = f"{', '.join(rivals)} can also command {base.topic}"
    if not found.survey.reader.hears_all(base.topic):
        why = "rosbridge was already publishing there, so it hears no other node"
        return Finding.warning(f"{can}, and Reins would not notice: {why}.", f"{remedy} Or use ssh://.")
    return Finding.warning(f"{can}, but is not driving now.", remedy)


async def network_loss(robot: Robot) -> Finding:
    target, lease_sec = robot.settings.target, robot.settings.safety.lease_sec
    if target.is_simulator:
        return Finding.skipped("The simulator is not behind a network.")
    if target.scheme == "ssh":
        return Finding.passed(
            f"If the network is lost, the relay on that host stops the robot in {lease_sec:g} s."
        )
    found = await robot.discovery.current()
    if (base := found.usable("base")) and (timeout := await _command_timeout(robot, found, base)):
        return Finding.passed(
            f"If the network is lost, the base stops itself ({timeout}). Goals would go on."
        )
    if target.scheme in ("ros1", "ros2"):
        return Finding.warning(
            "The relay holds the lease on this machine. If the robot's driver runs on another and the "
            "network is lost, the robot keeps driving: Reins found no command timeout.",
            _USE_SSH,
        )
    return Finding.warning(
        "If the network is lost, no stop can reach rosbridge and the robot keeps driving until Reins "
        "reconnects: Reins found no command timeout.",
        _USE_SSH,
    )


async def _command_timeout(robot: Robot, found: Discovered, base: Capability) -> str | None:
    """The driver's own timeout, as `name is value`, if it declares one as ros_control's do."""
    reader, wiring = found.survey.reader, await read_wiring(found.survey)
    end, values = wiring.end_of(base.topic), {}
    with suppress(ReinsError):
        if reader.ros_version == 1:
            name = f"{namespace(end)}/{_TIMEOUTS[0]}"
            values[name] = await reader.get_parameter(name)
        for node in wiring.drivers(end) if reader.ros_version == 2 else ():
            parameters = await read_node(robot.link, node)
            values |= {f"{node}/{name}": parameters[name].value for name in _TIMEOUTS if name in parameters}
    usable = (
        f"{name} is {value:g}"
        for name, value in values.items()
        if isinstance(value, int | float) and value > 0
    )
    return next(usable, None)
