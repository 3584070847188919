"""Checks of every sensor, every lifecycle node, and what the robot says of itself on /diagnostics."""

import asyncio
from collections.abc import Sequence

from reins_mcp.errors import ReinsError
from reins_mcp.robot.discovery.cameras import DETECTION_TYPES, image_streams
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.health import Finding
from reins_mcp.robot.lifecycle import lifecycle_nodes, state_of
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

_SENSOR_TYPES = tuple(
    f"sensor_msgs/msg/{name}"
    for name in ("LaserScan", "BatteryState", "Imu", "Range", "NavSatFix", "PointCloud2")
)
_DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
_MOST_SENSORS, _MOST_NAMED = 40, 10
_LISTEN_SEC = 2.2
"""Most nodes report once a second."""
_WARN, _ERROR = 1, 2


async def all_sensors(robot: Robot) -> Finding | None:
    """Fail if a camera or another sensor gives no message with a new stamp. A silent detector only warns."""
    survey = (await robot.discovery.current()).survey
    detectors = survey.own(await survey.published(DETECTION_TYPES))
    found = [*await image_streams(survey), *detectors, *survey.own(await survey.published(_SENSOR_TYPES))]
    if not (topics := found[:_MOST_SENSORS]):
        return None
    fresh = await asyncio.gather(*(_is_fresh(robot, topic, survey.topics[topic]) for topic in topics))
    silent = [topic for topic, is_fresh in zip(topics, fresh, strict=True) if not is_fresh]
    if silent:
        # Some detectors publish only while they see something.
        judge = Finding.warning if set(silent) <= set(detectors) else Finding.failure
        return judge(
            f"Silent, or repeating one stamp: {', '.join(silent)}.", "Call get_topic_info on each to see why."
        )
    if len(found) > len(topics):
        return Finding.warning(
            f"Only the first {len(topics)} of {len(found)} sensors were checked. They are fresh.",
            "Check the others with get_topic_info.",
        )
    return Finding.passed(f"Fresh: {', '.join(topics)}.")


async def _is_fresh(robot: Robot, topic: str, type_name: str) -> bool:
    """Whether a message with a new stamp comes."""
    feed = await robot.feeds.open(topic, type_name)
    first = feed.latest or await robot.feeds.wait(feed, FIRST_MESSAGE_SEC)
    deadline = asyncio.get_running_loop().time() + FIRST_MESSAGE_SEC
    while first and (reading := await feed.next(deadline - asyncio.get_running_loop().time())):
        if reading.fresh_since != first.fresh_since:
            return True
    return False


async def lifecycle(robot: Robot) -> Finding | None:
    """Fail if any lifecycle node of this robot is not active, or does not answer."""

    async def ask(node: str) -> str:
        try:
            return await state_of(robot.link, node)
        except ReinsError:
            return "not answering"

    survey = (await robot.discovery.current()).survey
    if not (nodes := survey.own(await lifecycle_nodes(survey))):
        return None
    states = zip(nodes, await asyncio.gather(*map(ask, nodes)), strict=True)
    if others := [f"{node} is {state}" for node, state in states if state != "active"]:
        return Finding.failure(
            _listed(others), "Find the cause with get_logs. set_node_state activates a node."
        )
    return Finding.passed(f"All {len(nodes)} lifecycle nodes are active.")


async def diagnostics(robot: Robot) -> Finding | None:
    """Listen to /diagnostics briefly. Fail on an entry at ERROR, and warn on one at WARN or STALE."""
    if "/diagnostics" not in await (await robot.discovery.current()).survey.published([_DIAGNOSTICS]):
        return None
    latest: dict[str, tuple[int, str]] = {}

    def take(reading: Reading) -> None:
        for status in reading.message["status"]:
            level = status["level"]
            latest[status["name"]] = (
                ord(level) if isinstance(level, bytes | str) else level,
                status["message"],
            )

    with (await robot.feeds.open("/diagnostics", _DIAGNOSTICS)).listening(take):
        await asyncio.sleep(_LISTEN_SEC)
    if not latest:
        return Finding.warning(f"Nothing came on /diagnostics in {_LISTEN_SEC:g} s.", "Check its publishers.")
    worst_first = sorted(latest.items(), key=lambda item: item[1][0] != _ERROR)
    if faults := [f"{name:.100} says {text!r:.200}" for name, (level, text) in worst_first if level >= _WARN]:
        judge = Finding.failure if worst_first[0][1][0] == _ERROR else Finding.warning
        return judge(_listed(faults), "echo_topic on /diagnostics gives their values.")
    return Finding.passed(f"All {len(latest)} entries of /diagnostics are OK.")


def _listed(phrases: Sequence[str]) -> str:
    more = f", and {len(phrases) - _MOST_NAMED} more" * (len(phrases) > _MOST_NAMED)
    return f"{'; '.join(phrases[:_MOST_NAMED])}{more}."
