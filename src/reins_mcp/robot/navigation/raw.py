"""Raw writes that imitate `navigate`, or that move the map under the geofence."""

from typing import Any

from reins_mcp.errors import InvalidArgumentError, SafetyRejectedError
from reins_mcp.links.actions.track import describe_goal
from reins_mcp.links.writes import Goal, Message, Publish, Write
from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.navigation import (
    MOVE_BASE,
    MOVE_BASE_GOAL,
    NAVIGATE_TO_POSE,
    navigation_servers,
)
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.navigation.backend import Backend, Destination
from reins_mcp.robot.navigation.backends import open_backend
from reins_mcp.robot.navigation.journey import Journey
from reins_mcp.robot.navigation.relocalization import Relocalization, read_pose
from reins_mcp.robot.navigation.ros import ESTIMATE_TYPE
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job

_POSE_FIELDS = {NAVIGATE_TO_POSE: "pose", MOVE_BASE: "target_pose"}


class _GoalJourney(Journey):
    """Its result also has the keys that every action's has."""

    def __init__(self, robot: Robot, backend: Backend, wanted: Destination, goal: Goal) -> None:
        super().__init__(robot, backend, wanted)
        self._goal = goal
        self._handle: Handle | None = None

    async def run(self, handle: Handle) -> None:
        self._handle = handle
        await super().run(handle)

    def report(self) -> dict[str, Any]:
        running = self._handle.goals[0] if self._handle and self._handle.goals else None
        outcome, feedback = (running.outcome, running.feedback) if running else (None, None)
        return describe_goal(self._goal, outcome, feedback) | super().report()


async def goal_job(robot: Robot, goal: Goal) -> Job | None:
    """The job for a raw goal, if it is one of navigation's."""
    if field := _POSE_FIELDS.get(goal.type):
        extras = {key: value for key, value in goal.message.items() if key != field}
        return _GoalJourney(robot, *await _route(robot, goal.name, goal.message.get(field, {}), extras), goal)
    return None


async def message_job(robot: Robot, write: Publish, duration_sec: float | None) -> Job | None:
    """The job for a raw message, if it is a goal or an initial pose. A goal is sent as the action's."""
    job: Job | None = None
    if write.type == MOVE_BASE_GOAL:
        pose = write.message.get("goal", {}).get("target_pose", {})
        job = Journey(robot, *await _route(robot, namespace(write.name), pose), via=write.name)
    elif write.type == "geometry_msgs/msg/PoseStamped":
        if action := await _server_behind((await robot.discovery.current()).survey, write.name):
            job = Journey(robot, *await _route(robot, action, write.message), via=write.name)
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
) -> tuple[Backend, Destination]:
    backend = await open_backend(robot)
    if action not in backend.names:
        raise SafetyRejectedError(
            f"{action} is not the navigation of the base that Reins watches ({backend.names[0]}).",
            "Set navigation.action and base.cmd_vel_topic to that robot's.",
            rule="navigation",
        )
    frame, pose, has_heading = read_pose(stamped.get("header", {}), stamped.get("pose", {}))
    x, y, _ = pose.translation
    return backend, Destination(x, y, pose.yaw if has_heading else None, frame, extras=extras)
