"""The subscriptions that a command needs to monitor one base."""

import asyncio
from dataclasses import dataclass

from reins_mcp.components.base.sensors import find_battery, find_odometry, find_scan
from reins_mcp.components.base.wiring import read_wiring
from reins_mcp.errors import CapabilityUnavailableError, SafetyRejectedError, SensorStaleError
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding, require
from reins_mcp.robot.discovery.common_capabilities import SCAN_TYPE
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

# Batteries report about once a second.
_BATTERY_WAIT_SEC = 1.5


@dataclass(frozen=True)
class BaseFeeds:
    """The subscriptions to a base's sensors and command topics. A sensor that it lacks is None."""

    odometry: Feed | None
    scan: Feed | None
    battery: Feed | None
    commands: list[Feed]
    """Every topic on which another node could be commanding this base."""


async def open_base(robot: Robot, cmd_vel: str, *, needs_odometry: bool) -> BaseFeeds:
    """Find and subscribe to the sensors and command topics of the base behind `cmd_vel`.

    Raises if `cmd_vel` is the output of a mux, or if a required sensor is missing or ambiguous.
    """
    survey = (await robot.discovery.current()).survey
    wiring = await read_wiring(survey)
    if mux := wiring.mux_before(cmd_vel):
        raise SafetyRejectedError(
            f"{cmd_vel} is the output of {mux}: writing there would bypass its priorities and locks.",
            f"Use one of the mux's inputs: {', '.join(wiring.input_topics(cmd_vel))}.",
            rule="mux_output",
        )
    commands = [
        await robot.feeds.open(topic, await survey.wanted_type(topic))
        for topic in dict.fromkeys([*wiring.input_topics(wiring.end_of(cmd_vel)), cmd_vel])
        if topic in survey.topics
    ]
    odometry = await find_odometry(survey, cmd_vel)
    if needs_odometry or not _is_plainly_absent(odometry):
        odometry = require(odometry)
    scan, battery = await _scan(robot, survey, cmd_vel), await find_battery(survey, cmd_vel)
    feeds = await asyncio.gather(
        _open(robot, odometry, FIRST_MESSAGE_SEC),
        _open(robot, scan, FIRST_MESSAGE_SEC),
        _open(robot, battery, _BATTERY_WAIT_SEC),
    )
    return BaseFeeds(*feeds, commands)


def _is_plainly_absent(finding: Finding) -> bool:
    return isinstance(finding, Absent) and not finding.is_configured


async def _scan(robot: Robot, survey: Survey, cmd_vel: str) -> Finding:
    scan, required = await find_scan(survey, cmd_vel), robot.settings.safety.require_scan
    if required is False:
        return scan
    if not _is_plainly_absent(scan):
        return require(scan)
    if seen := sorted(robot.discovery.seen.scans - set(await survey.published([SCAN_TYPE]))):
        raise SensorStaleError(
            f"The lidar on {seen[0]} is gone, and a scan that was once seen must stay fresh."
        )
    if required is True:
        raise CapabilityUnavailableError(
            "safety.require_scan is true, but the base has no lidar.",
            "Start its driver, or set base.scan_topic.",
        )
    return scan


async def _open(robot: Robot, finding: Finding, wait_sec: float) -> Feed | None:
    if not isinstance(finding, Capability) or not finding.is_usable:
        return None
    await robot.feeds.read(finding.topic, wait_sec, finding.type)
    return await robot.feeds.open(finding.topic, finding.type)
