"""Checks of the connection to the robot, its graph, its clock and the emergency stop."""

import time

from reins_mcp.errors import NotReadyError, ReinsError
from reins_mcp.robot.health import Finding
from reins_mcp.robot.ops.infrastructure import is_bridged
from reins_mcp.robot.preflight.simulated_time import unpublished_clock
from reins_mcp.robot.robot import Robot

MAX_SKEW_SEC = 0.25
_START_ROSAPI = "Call ensure_infrastructure, or start rosbridge from its stock launch file."


async def link(robot: Robot) -> Finding:
    """Connect to the robot, and report its version of ROS. A failure to connect is raised."""
    target = robot.settings.target
    if target.url == "none":
        return Finding.skipped("The target is none.")
    reader = await robot.link.reader()
    if target.is_yunji:
        return Finding.passed(f"Connected to a Yunji chassis at {target.label}.")
    distro = f" ({reader.distro})" if reader.distro else ""
    return Finding.passed(f"Connected to ROS {reader.ros_version}{distro} at {target.label}.")


async def rosapi(robot: Robot) -> Finding | None:
    """Check that rosapi answers, for a target that is reached through rosbridge."""
    if not is_bridged(robot):
        return None
    try:
        reader = await robot.link.reader()
        await reader.nodes()
    except NotReadyError as error:
        return Finding.failure(str(error), _START_ROSAPI)
    except ReinsError:
        return Finding.skipped("rosbridge cannot be reached.")
    if reader.provenance:
        return Finding.warning("rosapi is missing, so Reins asks the ROS master directly.", _START_ROSAPI)
    return Finding.passed("rosapi answers.")


async def emergency_stop(robot: Robot) -> Finding | None:
    """Fail if Reins' emergency stop is set."""
    if not robot.gate.latch.is_set:
        return None
    return Finding.failure(
        "Reins' emergency stop is latched.", "When it is safe, call release_emergency_stop."
    )


async def components(robot: Robot) -> Finding | None:
    """Fail if a configured component is missing. Warn if `kind: none` exempts a command topic."""
    await robot.discovery.current()
    if missing := robot.discovery.missing:
        return Finding.failure(" ".join(missing), "Start its driver, or correct the entry.")
    if exemptions := robot.discovery.exemptions:
        return Finding.warning(" ".join(exemptions), "If it does move something, remove that entry.")
    return None


async def master(robot: Robot) -> Finding:
    """Fail if the graph has no nodes but those of ROS's tools and Reins, as with a wrong master or domain."""
    await robot.link.settle()
    reader = await robot.link.reader()
    own = ("rosapi", "rosbridge", "rosout", "reins_relay", "_ros2cli")
    nodes = [node for node in await reader.nodes() if not node.rpartition("/")[2].startswith(own)]
    if nodes:
        source = "The master lists" if reader.ros_version == 1 else "ROS 2 has no master; discovery found"
        return Finding.passed(f"{source} {len(nodes)} of the robot's nodes.")
    setting = "ROS_MASTER_URI" if reader.ros_version == 1 else "ROS_DOMAIN_ID and RMW_IMPLEMENTATION"
    where = "where rosbridge runs" if is_bridged(robot) else "in target.env"
    return Finding.failure(
        "The graph has none of the robot's nodes.", f"Start them, or set {setting} {where}."
    )


async def clock_skew(robot: Robot) -> Finding:
    """Warn if the robot's clock is over `MAX_SKEW_SEC` from this machine's. Simulated time must be
    running.
    """
    found = await robot.discovery.current()
    if found.usable("simulated_time"):
        await robot.clock()  # It raises if the simulation is paused.
        return Finding.passed("The robot runs on simulated time, and Reins follows /clock.")
    if finding := await unpublished_clock(robot):
        return finding
    if found.survey.reader.provenance:
        return Finding.skipped("Without rosapi, Reins cannot read the robot's time.")
    asked = time.time()
    told = await found.survey.reader.now()
    doubt = (time.time() - asked) / 2
    skew = told - asked - doubt
    detail = f"The robot's clock is {skew:+.3f} s from this machine's (±{doubt:.3f} s)."
    if abs(skew) - doubt <= MAX_SKEW_SEC:
        return Finding.passed(detail)
    return Finding.warning(
        f"{detail} Reins stamps with the robot's time, but nodes on this machine will see its TF as stale.",
        "Run chrony or systemd-timesyncd on both, against one source.",
    )
