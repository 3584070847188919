"""A navigation as a command. The robot chooses its own path and speed, so Reins watches both."""

import asyncio
import dataclasses
import math
import time
from typing import Any

from reins_mcp.errors import ReinsError, RobotError, SafetyStopError
from reins_mcp.messages.geometry import Transform, wrap_angle
from reins_mcp.robot.base.odometry import describe_pose
from reins_mcp.robot.navigation.backend import Backend, Destination
from reins_mcp.robot.navigation.course import DISTANCE_RULE, Course, path_length, plot_course
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.execution import USE_HARDWARE_STOP
from reins_mcp.safety.geofence import Point, distance_outside
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Course as Sketch
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job

_TICK_SEC = 0.05
_OVERSPEED_SEC = 0.1
_CANCEL_SEC = 0.4
"""How far ahead the geofence is looked for: the time for a cancel to reach the wheels."""
_LOCALIZATION_JITTER_M = 0.1
_SLOWEST_MPS, _SPARE_SEC = 0.1, 60


class LastCourse:
    """The course that was plotted last, for the map to show."""

    def __init__(self, robot: Robot) -> None:
        self.course: Course | None = None


class Journey(Job):
    """`via` is the topic of a raw goal that this stands in for, so that the rules for its name apply too."""

    def __init__(self, robot: Robot, backend: Backend, wanted: Destination, via: str | None = None) -> None:
        self.intent = Intent(
            summary=f"Navigate to ({wanted.x:.2f}, {wanted.y:.2f}) in {wanted.frame}.",
            kind="navigation",
            names=(*backend.names, *([via] if via else [])),
            actuators=frozenset({"the base"}),
        )
        self._robot, self._backend, self._wanted = robot, backend, wanted
        self._safety = robot.settings.safety
        self._pose: Transform | None = None
        self._outside_m = math.inf
        self._slow_at = 0.0
        self._ending: dict[str, Any] = {}

    async def check(self) -> None:
        backend = self._backend
        course = self._course = await plot_course(backend, self._wanted, self._safety)
        self.stop = await backend.check_ready()
        self.timeout_sec = math.ceil(course.length_m / _SLOWEST_MPS + _SPARE_SEC)
        self._pose, self._ahead = course.start, course.path
        (x, y, _), goal = course.start.translation, course.goal
        basis = {"x": x, "y": y, "goal_x": goal.x, "goal_y": goal.y}
        if course.heading_matters:
            basis |= {"cos": math.cos(goal.yaw or 0), "sin": math.sin(goal.yaw or 0)}
        self.intent = dataclasses.replace(
            self.intent,
            summary=" ".join([self._summary(course), *backend.warnings]),
            writes=await backend.writes(goal),
            basis=basis,
            course=self._sketch(course),
            # A behaviour tree of the caller's own may do anything.
            limited=not any((goal.extras or {}).values()),
        )
        self._robot.part(LastCourse).course = course

    def _sketch(self, course: Course) -> Sketch | None:
        if not course.path:
            return None
        seen_from = course.start.inverse()
        path = [seen_from.apply((x, y, 0))[:2] for x, y in course.path]
        turn = wrap_angle((course.goal.yaw or 0) - course.start.yaw)
        return Sketch(path, turn, self._robot.settings.base.radius_m, self._backend.obstacles)

    def _summary(self, course: Course) -> str:
        (x, y, _), goal = course.start.translation, course.goal
        place = f"{goal.place!r} at " if goal.place else ""
        facing = f", facing {math.degrees(goal.yaw or 0):.0f}°" if course.heading_matters else ""
        way = (
            f"by a path of {course.length_m:.1f} m"
            if course.path_length_m is not None
            else "by a path that is not known beforehand"
        )
        extras = "".join(f" Its {key} is {value!r}." for key, value in (goal.extras or {}).items() if value)
        return (
            f"Have {self._backend.name} drive the base from ({x:.2f}, {y:.2f}) to {place}({goal.x:.2f}, "
            f"{goal.y:.2f}) in {goal.frame}{facing}, {course.distance_m:.1f} m away, {way}. It "
            f"chooses its own speed, and is stopped above {self._safety.max_navigation_mps:g} m/s.{extras}"
        )

    async def run(self, handle: Handle) -> None:
        self._slow_at = time.monotonic()
        with self._backend.following():
            self._watch()
            driving = asyncio.create_task(self._backend.drive(handle, self._course.goal))
            try:
                while not (await asyncio.wait([driving], timeout=_TICK_SEC))[0]:
                    self._watch()
                    left = self._remaining_m()
                    handle.progress(1 - left / max(self._course.length_m, 0.01), f"{left:.1f} m to go")
                driving.result()
            finally:
                driving.cancel()

    def _watch(self) -> None:
        try:
            speed = self._backend.monitor()
            self._pose = self._backend.locate(self._backend.frame)
            self._check_speed(speed)
            self._check_distance(self._pose)
            self._check_fence(speed)
        except SafetyStopError:
            raise
        except ReinsError as error:
            data = {"stop_reason": error.code.lower(), **error.data}
            raise SafetyStopError(str(error), error.remediation, **data) from error

    def _check_speed(self, speed: float) -> None:
        limit = self._safety.max_navigation_mps
        if speed <= limit:
            self._slow_at = time.monotonic()
        elif time.monotonic() - self._slow_at > _OVERSPEED_SEC:
            raise SafetyStopError(
                f"The base was moving at {speed:.2f} m/s, over the limit of {limit:g} m/s "
                "(safety.max_navigation_mps).",
                f"Lower the top speed in the configuration of {self._backend.name}.",
                stop_reason="overspeed",
            )

    def _check_distance(self, pose: Transform) -> None:
        limit = self._safety.max_navigation_distance_m
        away = math.dist(pose.translation[:2], self._course.start.translation[:2])
        if away > limit + _LOCALIZATION_JITTER_M:
            raise SafetyStopError(
                f"The base was {away:.2f} m from its start, over the limit of {limit:g} m ({DISTANCE_RULE}).",
                stop_reason="distance_limit",
            )

    def _check_fence(self, speed: float) -> None:
        """A base that starts outside may go on as long as it gets no farther out."""
        if not (fence := self._safety.geofence):
            return
        pose = self._backend.locate(fence.frame)
        ahead = pose.apply((min(speed * _CANCEL_SEC, self._to_goal_m()), 0, 0))
        outside = distance_outside(fence.polygon, pose.translation[:2])
        self._outside_m = min(self._outside_m, outside)
        allowed = self._outside_m + _LOCALIZATION_JITTER_M if self._outside_m else 0
        if outside > allowed or (not outside and distance_outside(fence.polygon, ahead[:2])):
            x, y, _ = pose.translation
            raise SafetyStopError(
                f"The base was leaving the geofence at ({x:.2f}, {y:.2f}) in {fence.frame}.",
                "Navigate to a goal further inside it.",
                stop_reason="geofence",
            )

    def _to_goal_m(self) -> float:
        goal = self._course.goal
        return math.dist((self._pose or self._course.start).translation[:2], (goal.x, goal.y))

    def _remaining_m(self) -> float:
        if self._backend.remaining_m or not (self._ahead and self._pose):
            return self._backend.remaining_m or self._to_goal_m()
        here: Point = self._pose.translation[:2]
        nearest = min(self._ahead, key=lambda point: math.dist(point, here))
        self._ahead = self._ahead[self._ahead.index(nearest) :]
        return path_length([here, *self._ahead])

    async def settle(self, error: ReinsError | None) -> None:
        self._ending = {
            "stop_reason": error.data.get("stop_reason", error.code.lower()) if error else "completed"
        }
        with self._backend.following():
            stopped = self._ending["stopped"] = await self._backend.comes_to_rest()
            try:
                self._pose = self._backend.locate(self._backend.frame)
            except ReinsError:
                self._pose = None
        if stopped is False and (error is None or error.data.get("stop_delivered", True)):
            raise RobotError(
                f"{error or 'The navigation ended.'} The stop was sent, but the base is still moving.",
                USE_HARDWARE_STOP,
            )
        if error is None:
            self._verify(stopped)

    def _verify(self, stopped: bool | None) -> None:
        name, settings, goal = self._backend.name, self._robot.settings.navigation, self._course.goal
        if self._pose is None or stopped is None:
            raise RobotError(
                f"{name} reported success, but the base was not seen at rest.", stop_reason="unverified"
            )
        turn = abs(wrap_angle(self._pose.yaw - (goal.yaw or 0))) if self._course.heading_matters else 0
        for miss, limit, unit in (
            (self._to_goal_m(), settings.tolerance_m, "m"),
            (turn, settings.tolerance_rad, "rad"),
        ):
            if miss > limit:
                raise RobotError(
                    f"{name} reported success, but the base is {miss:.2f} {unit} from its goal, over the "
                    f"limit of {limit:g} {unit} (navigation.tolerance_{unit}).",
                    "The goal may be too near an obstacle. Call get_map, and finish with move if the way "
                    "is clear.",
                    stop_reason="missed_goal",
                )

    def report(self) -> dict[str, Any]:
        backend = self._backend
        report = {"backend": backend.name, "goal": self._course.describe_goal(), **self._ending}
        report["final_pose" if self._ending else "pose"] = self._pose and describe_pose(
            self._pose, backend.frame
        )
        remaining = self._to_goal_m() if self._ending else self._remaining_m()
        report["distance_remaining_m"] = round(remaining, 3) if self._pose else None
        return report | ({"warnings": backend.warnings} if backend.warnings else {})
