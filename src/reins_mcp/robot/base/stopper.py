"""The base's share of stopping everything."""

from collections.abc import Sequence

from reins_mcp.links.writes import StopStep
from reins_mcp.robot.base.drive import rest_timeout
from reins_mcp.robot.base.odometry import comes_to_rest
from reins_mcp.robot.base.setup import zero_velocity
from reins_mcp.robot.discovery.base import command_type, read_wiring
from reins_mcp.robot.discovery.capability import Capability
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.discovery.sensors import find_odometry
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot


async def _topics(found: Discovered) -> list[str]:
    """The base's topic. Stopping is no guess, so if it is ambiguous or misconfigured, every candidate."""
    if base := found.usable("base"):
        return [base.topic]
    wiring = await read_wiring(found.survey)
    return sorted({entrance for end in wiring.ends() for entrance in wiring.entrances(end)})


async def stop_steps(robot: Robot, found: Discovered) -> Sequence[StopStep]:
    frame = robot.settings.base.frame or ""
    return [
        zero_velocity(topic, await command_type(found.survey, topic), frame) for topic in await _topics(found)
    ]


async def is_at_rest(robot: Robot, found: Discovered) -> bool | None:
    safety, topics = robot.settings.safety, set()
    for topic in await _topics(found):
        odometry = await find_odometry(found.survey, topic)
        if not isinstance(odometry, Capability):
            return None
        topics |= {odometry.topic} if odometry.is_usable else set(odometry.details["candidates"])
    verdicts = []
    for topic in topics:
        await robot.feeds.read(topic, FIRST_MESSAGE_SEC)
        verdicts.append(
            await comes_to_rest(await robot.feeds.open(topic), rest_timeout(safety), safety.odom_stale_sec)
        )
    return False if False in verdicts else None if None in verdicts else True
