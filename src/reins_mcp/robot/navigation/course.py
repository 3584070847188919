"""A goal, placed on the map, planned, and checked against the distance limit and the geofence."""

import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.base.odometry import describe_pose
from reins_mcp.robot.navigation.backend import Backend, Destination
from reins_mcp.safety.geofence import Point, distance_outside, first_breach
from reins_mcp.safety.limits import require_at_most
from reins_mcp.settings.sections import Safety

DISTANCE_RULE = "safety.max_navigation_distance_m"
_APPROACH_M = 0.3


@dataclass(frozen=True)
class Course:
    start: Transform
    goal: Destination
    """In the map's frame, with a yaw."""
    heading_matters: bool
    path: list[Point] | None
    path_length_m: float | None

    @property
    def distance_m(self) -> float:
        return math.dist(self.start.translation[:2], (self.goal.x, self.goal.y))

    @property
    def length_m(self) -> float:
        return self.path_length_m or self.distance_m

    def describe_goal(self) -> dict[str, Any]:
        goal = self.goal
        pose = describe_pose(Transform.planar(goal.x, goal.y, goal.yaw or 0.0), goal.frame)
        return pose | ({"place": goal.place} if goal.place else {})


def path_length(path: list[Point]) -> float:
    return sum(itertools.starmap(math.dist, itertools.pairwise(path)))


async def plot_course(backend: Backend, wanted: Destination, safety: Safety) -> Course:
    fence = safety.geofence
    await backend.prepare([wanted.frame, *([fence.frame] if fence else [])])
    with backend.following():
        start = backend.locate(backend.frame)
        to_map = (
            Transform() if wanted.frame == backend.frame else start @ backend.locate(wanted.frame).inverse()
        )
        to_fence = backend.locate(fence.frame) @ start.inverse() if fence else Transform()
    pose = to_map @ Transform.planar(wanted.x, wanted.y, wanted.yaw or 0.0)
    here, there = start.translation[:2], pose.translation[:2]
    require_at_most(
        "A distance", math.dist(here, there), safety.max_navigation_distance_m, "m", DISTANCE_RULE
    )
    if fence and distance_outside(fence.polygon, to_fence.apply((*there, 0))[:2]):
        raise SafetyRejectedError(
            f"The goal ({there[0]:.2f}, {there[1]:.2f}) in {backend.frame} is outside the geofence.",
            "Choose a goal inside it: get_map draws it.",
            rule="safety.geofence",
        )
    yaw = _approach([here, there], start.yaw) if wanted.yaw is None else pose.yaw
    goal = dataclasses.replace(wanted, x=there[0], y=there[1], yaw=yaw, frame=backend.frame)
    if path := await backend.plan(goal):
        _check_path([here, *path], to_fence, safety)
        if wanted.yaw is None:
            goal = dataclasses.replace(goal, yaw=_approach(path, yaw))
    return Course(start, goal, wanted.yaw is not None, path, path_length(path) if path else backend.planned_m)


def _approach(path: list[Point], otherwise: float) -> float:
    """The heading on arrival, which spares the robot a turn at the end."""
    x, y = path[-1]
    before = (point for point in reversed(path) if math.dist(point, (x, y)) >= _APPROACH_M)
    return next((math.atan2(y - point[1], x - point[0]) for point in before), otherwise)


def _check_path(path: list[Point], to_fence: Transform, safety: Safety) -> None:
    farthest = max(math.dist(path[0], point) for point in path)
    require_at_most("A detour to a distance", farthest, safety.max_navigation_distance_m, "m", DISTANCE_RULE)
    if not (fence := safety.geofence):
        return
    if breach := first_breach(fence.polygon, [to_fence.apply((*point, 0))[:2] for point in path]):
        raise SafetyRejectedError(
            f"The planned path leaves the geofence at ({breach[0]:.2f}, {breach[1]:.2f}) in {fence.frame}.",
            "The planner does not know the geofence. Go by way of goals inside it, if there is such a way.",
            rule="safety.geofence",
        )
