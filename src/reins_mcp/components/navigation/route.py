"""A goal, placed on the map, planned, and checked against the distance limit, the geofence and the zones."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.components.base.interface import (
    PLANNED_MARGIN_M,
    PredictedMotion,
    Zone,
    distance_outside,
    entry_error,
    first_breach,
    first_zone,
)
from reins_mcp.components.navigation.backend import Backend, Destination
from reins_mcp.errors import InvalidArgumentError, NoSolutionError, SafetyRejectedError
from reins_mcp.messages.geometry import Point, Transform, path_length, wrap_angle
from reins_mcp.robot.odometry import describe_pose
from reins_mcp.safety.limits import require_at_most
from reins_mcp.settings.sections import Settings

DISTANCE_RULE = "safety.max_navigation_distance_m"
GO_ROUND = (
    "The planner does not know the zones. If get_map shows a way around the zone, give it as `via`. "
    "If it shows none, tell the person."
)
_FULL_TURN_RAD = 6.3
_APPROACH_M = 0.3


@dataclass(frozen=True)
class Route:
    """One leg of a navigation, in the map's frame. `path` is None if the planner did not give one."""

    start: Transform
    goal: Destination
    """In the map's frame, with a yaw."""
    path: list[Point] | None
    path_length_m: float | None

    @property
    def distance_m(self) -> float:
        """The straight-line distance from the start to the goal."""
        return math.dist(self.start.translation[:2], (self.goal.x, self.goal.y))

    @property
    def length_m(self) -> float:
        """The path's length if it is known, and otherwise the straight-line distance."""
        return self.path_length_m or self.distance_m

    def describe_goal(self) -> dict[str, Any]:
        """The goal's pose and the name of its place, where known, for a tool's result."""
        goal = self.goal
        pose = describe_pose(goal.pose, goal.frame) if goal.has_pose else {}
        return pose | ({"place": goal.place} if goal.place else {})


def yaw_warnings(yaw: float | None) -> list[str]:
    """One warning if a yaw is more than a full turn, and so was probably meant in degrees. Else none."""
    if yaw is None or abs(yaw) <= _FULL_TURN_RAD:
        return []
    return [
        f"yaw is in radians, so {yaw:g} is a heading of {math.degrees(wrap_angle(yaw)):.0f}°. "
        f"For {yaw:g}°, give {math.radians(yaw):.4g}."
    ]


def describe_routes(routes: Sequence[Route], driver: str, most_mps: float) -> str:
    """The legs of a navigation, for the person who approves it."""

    def spell(goal: Destination) -> str:
        return f"{f'{goal.place!r} at ' if goal.place else ''}({goal.x:.2f}, {goal.y:.2f})"

    (x, y, _), goal = routes[0].start.translation, routes[-1].goal
    by_way = f" by way of {', then '.join(spell(route.goal) for route in routes[:-1])}" if routes[1:] else ""
    facing = "" if goal.is_heading_free else f", facing {math.degrees(goal.yaw or 0):.0f}°"
    path = (
        f"of {sum(route.length_m for route in routes):.1f} m"
        if all(route.path_length_m is not None for route in routes)
        else "that is not known beforehand"
    )
    extras = {} if goal.manoeuvre else goal.extras or {}
    return (
        f"Have {driver} drive the base from ({x:.2f}, {y:.2f}){by_way} to {spell(goal)} in "
        f"{goal.frame}{facing}, {math.dist((x, y), (goal.x, goal.y)):.1f} m away, by a path {path}. It "
        f"chooses its own speed, and is stopped above {most_mps:g} m/s."
    ) + "".join(f" Its {key} is {value!r}." for key, value in extras.items() if value)


class Planner:
    """Plans the legs of one navigation. The distance limit holds for all of them together."""

    now: Transform
    """Where the base is on the map."""
    origin: Transform
    """Where the navigation begins."""

    def __init__(self, backend: Backend, settings: Settings, zones: Sequence[Zone]) -> None:
        self._backend, self._settings, self._zones = backend, settings, zones
        self._keep_m = settings.base.radius_m + PLANNED_MARGIN_M

    async def prepare(self, frames: Sequence[str], predicted: PredictedMotion) -> None:
        """Locate the base, and look up the frames of the geofence, the zones and the goals (`frames`).

        `predicted` is the motion of a mission's earlier steps, which ends where this navigation begins.
        """
        backend, fence = self._backend, self._settings.safety.geofence
        frames = list(
            dict.fromkeys([*frames, *([fence.frame] if fence else []), *(z.frame for z in self._zones)])
        )
        await backend.prepare(frames)
        with backend.following():
            self.now = backend.locate(backend.frame)
            self._from_map = {frame: backend.locate(frame) @ self.now.inverse() for frame in frames}
            self._on_base = set(filter(backend.is_on_base, frames))
        self.origin, self._earlier_motion = self.now @ predicted.pose, predicted

    def place(self, wanted: Destination) -> Destination:
        """Transform a goal to the map's frame.

        A goal in a frame that moves with the base is relative to where this navigation begins.
        """
        if wanted.frame == self._backend.frame:
            return dataclasses.replace(wanted, yaw=wanted.yaw and wrap_angle(wanted.yaw))
        pose = self._from_map[wanted.frame].inverse() @ wanted.pose
        if wanted.frame in self._on_base:
            if not self._earlier_motion.is_known:
                raise InvalidArgumentError(
                    f"A goal in {wanted.frame} cannot follow a step whose end is not known.",
                    f"Give it in {self._backend.frame}, or use move.",
                )
            pose = self.origin @ self.now.inverse() @ pose
        (x, y, _), yaw = pose.translation, None if wanted.yaw is None else pose.yaw
        return dataclasses.replace(wanted, x=x, y=y, yaw=yaw, frame=self._backend.frame)

    async def routes(self, goals: Sequence[Destination]) -> list[Route]:
        """Plan one leg to each goal, from the goal before it. The goals are in the map's frame."""
        routes = [await self.route(goals[0], self.origin if self._earlier_motion.has_begun else None)]
        for goal in goals[1:]:
            routes.append(await self.route(goal, routes[-1].goal.pose))
        return routes

    async def route(self, goal: Destination, start: Transform | None) -> Route:
        """Plan one leg from `start`, or with None from where the base is.

        Raises SafetyRejectedError for the distance limit, the geofence or a zone, and NoSolutionError if no
        path reaches the goal. A goal with no yaw gets the heading on arrival.
        """
        if start is None:
            with self._backend.following():
                here = self._backend.locate(self._backend.frame)
        else:
            here = start
        ends = [here.translation[:2], (goal.x, goal.y)]
        is_free = goal.yaw is None
        if is_free:
            goal = dataclasses.replace(goal, yaw=_approach(ends, here.yaw), is_heading_free=True)
        if goal.manoeuvre == "stay" or not goal.has_pose:
            return Route(here, goal, None, None)
        self._check_goal(ends[1])
        if not self._earlier_motion.is_known and start == self.origin:
            return Route(here, goal, None, None)
        path = await self._backend.plan(goal, start)
        if entry := first_zone(
            self._zones, self._from_map.__getitem__, [ends[0], *(path or ends[1:])], self._keep_m
        ):
            subject = (
                "The planned path"
                if path
                else f"{self._backend.name} gives no planned path, and the straight line"
            )
            raise entry_error(entry, subject, GO_ROUND)
        if not path:
            return Route(here, goal, None, self._backend.planned_m)
        self._check_path([ends[0], *path])
        _require_arrival(path[-1], ends[1], self._settings.navigation.tolerance_m)
        if is_free:
            goal = dataclasses.replace(goal, yaw=_approach(path, goal.yaw or 0.0))
        return Route(here, goal, path, path_length(path))

    def _require_near(self, what: str, points: Sequence[Point]) -> None:
        if self._earlier_motion.is_known:
            farthest = max(math.dist(self.origin.translation[:2], point) for point in points)
            require_at_most(
                what, farthest, self._settings.safety.max_navigation_distance_m, "m", DISTANCE_RULE
            )

    def _in(self, frame: str, point: Point) -> Point:
        return self._from_map[frame].apply((*point, 0))[:2]

    def _check_goal(self, goal: Point) -> None:
        self._require_near("A distance", [goal])
        fence, where = self._settings.safety.geofence, f"({goal[0]:.2f}, {goal[1]:.2f})"
        if fence and distance_outside(fence.polygon, self._in(fence.frame, goal)):
            raise SafetyRejectedError(
                f"The goal {where} in {self._backend.frame} is outside the geofence.",
                "Choose a goal inside it: get_map draws it.",
                rule="safety.geofence",
            )
        for zone in self._zones:
            if distance_outside(zone.polygon, self._in(zone.frame, goal)) < self._keep_m:
                raise SafetyRejectedError(
                    f"At the goal {where} the base would be in the keep-out zone {zone.name!r}.",
                    f"Choose a goal at least {self._keep_m:g} m from it.",
                    rule="safety.keep_out",
                    zone=zone.name,
                )

    def _check_path(self, path: list[Point]) -> None:
        self._require_near("A detour to a distance", path)
        if not (fence := self._settings.safety.geofence):
            return
        if breach := first_breach(fence.polygon, [self._in(fence.frame, point) for point in path]):
            raise SafetyRejectedError(
                f"The planned path leaves the geofence at ({breach[0]:.2f}, {breach[1]:.2f}) in "
                f"{fence.frame}.",
                "The planner does not know the geofence. Give waypoints inside it as `via`, if there is "
                "such a way.",
                rule="safety.geofence",
            )


def _require_arrival(end: Point, goal: Point, tolerance_m: float) -> None:
    """Raise NoSolutionError if the path ends too far from the goal.

    A planner with a tolerance answers a goal in an obstacle with a path to the nearest free point.
    """
    if (gap := math.dist(end, goal)) > tolerance_m:
        raise NoSolutionError(
            f"The planner's path ends at ({end[0]:.2f}, {end[1]:.2f}), {gap:.2f} m from the goal, over the "
            f"limit of {tolerance_m:g} m (navigation.tolerance_m). The goal is in or near an obstacle.",
            "Navigate to the end of that path, or call get_map and choose a free point.",
        )


def _approach(path: list[Point], otherwise: float) -> float:
    """The heading on arrival, which spares the robot a turn at the end."""
    x, y = path[-1]
    before = (point for point in reversed(path) if math.dist(point, (x, y)) >= _APPROACH_M)
    return next((math.atan2(y - point[1], x - point[0]) for point in before), otherwise)
