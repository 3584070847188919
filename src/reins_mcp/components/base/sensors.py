"""Finding the sensor topics that belong to a base."""

from collections.abc import Callable, Collection

from reins_mcp.components.base.layout import other_robots, own_topic, read_layouts
from reins_mcp.components.base.wiring import read_wiring
from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.common_capabilities import SCAN_TYPE, configured_sensor
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.odometry import ODOMETRY_TYPES

BATTERY_TYPE = "sensor_msgs/msg/BatteryState"


async def find_odometry(survey: Survey, cmd_vel: str | None = None) -> Finding:
    """Find the odometry of the base behind `cmd_vel`, by default this robot's base."""
    return await find_sensor(survey, "odometry", ODOMETRY_TYPES, "base.odom_topic", cmd_vel, by_driver=True)


async def find_scan(survey: Survey, cmd_vel: str | None = None) -> Finding:
    """Find the LaserScan topic of the base behind `cmd_vel`, by default this robot's base."""
    return await find_sensor(survey, "laser_scan", [SCAN_TYPE], "base.scan_topic", cmd_vel)


async def find_battery(survey: Survey, cmd_vel: str | None = None) -> Finding:
    """Find the BatteryState topic of the base behind `cmd_vel`, by default this robot's base."""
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
    own = await own_topic(survey)
    cmd_vel = cmd_vel or own
    near = candidates = await survey.published(types)
    key = setting.partition(".")[2]
    configured = getattr(survey.settings.base, key)
    if cmd_vel:
        foreign = await other_robots(survey, cmd_vel)
        near = _nearest(
            candidates, cmd_vel, lambda topic: topic.startswith(foreign) or topic in survey.foreign_sensors
        )
        # The setting describes the configured base, not another robot's in the same graph.
        if (
            configured
            and cmd_vel != own
            and configured not in near
            and (near or configured.startswith(foreign))
        ):
            configured = None
        for layout in await read_layouts(survey):
            if cmd_vel in layout.types and (given := getattr(layout.options, key, None)):
                configured, setting = given, f"components.{layout.name}.{key}"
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


def _nearest(topics: list[str], cmd_vel: str, is_foreign: Callable[[str], bool]) -> list[str]:
    """The topics that are not foreign, in the innermost namespace of `cmd_vel` that has any."""
    space = cmd_vel
    while True:
        prefix = (space := namespace(space)) + "/"
        inside = [topic for topic in topics if topic.startswith(prefix) and not is_foreign(topic)]
        if inside or not space:
            return inside


async def _published_by_driver(survey: Survey, topics: list[str], cmd_vel: str) -> list[str]:
    wiring = await read_wiring(survey)
    drivers = wiring.drivers(wiring.end_of(cmd_vel))
    return [topic for topic, nodes in (await survey.publishers_of(topics)).items() if drivers & nodes]
