"""Finding the navigation server and the map in the ROS graph."""

from reins_mcp.errors import did_you_mean
from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.survey import Survey

NAVIGATE_TO_POSE = "nav2_msgs/action/NavigateToPose"
MOVE_BASE = "move_base_msgs/action/MoveBase"
MOVE_BASE_GOAL = "move_base_msgs/msg/MoveBaseActionGoal"
# Nav2's other actions that drive. The waypoint follower would answer a cancelled goal with the next one.
OTHER_NAV2_ACTIONS = (
    *("follow_waypoints", "follow_gps_waypoints", "navigate_through_poses", "follow_path"),
    *("spin", "backup", "drive_on_heading", "assisted_teleop", "dock_robot", "undock_robot"),
)


async def navigation_servers(survey: Survey) -> list[str]:
    """Every action that takes a robot to a pose."""
    if survey.reader.ros_version == 1:
        goals = [topic for topic in survey.of_type([MOVE_BASE_GOAL]) if topic.endswith("/goal")]
        return [namespace(topic) for topic in goals if (await survey.endpoints(topic)).subscribers]
    configured = survey.settings.navigation.action
    return sorted(
        name
        for name in await survey.actions()
        if name.endswith("/navigate_to_pose")
        or name == configured
        or survey.assigned_kind(name) == "navigation"
    )


async def own_servers(survey: Survey) -> list[str]:
    """The navigation actions that could drive this base: the configured one, or those in its namespace."""
    servers, configured = await navigation_servers(survey), survey.settings.navigation.action
    return [configured] if configured in servers else _near_base(survey, servers)


async def find_navigation(survey: Survey) -> Finding:
    """The `navigation` capability, with the back end and its action in the details."""
    if survey.settings.target.is_yunji:
        return Capability("navigation", "CONFIRMED", "A chassis navigates by itself.", {"backend": "yunji"})
    servers, configured = await own_servers(survey), survey.settings.navigation.action
    if configured and servers != [configured]:
        reason = (
            f"navigation.action is {configured}, but no server offers it.{did_you_mean(configured, servers)}"
        )
        return Absent(
            "navigation", reason, "Start the navigation, or correct the setting.", is_configured=True
        )
    if not servers:
        return Absent(
            "navigation",
            "Neither Nav2 nor move_base is running for this base.",
            "Start it, or set navigation.action if its action has another name. move drives without it.",
        )
    if len(servers) > 1:
        return Capability.ambiguous("navigation", "navigation.action", servers)
    (action,) = servers
    if survey.reader.ros_version == 1:
        details = {"backend": "move_base", "action": action, "type": MOVE_BASE}
        return Capability("navigation", "CONFIRMED", "A node takes move_base's goals.", details)
    details = {"backend": "nav2", "action": action, "type": NAVIGATE_TO_POSE}
    if configured or f"{namespace(action)}/bt_navigator/get_state" in await survey.services():
        return Capability("navigation", "CONFIRMED", "Nav2's navigator offers the action.", details)
    return Capability("navigation", "LIKELY", "An action has the same name as Nav2's action.", details)


async def find_map(survey: Survey) -> Finding:
    """The `map` capability: the configured OccupancyGrid topic, or the one that is not a costmap or
    a mask.
    """
    grids = await survey.published(["nav_msgs/msg/OccupancyGrid"])
    if configured := survey.settings.navigation.map_topic:
        if configured in grids:
            return Capability("map", "CONFIRMED", "It is set in the configuration.", {"topic": configured})
        reason = f"navigation.map_topic is {configured}, but no node publishes an occupancy grid there."
        return Absent(
            "map", reason + did_you_mean(configured, grids), "Correct the setting.", is_configured=True
        )
    maps = _near_base(survey, [topic for topic in grids if "costmap" not in topic and "mask" not in topic])
    standard = [topic for topic in maps if topic.endswith("/map")]
    if not maps:
        return Absent(
            "map", "No node publishes a map.", "Start a map server or SLAM, or set navigation.map_topic."
        )
    if len(maps) == 1:
        return Capability(
            "map", "CONFIRMED", "It is the only grid that is not a costmap.", {"topic": maps[0]}
        )
    if len(standard) == 1:
        return Capability("map", "LIKELY", "It is the only grid named map.", {"topic": standard[0]})
    return Capability.ambiguous("map", "navigation.map_topic", maps)


def _near_base(survey: Survey, names: list[str]) -> list[str]:
    """The names in the innermost namespace that also holds the base, which leaves out other robots'."""
    if not (topic := survey.own_topic):
        return names
    above = [name for name in names if topic.startswith(namespace(name) + "/")]
    deepest = max((len(namespace(name)) for name in above), default=0)
    if not above and not namespace(topic):
        return names
    return [name for name in above if len(namespace(name)) == deepest]
