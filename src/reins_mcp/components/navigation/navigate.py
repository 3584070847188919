"""A navigation as a command. The robot chooses its own path and speed, so Reins watches both."""

import asyncio
import dataclasses
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from reins_mcp.components.base.interface import (
    MOVING_MARGIN_M,
    UNKNOWN_START,
    PredictedMotion,
    Zones,
    distance_outside,
    entry_error,
    first_zone,
    stopping_distance,
)
from reins_mcp.components.navigation.backend import Backend, Destination
from reins_mcp.components.navigation.route import (
    DISTANCE_RULE,
    GO_ROUND,
    Planner,
    Route,
    describe_routes,
    yaw_warnings,
)
from reins_mcp.errors import ReinsError, RobotError, SafetyStopError, as_safety_stop
from reins_mcp.links.goal_state import describe_goal
from reins_mcp.links.writes import Goal
from reins_mcp.messages.geometry import Point, Transform, path_length, wrap_angle
from reins_mcp.robot.odometry import describe_pose
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.prediction import Prediction
from reins_mcp.safety.step import Course, Step

_TICK_SEC = 0.05
_OVERSPEED_SEC = 0.1
_CANCEL_SEC = 0.4
"""How far ahead the geofence is looked for: the time for a cancel to reach the wheels."""
_LOCALIZATION_JITTER_M = 0.1
_TRAIL_M = 0.01
_SLOWEST_MPS, _SPARE_SEC = 0.1, 60
_USUAL_MPS, _TURNING_SEC = 0.3, 3
_BETWEEN_LEGS_SEC = 0.3
"""How long a server may still list the goal that it has ended."""


class LastRoute:
    """The route that was planned last, for the map to show."""

    def __init__(self, robot: Robot) -> None:
        self.path: list[Point] | None = None
        self.frame = ""


class Navigate(Job):
    """Drives to each destination in turn. The drive to one destination is a leg.

    `topic` is the topic that a raw goal was written to. The policy's rules for that name apply too.
    """

    needs_charge = True
    raw_goal: Goal | None = None
    """The raw goal that this job replaces. The result then also has the keys of any action's result."""

    def __init__(
        self, robot: Robot, backend: Backend, wanted: Sequence[Destination], topic: str | None = None
    ) -> None:
        self.step = Step(
            summary=" ".join(f"Navigate to ({to.x:.2f}, {to.y:.2f}) in {to.frame}." for to in wanted),
            category="navigation",
            names=(*backend.names, *([topic] if topic else [])),
            components=backend.components,
        )
        self.robot, self.backend, self.wanted = robot, backend, wanted
        self.routes: list[Route] = []
        self._safety = robot.settings.safety
        self._predicted: Sequence[Destination] = ()
        """In a mission, the goals that were approved."""
        self._handle: Handle | None = None
        self._leg = 0
        self._ahead: list[Point] | None = None
        """What is left of the present leg's path."""
        self._pose: Transform | None = None
        self._outside_m = math.inf
        self._zones = robot.part(Zones)
        self._trail: deque[Point] = deque(maxlen=2)
        """Its latest two positions on the map that were a little apart."""
        self._slow_at = 0.0
        self._ending: dict[str, Any] = {}

    @property
    def goal(self) -> Destination:
        """The final destination in the map's frame. It is known only after `plan`."""
        return self.routes[-1].goal

    @property
    def warnings(self) -> list[str]:
        """The back end's warnings, and one for each yaw that looks as if it was given in degrees."""
        return [*(text for to in self.wanted for text in yaw_warnings(to.yaw)), *self.backend.warnings]

    async def choose_goals(self, planner: Planner, predicted: PredictedMotion) -> Sequence[Destination]:
        """The end of each leg, in the map's frame. `predicted` is the motion of a mission's earlier steps."""
        return [planner.place(each) for each in self.wanted]

    async def plan(self, predicted: PredictedMotion) -> None:
        """Plan and check every leg, and store them in `routes`. A dry run does only this."""
        planner = self._planner = Planner(self.backend, self.robot.settings, self._zones.all())
        await planner.prepare([each.frame for each in self.wanted], predicted)
        self.routes = await planner.routes(self._predicted or await self.choose_goals(planner, predicted))
        self._pose = planner.now
        last = self.robot.part(LastRoute)
        last.path, last.frame = self.path, self.backend.frame

    @property
    def path(self) -> list[Point] | None:
        """The whole path in the map's frame. A leg with no planned path counts as a straight line.

        It is None if no leg has a planned path.
        """
        return _joined(self.routes) if any(route.path for route in self.routes) else None

    async def check(self) -> None:
        """Plan from the base's current pose, require that it may set off, and complete `step`."""
        await self._check(PredictedMotion())

    async def predict_step(self, prediction: Prediction) -> None:
        """Plan from where a mission's earlier steps end, keep the goals, and record where this one ends."""
        predicted, self._predicted = prediction.of(PredictedMotion, self.step.components[0].name), ()
        await self._check(predicted)
        self._predicted = [route.goal for route in self.routes]
        if not predicted.is_known:
            self.step = dataclasses.replace(self.step, unknown_until_run=f"its path and {UNKNOWN_START}")
        seen_from = self._planner.now.inverse()
        path = [seen_from.apply((x, y, 0))[:2] for x, y in _joined(self.routes)]
        predicted.follow(path, seen_from @ self.goal.pose, sum(route.length_m for route in self.routes))
        predicted.is_known = self.goal.has_pose and (
            predicted.is_known or self.goal.manoeuvre not in ("stay", "undock")
        )

    def forget_goals(self) -> None:
        """Discard the goals that `predict_step` chose, so that they are chosen again when the step runs.

        The step must have `unknown_until_run` set.
        """
        self._predicted = ()

    async def _check(self, predicted: PredictedMotion) -> None:
        backend = self.backend
        backend.needs_charge = self.needs_charge and not predicted.has_docked
        await self.plan(predicted)
        await backend.check_ready()
        (x, y, _), goals = self._planner.now.translation, [route.goal for route in self.routes]
        assumptions = {"x": x, "y": y}
        for leg, goal in enumerate(goals):
            assumptions |= {f"x {leg}": goal.x, f"y {leg}": goal.y}
            if not goal.is_heading_free:
                assumptions |= {f"cos {leg}": math.cos(goal.yaw or 0), f"sin {leg}": math.sin(goal.yaw or 0)}
        goals = self.plan_to_keep(goals, assumptions)
        self.routes = [dataclasses.replace(r, goal=goal) for r, goal in zip(self.routes, goals, strict=True)]
        writes = [write for goal in goals if goal.manoeuvre != "stay" for write in await backend.writes(goal)]
        length_m = sum(route.length_m for route in self.routes)
        farthest_m = length_m if self.goal.has_pose else self._safety.max_navigation_distance_m
        self.timeout_sec = math.ceil(farthest_m / _SLOWEST_MPS + _SPARE_SEC * len(goals))
        self.step = dataclasses.replace(
            self.step,
            summary=" ".join([self.describe(), *self.warnings]),
            names=tuple(dict.fromkeys([*self.step.names, *(write.name for write in writes)])),
            writes=tuple(writes),
            plan=goals,
            assumptions=assumptions,
            course=self._course(),
            duration_sec=length_m / _USUAL_MPS + _TURNING_SEC * len(writes),
            unknown_until_run=None,
            # A behaviour tree of the caller's own may do anything.
            limited=all(goal.manoeuvre or not any((goal.extras or {}).values()) for goal in goals),
        )

    def _course(self) -> Course | None:
        if not (path := self.path):
            return None
        start = self.routes[0].start
        path = [start.inverse().apply((x, y, 0))[:2] for x, y in path]
        turn = wrap_angle((self.goal.yaw or 0) - start.yaw)
        return Course(path, turn, self.robot.settings.base.radius_m, self.backend.obstacles)

    def describe(self) -> str:
        """The route in words, for the person who approves it."""
        return describe_routes(self.routes, self.backend.name, self._safety.max_navigation_mps)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep the back end's pose and sensor readings up to date."""
        with self.backend.following():
            yield

    async def run(self, handle: Handle) -> None:
        """Drive the legs in order. At each waypoint, verify the arrival and plan the next leg again."""
        self._handle, self._slow_at = handle, time.monotonic()
        handle.supervise()
        for leg, route in enumerate(self.routes):
            self._leg = leg
            if leg:
                await self._leave_waypoint(handle)
            if route.goal.manoeuvre != "stay":
                await self._drive(handle)

    async def _leave_waypoint(self, handle: Handle) -> None:
        """The next leg is planned and checked again, from where the base has come to."""
        await handle.sleep(_BETWEEN_LEGS_SEC)
        self._require_arrival(self.routes[self._leg - 1].goal, "waypoint")
        with as_safety_stop():
            self.routes[self._leg] = await handle.watch(
                self._planner.route(self.routes[self._leg].goal, None)
            )
        handle.has_finished, self.backend.remaining_m = False, None

    async def _drive(self, handle: Handle) -> None:
        route, whole_m = self.routes[self._leg], sum(each.length_m for each in self.routes)
        self._ahead = route.path
        driving = asyncio.create_task(self.backend.drive(handle, route.goal))
        try:
            while not (await asyncio.wait([driving], timeout=_TICK_SEC))[0]:
                handle.supervise()
                left = self._remaining_m()
                handle.progress(1 - left / max(whole_m, 0.01), f"{left:.1f} m to go")
            driving.result()
        finally:
            driving.cancel()

    def now(self) -> float:
        """Seconds on the back end's clock, which may be simulated time."""
        return self.backend.now()

    def is_taken_over(self) -> bool:
        """Whether another client's goal has replaced this one, and now drives the base."""
        return self.backend.is_taken_over

    def monitor(self) -> None:
        """Raise SafetyStopError for a sensor fault, overspeed, the distance limit, the geofence or a zone."""
        with as_safety_stop():
            speed = self.backend.monitor()
            self._pose = self.backend.locate(self.backend.frame)
            self._check_speed(speed)
            self._check_distance(self._pose)
            self._check_fence(speed)
            self._check_zones(self._pose, speed)

    def _check_speed(self, speed: float) -> None:
        limit = self._safety.max_navigation_mps
        if speed <= limit:
            self._slow_at = time.monotonic()
        elif time.monotonic() - self._slow_at > _OVERSPEED_SEC:
            raise SafetyStopError(
                f"The base was moving at {speed:.2f} m/s, over the limit of {limit:g} m/s "
                "(safety.max_navigation_mps).",
                f"Lower the top speed in the configuration of {self.backend.name}.",
                stop_reason="overspeed",
            )

    def _check_distance(self, pose: Transform) -> None:
        limit = self._safety.max_navigation_distance_m
        away = math.dist(pose.translation[:2], self._planner.origin.translation[:2])
        if away > limit + _LOCALIZATION_JITTER_M:
            raise SafetyStopError(
                f"The base was {away:.2f} m from its start, over the limit of {limit:g} m ({DISTANCE_RULE}).",
                stop_reason="distance_limit",
            )

    def _check_fence(self, speed: float) -> None:
        """A base that starts outside may go on as long as it gets no farther out."""
        if not (fence := self._safety.geofence):
            return
        pose = self.backend.locate(fence.frame)
        ahead = pose.apply((min(speed * _CANCEL_SEC, self._distance_to(self.routes[self._leg].goal)), 0, 0))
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

    def _check_zones(self, pose: Transform, speed: float) -> None:
        """Stop the base before a keep-out zone.

        The navigation may drive backward or sideways, so the direction is taken from the base's latest
        motion.
        """
        if not self._trail or math.dist(self._trail[-1], pose.translation[:2]) > _TRAIL_M:
            self._trail.append(pose.translation[:2])
        (from_x, from_y), (x, y) = self._trail[0], self._trail[-1]
        bearing = math.atan2(y - from_y, x - from_x) - pose.yaw
        reach_m = stopping_distance(speed, self._safety.max_linear_acceleration_mps2, _CANCEL_SEC)
        reach_m *= len(self._trail) - 1
        path = [(0.0, 0.0), (reach_m * math.cos(bearing), reach_m * math.sin(bearing))]
        keep_m = self.robot.settings.base.radius_m + MOVING_MARGIN_M
        if entry := first_zone(self._zones.all(), self.backend.locate, path, keep_m):
            raise entry_error(entry, "Unless it braked, the edge of the base", GO_ROUND)

    def _distance_to(self, goal: Destination) -> float:
        return math.dist((self._pose or self._planner.origin).translation[:2], (goal.x, goal.y))

    def _remaining_m(self) -> float:
        return self._left_of_leg_m() + sum(route.length_m for route in self.routes[self._leg + 1 :])

    def _left_of_leg_m(self) -> float:
        if self.backend.remaining_m or not (self._ahead and self._pose):
            return self.backend.remaining_m or self._distance_to(self.routes[self._leg].goal)
        here: Point = self._pose.translation[:2]
        nearest = min(self._ahead, key=lambda point: math.dist(point, here))
        self._ahead = self._ahead[self._ahead.index(nearest) :]
        return path_length([here, *self._ahead])

    async def measure_rest(self) -> bool | None:
        """Whether the back end sees the base come to rest. None if that is not measured."""
        return await self.backend.comes_to_rest()

    async def settle(self, error: ReinsError | None) -> None:
        """Record the stop reason and the final pose. With no error, require measured rest and call
        `verify`.
        """
        reason = error.data.get("stop_reason", error.code.lower()) if error else "completed"
        self._ending = {"stop_reason": reason, "stopped": self.stopped}
        try:
            self._pose = self.backend.locate(self.backend.frame)
        except ReinsError:
            self._pose = None
        if error is None:
            try:
                await self._require_success()
            except ReinsError as failure:
                self._ending["stop_reason"] = failure.data["stop_reason"]
                raise

    async def _require_success(self) -> None:
        if self._pose is None or self.stopped is None:
            raise RobotError(
                f"{self.backend.name} reported success, but the base was not seen at rest.",
                stop_reason="unverified",
            )
        await self.verify()

    async def verify(self) -> None:
        """Raise, with a `stop_reason`, if the base is at rest but has not done what was asked."""
        self._require_arrival(self.goal, "goal")

    def _require_arrival(self, goal: Destination, what: str) -> None:
        assert self._pose
        settings, is_free = self.robot.settings.navigation, goal.is_heading_free or what != "goal"
        for miss, limit, unit in (
            (self._distance_to(goal), settings.tolerance_m, "m"),
            (
                0 if is_free else abs(wrap_angle(self._pose.yaw - (goal.yaw or 0))),
                settings.tolerance_rad,
                "rad",
            ),
        ):
            if miss > limit:
                raise RobotError(
                    f"{self.backend.name} reported success, but the base is {miss:.2f} {unit} from its "
                    f"{what}, over the limit of {limit:g} {unit} (navigation.tolerance_{unit}).",
                    f"The {what} may be too near an obstacle. Call get_map, and finish with move if the way "
                    "is clear.",
                    stop_reason="missed_goal",
                )

    def report(self) -> dict[str, Any]:
        """The goal, the pose, the remaining distance and, once it has ended, the stop reason."""
        backend = self.backend
        report = {"backend": backend.name, "goal": self.routes[-1].describe_goal(), **self._ending}
        report["final_pose" if self._ending else "pose"] = self._pose and describe_pose(
            self._pose, backend.frame
        )
        remaining = self._distance_to(self.goal) if self._ending else self._remaining_m()
        report["distance_remaining_m"] = round(remaining, 3) if self._pose and self.goal.has_pose else None
        if len(self.wanted) > 1:
            report["waypoints_reached"] = min(self._leg, len(self.wanted) - 1)
        if self.raw_goal:
            running = self._handle.goals[-1] if self._handle and self._handle.goals else None
            outcome, feedback = (running.outcome, running.feedback) if running else (None, None)
            report = describe_goal(self.raw_goal, outcome, feedback) | report
        return report | ({"warnings": self.warnings} if self.warnings else {})


def _joined(routes: Sequence[Route]) -> list[Point]:
    return [point for r in routes for point in r.path or [r.start.translation[:2], (r.goal.x, r.goal.y)]]
