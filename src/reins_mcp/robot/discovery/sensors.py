"""The sensors that belong to a base."""

from collections.abc import Collection

from reins_mcp.errors import did_you_mean
from reins_mcp.messages.names import namespace
from reins_mcp.robot.clock import CLOCK_TYPE
from reins_mcp.robot.discovery.base import ODOMETRY_TYPES, find_base, read_wiring
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.transforms import TF_TYPES

SCAN_TYPE = "sensor_msgs/msg/LaserScan"
BATTERY_TYPE = "sensor_msgs/msg/BatteryState"


async def find_odometry(survey: Survey, cmd_vel: str | None = None) -> Finding:
    return await find_sensor(survey, "odometry", ODOMETRY_TYPES, "base.odom_topic", cmd_vel, by_driver=True)


async def find_scan(survey: Survey, cmd_vel: str | None = None) -> Finding:
    return await find_sensor(survey, "laser_scan", [SCAN_TYPE], "base.scan_topic", cmd_vel)


async def find_battery(survey: Survey, cmd_vel: str | None = None) -> Finding:
    return await find_sensor(survey, "battery", [BATTERY_TYPE], "base.battery_topic", cmd_vel)


async def find_sensor(
    survey: Survey,
    name: str,
    types: Collection[str],
    setting: str,
    cmd_vel: str | None = None,
    *,
    by_driver: bool = False,
) -> Finding:
    """The one published topic of these types that belongs to the base, or to the one behind `cmd_vel`.

    With `by_driver`, a topic that the base's own driver publishes outranks the others.
    """
    own = await _own_topic(survey)
    cmd_vel = cmd_vel or own
    candidates = await survey.published(types)
    near = _nearest(await _not_anothers(survey, candidates, cmd_vel), cmd_vel) if cmd_vel else candidates
    section, key = setting.split(".")
    configured = getattr(getattr(survey.settings, section), key)
    # The setting describes the configured base, not another robot's in the same graph.
    if configured and cmd_vel and cmd_vel != own:
        is_ours = configured in near or (not near and await _not_anothers(survey, [configured], cmd_vel))
        configured = configured if is_ours else None
    if configured:
        return configured_sensor(survey, name, types, setting, configured)
    if not near:
        spelt = " or ".join(type_name.replace("/msg/", "/") for type_name in list(types)[:2])
        return Absent(name, f"No node publishes {spelt}.", f"Start its driver, or set {setting}.")
    wired = await _published_by_driver(survey, near, cmd_vel) if by_driver and cmd_vel else []
    if len(wired or near) > 1:
        return Capability.ambiguous(name, setting, wired or near)
    (topic,) = wired or near
    details = {"topic": topic, "type": survey.topics[topic]}
    if wired:
        return Capability(name, "CONFIRMED", "The base's driver publishes it.", details)
    if len(candidates) == 1:
        return Capability(name, "CONFIRMED", "It is the only published topic of its type.", details)
    return Capability(name, "LIKELY", "It is the only one in the base's namespace.", details)


async def find_transforms(survey: Survey) -> Finding:
    topics = await survey.published(TF_TYPES)
    own = await _own_topic(survey) or "/"
    standard = [topic for topic in topics if topic.endswith(("/tf", "/tf_static"))]
    chosen = [topic for topic in standard if own.startswith(namespace(topic) + "/")]
    if not chosen and len({namespace(topic) for topic in standard}) == 1:
        chosen = standard
    if not chosen:
        return Absent("tf", "No node publishes /tf or /tf_static.", "Start robot_state_publisher.")
    return Capability("tf", "CONFIRMED", "Transforms are published.", {"topics": chosen})


async def find_simulated_time(survey: Survey) -> Finding:
    if "/clock" in await survey.published([CLOCK_TYPE]):
        details = {"topic": "/clock", "type": CLOCK_TYPE}
        return Capability("simulated_time", "CONFIRMED", "A node publishes the clock.", details)
    return Absent("simulated_time", "The robot runs on wall time.", "Nothing needs doing.")


async def of_own_base(survey: Survey, topics: list[str]) -> list[str]:
    """The topics that are not another robot's in the same graph."""
    own = await _own_topic(survey) if topics else None
    return await _not_anothers(survey, topics, own) if own else topics


async def _own_topic(survey: Survey) -> str | None:
    base = await find_base(survey)
    return base.topic if isinstance(base, Capability) and base.is_usable else None


def configured_sensor(survey: Survey, name: str, types: Collection[str], setting: str, topic: str) -> Finding:
    if survey.topics.get(topic) in types:
        details = {"topic": topic, "type": survey.topics[topic]}
        return Capability(name, "CONFIRMED", "It is set in the configuration.", details)
    reason = f"{setting} is {topic}, but the robot has no such topic of the right type."
    remediation = "Start its driver, or correct the setting."
    return Absent(name, reason + did_you_mean(topic, survey.of_type(types)), remediation, is_configured=True)


async def _not_anothers(survey: Survey, topics: list[str], cmd_vel: str) -> list[str]:
    """Leave out what lies in another base's namespace: its lidar says nothing of this base's path."""
    wiring = await read_wiring(survey)
    mine = (cmd_vel, wiring.end_of(cmd_vel))
    spaces = {namespace(end) + "/" for end in wiring.ends()}
    if not any(end in mine for end in wiring.ends()):
        return topics
    theirs = tuple(space for space in spaces if not any(topic.startswith(space) for topic in mine))
    return [topic for topic in topics if not topic.startswith(theirs)]


def _nearest(topics: list[str], cmd_vel: str) -> list[str]:
    """The topics in the innermost namespace of `cmd_vel` that has any."""
    space = namespace(cmd_vel)
    while space and not any(topic.startswith(space + "/") for topic in topics):
        space = namespace(space)
    return [topic for topic in topics if topic.startswith(space + "/")]


async def _published_by_driver(survey: Survey, topics: list[str], cmd_vel: str) -> list[str]:
    wiring = await read_wiring(survey)
    drivers = wiring.drivers(wiring.end_of(cmd_vel))
    sides = {topic: await survey.endpoints(topic) for topic in topics}
    return [topic for topic in topics if drivers & {end.node for end in sides[topic].publishers}]
