"""Raw writes that send a navigation goal, or that relocalize the robot and so shift the geofence."""

from reins_mcp.components.navigation.backend import Backend, Destination, Navigator, open_backend
from reins_mcp.components.navigation.discovery import (
    MOVE_BASE,
    MOVE_BASE_GOAL,
    NAVIGATE_TO_POSE,
    navigation_servers,
)
from reins_mcp.components.navigation.docking import Dock, Undock
from reins_mcp.components.navigation.localization import ESTIMATE_TYPE
from reins_mcp.components.navigation.nav2 import Nav2
from reins_mcp.components.navigation.navigate import Navigate
from reins_mcp.components.navigation.relocalization import Relocalization, read_pose, relocalizing_call
from reins_mcp.errors import InvalidArgumentError, SafetyRejectedError
from reins_mcp.links.writes import Goal, Message, Publish, Request, Write
from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job

_POSE_FIELDS = {NAVIGATE_TO_POSE: "pose", MOVE_BASE: "target_pose"}
_DOCKING_TYPES = {
    f"{package}/action/{name}"
    for package in ("nav2_msgs", "opennav_docking_msgs")
    for name in ("DockRobot", "UndockRobot")
}
# What a tool does under limits is never sent without them.
_GUARDED = {
    f"nav2_msgs/action/{name}": tool
    for tool, names in (
        ("navigate", ("NavigateThroughPoses", "FollowPath", "FollowWaypoints", "FollowGPSWaypoints")),
        ("move", ("BackUp", "DriveOnHeading", "Spin", "AssistedTeleop")),
    )
    for name in names
}


async def raw_job(robot: Robot, write: Write, duration_sec: float | None) -> Job | None:
    """The job for a raw write that navigates, docks or relocalizes, or None for any other write.

    Raises SafetyRejectedError for a Nav2 action that would drive without Reins' limits.
    """
    if isinstance(write, Publish):
        return await _message_job(robot, write, duration_sec)
    if isinstance(write, Request):
        return relocalizing_call(robot, write, duration_sec)
    return await _goal_job(robot, write) if isinstance(write, Goal) else None


async def _goal_job(robot: Robot, goal: Goal) -> Job | None:
    if tool := _GUARDED.get(goal.type):
        raise SafetyRejectedError(
            f"A raw {goal.type} would bypass the limits and monitors of {tool}.", f"Call {tool}.", rule="type"
        )
    job: Navigate
    if field := _POSE_FIELDS.get(goal.type):
        extras = {key: value for key, value in goal.message.items() if key != field}
        job = Navigate(robot, *await _route(robot, goal.name, goal.message.get(field, {}), extras))
    elif goal.type in _DOCKING_TYPES and (docking := await _docking_job(robot, goal)):
        job = docking
    else:
        return None
    job.raw_goal = goal
    return job


async def _docking_job(robot: Robot, goal: Goal) -> Navigate | None:
    """The job for a raw docking goal. None if its server is not part of a Nav2 that Reins monitors."""
    navigators = (await robot.discovery.current()).of(Navigator)  # type: ignore[type-abstract]
    backend = next((each.open_backend() for each in navigators if goal.name in each.commands), None)
    if not isinstance(backend, Nav2):
        return None
    docks, message = await backend.docks(), goal.message
    if goal.type.endswith("UndockRobot"):
        docks.type_to_leave = message.get("dock_type", "")
        return Undock(robot, backend, docks, await docks.known())
    if message.get("use_dock_id", True):
        return Dock(robot, backend, docks, [await docks.find(message.get("dock_id") or None)])
    stamped = message.get("dock_pose", {})
    frame, pose, _ = read_pose(stamped.get("header", {}), stamped.get("pose", {}))
    return Dock(robot, backend, docks, [docks.at(pose, frame, message.get("dock_type", ""))])


async def _message_job(robot: Robot, write: Publish, duration_sec: float | None) -> Job | None:
    """The job for a raw message, if it is a goal or an initial pose. A goal is sent as the action's."""
    job: Job | None = None
    if write.type == MOVE_BASE_GOAL:
        pose = write.message.get("goal", {}).get("target_pose", {})
        job = Navigate(robot, *await _route(robot, namespace(write.name), pose), topic=write.name)
    elif write.type == "geometry_msgs/msg/PoseStamped":
        if action := await _server_behind((await robot.discovery.current()).survey, write.name):
            job = Navigate(robot, *await _route(robot, action, write.message), topic=write.name)
    elif write.type == ESTIMATE_TYPE and await _is_initial_pose(
        (await robot.discovery.current()).survey, write
    ):
        job = Relocalization(robot, write)
    if job and duration_sec:
        raise InvalidArgumentError(f"A pose on {write.name} is sent once, so it takes no duration_sec.")
    return job


async def _server_behind(survey: Survey, topic: str) -> str | None:
    """The navigation that takes a pose on this topic for a goal, by the topic's name or by its reader."""
    readers = {end.node for end in (await survey.endpoints(topic)).subscribers}
    for action in await navigation_servers(survey):
        space = namespace(action)
        if survey.reader.ros_version == 1:
            servers = {end.node for end in (await survey.endpoints(f"{action}/goal")).subscribers}
        else:
            servers = {f"{space}/bt_navigator"}
        if topic in (f"{space}/goal_pose", f"{space}/move_base_simple/goal") or readers & servers:
            return action
    return None


async def _is_initial_pose(survey: Survey, write: Write) -> bool:
    readers = (await survey.endpoints(write.name)).subscribers
    named = write.name.endswith(("initialpose", "initial_pose", "set_pose"))
    return named or any("amcl" in end.node for end in readers)


async def _route(
    robot: Robot, action: str, stamped: Message, extras: Message | None = None
) -> tuple[Backend, list[Destination]]:
    navigators = (await robot.discovery.current()).of(Navigator)  # type: ignore[type-abstract]
    own = (each.name for each in navigators if action in each.commands)
    backend = await open_backend(robot, next(own, None))
    if action not in backend.names:
        raise SafetyRejectedError(
            f"{action} is not the navigation of the base that Reins watches ({backend.names[0]}).",
            "Set navigation.action and base.cmd_vel_topic to that robot's.",
            rule="navigation",
        )
    frame, pose, has_heading = read_pose(stamped.get("header", {}), stamped.get("pose", {}))
    x, y, _ = pose.translation
    return backend, [Destination(x, y, pose.yaw if has_heading else None, frame, extras=extras)]
