"""The `preflight` checks of a base."""

import asyncio
from contextlib import suppress

from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.other_publishers import OtherPublishers
from reins_mcp.components.base.sensors import find_odometry, find_scan
from reins_mcp.components.base.wiring import read_wiring
from reins_mcp.errors import ReinsError, TransformError
from reins_mcp.links.node_parameters import read_node
from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.capability import Absent, Capability, require
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.health import Finding
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

_LISTEN_SEC = 1.5
_LONGEST_TIMEOUT_SEC = 1.0
_TIMEOUTS = ("cmd_vel_timeout", "reference_timeout")
_USE_SSH = (
    "Use an ssh:// target, whose relay stops the robot from on board, or give the base a command timeout."
)


async def tf(robot: Robot) -> Finding:
    """Check that TF is one fresh tree, and that it connects the lidar to the base."""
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
                    f"TF has no transform between the lidar and the base. {error}",
                    "Start robot_state_publisher.",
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
    """The frames of the base and of the lidar, leaving out any that is not known."""
    odometry, scan = found.usable("odometry"), found.usable("laser_scan")
    if not odometry or not scan:
        return []
    moved, seen = await asyncio.gather(
        *(robot.feeds.read(s.topic, FIRST_MESSAGE_SEC) for s in (odometry, scan))
    )
    base = robot.settings.base.frame or (moved and moved.message.get("child_frame_id"))
    return [frame for frame in (base, seen and seen.message["header"]["frame_id"]) if frame]


async def sensors(robot: Robot) -> Finding:
    """Check that each base has fresh odometry and a fresh scan."""
    found = await robot.discovery.current()
    base, bases = found.findings["base"], _drivable(found)
    if isinstance(base, Absent) and not base.is_configured:
        return Finding.skipped(base.reason)
    if isinstance(base, Absent) or len(bases) < 2:
        require(base)
    return Finding.worst([await _sensors_of(each, found.survey) for each in bases])


async def _sensors_of(base: MobileBase, survey: Survey) -> Finding:
    safety, topics = base.robot.settings.safety, [base.commands[0]]
    for find, stale_sec in ((find_odometry, safety.odom_stale_sec), (find_scan, safety.sensor_stale_sec)):
        sensor = await find(survey, topics[0])
        if find is find_scan and isinstance(sensor, Absent) and safety.require_scan is not True:
            return Finding.warning(f"{sensor.reason} The {base.name} would drive blind.", sensor.remediation)
        topics.append(require(sensor).topic)
        reading = await base.robot.feeds.read(topics[-1], FIRST_MESSAGE_SEC)
        if reading is None or reading.age_sec > stale_sec:
            return Finding.failure(
                f"{topics[-1]} is silent or stale.", "Call get_topic_info on it to see why."
            )
    return Finding.passed("The {} is at {}, and {} and {} are fresh.".format(base.name, *topics))


async def rival_publishers(robot: Robot) -> Finding:
    """Check whether other nodes publish, or could publish, on a base's command topic."""
    found = await robot.discovery.current(0)
    if not (bases := _drivable(found)):
        return Finding.skipped("There is no single base.")
    return Finding.worst(await asyncio.gather(*(_other_publishers(each, found.survey) for each in bases)))


async def _other_publishers(base: MobileBase, survey: Survey) -> Finding:
    robot, (topic,) = base.robot, base.commands
    if not (nodes := sorted({end.node for end in (await survey.endpoints(topic)).publishers})):
        return Finding.passed(f"No other node publishes {topic}.")
    feeds, listener = [await robot.feeds.open(topic, base.layout.types[topic])], robot.part(OtherPublishers)
    await robot.feeds.wait(feeds[0], _LISTEN_SEC)
    await listener.listen(feeds)
    remedy = (
        "Keep it idle while Reins drives, or put a twist_mux in front of the base with an input for each."
    )
    if recent_command := listener.recent_command(base, feeds):
        return Finding.failure(f"{recent_command} Its publishers: {', '.join(nodes)}.", remedy)
    can = f"{', '.join(nodes)} can also command {topic}"
    if not survey.reader.receives_all_publishers(topic):
        why = "rosbridge was already publishing there, so it receives no other node's messages"
        return Finding.warning(f"{can}, and Reins would not notice: {why}.", f"{remedy} Or use ssh://.")
    return Finding.warning(f"{can}, but is not driving now.", remedy)


def _drivable(found: Discovered) -> list[MobileBase]:
    return [base for base in found.of(MobileBase) if base.is_own and len(base.commands) == 1]


async def network_loss(robot: Robot) -> Finding:
    """Check that the relay or the driver's command timeout stops the base if the network is lost."""
    target, lease_sec = robot.settings.target, robot.settings.safety.lease_sec
    if target.is_simulator:
        return Finding.skipped("The simulator is not behind a network.")
    if target.scheme == "ssh":
        return Finding.passed(
            f"If the network is lost, the relay on that host stops the robot in {lease_sec:g} s."
        )
    found = await robot.discovery.current()
    if (base := found.usable("base")) and (timeout := await _command_timeout(robot, found, base)):
        name, seconds = timeout
        if seconds <= _LONGEST_TIMEOUT_SEC:
            return Finding.passed(
                f"If the network is lost, the base stops itself ({name} is {seconds:g}). Goals would go on."
            )
        speed = robot.settings.safety.max_linear_mps
        return Finding.warning(
            f"If the network is lost, the base stops itself only after {seconds:g} s ({name}). At "
            f"{speed:g} m/s it would roll on for {seconds * speed:.1f} m.",
            f"Set {name} to 0.5, or use an ssh:// target, whose relay stops the robot from on board.",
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


async def _command_timeout(robot: Robot, found: Discovered, base: Capability) -> tuple[str, float] | None:
    """The name and the seconds of the driver's own timeout, if it declares one as ros_control's do."""
    reader, wiring = found.survey.reader, await read_wiring(found.survey)
    end, values = wiring.end_of(base.topic), {}
    with suppress(ReinsError):
        if reader.ros_version == 1:
            name = f"{namespace(end)}/{_TIMEOUTS[0]}"
            values[name] = await reader.get_parameter(name)
        for node in wiring.drivers(end) if reader.ros_version == 2 else ():
            parameters = await read_node(robot.link, node)
            values |= {f"{node}/{name}": parameters[name].value for name in _TIMEOUTS if name in parameters}
    usable = ((name, value) for name, value in values.items() if isinstance(value, int | float) and value > 0)
    return next(usable, None)
