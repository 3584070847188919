"""What every command that drives a base by velocities has in common."""

import asyncio
import dataclasses
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from reins_mcp.components.base.control import slew
from reins_mcp.components.base.feeds import open_base
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.monitors import BaseMonitors
from reins_mcp.components.base.other_publishers import OtherPublishers
from reins_mcp.components.base.predicted_motion import UNKNOWN_START, PredictedMotion, require_on_route
from reins_mcp.components.base.sweep import path_ahead
from reins_mcp.errors import ReinsError, RobotError, SafetyStopError
from reins_mcp.links.writes import Message, Publish
from reins_mcp.messages.geometry import Point, Transform
from reins_mcp.messages.stamps import from_seconds
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.component import own_components
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.odometry import Odometry, comes_to_rest, describe_pose
from reins_mcp.robot.odometry_state import rest_timeout
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.prediction import Prediction
from reins_mcp.safety.step import Course, Step

TICK_SEC = 0.05
NO_PROGRESS_SEC = 2.5
_STALL_SEC = 0.5
_NOTABLE_M = 0.02
_SLOWED = "Reins slowed the base near an obstacle or a zone, to a speed from which it is known to stop."


class Drive(Job):
    """The base class of jobs that publish velocities to a base while its monitors run.

    `cruise` is the fastest message that the job sends, and `distance_m` is how far the base travels.
    """

    needs_odometry = True
    turn_rad = 0.0
    """How far it turns the base."""
    duration_sec = 0.0
    """About how long it drives."""

    def __init__(self, base: MobileBase, cruise: Publish, distance_m: float, summary: str) -> None:
        self.step = Step(
            summary=summary, components=(base,), names=(cruise.name,), writes=(cruise,), distance_m=distance_m
        )
        self.base, self.robot = base, base.robot
        self.cruise = base.decode(cruise.type, cruise.message)
        self.sent = Velocity()
        self.frame_id: str | None = None
        self._topic, self._plain = cruise.name, self.step
        self._monitors: BaseMonitors | None = None
        self.driven_sec = 0.0
        """How long it has been sending, on the robot's clock. A stall of Reins is not the motors' fault."""
        self._sent_at: float | None = None
        self._remaining_m, self._checked_at = distance_m, -math.inf
        self._stop_reason: str | None = None
        self._predicted: tuple[Transform, float] | None = None
        """In a mission: where it is to start by the odometry, and how far the base has driven by then."""

    @property
    def monitors(self) -> BaseMonitors:
        """The safety monitors of this job. They exist only after `check` or `predict_step`."""
        assert self._monitors, "check() comes first"
        return self._monitors

    def path(self) -> list[Point]:
        """The expected path, in metres in the base's frame at the start."""
        return path_ahead(self.cruise, self._plain.distance_m)

    def check_course(self) -> None:
        """Raise if the path crosses the geofence or a keep-out zone, or an obstacle blocks its start."""
        self.monitors.check_course(self.cruise, self._plain.distance_m)

    def verify(self) -> None:
        """Raise if the base, now at rest, did not do what was asked."""

    def end(self) -> Point:
        """The expected end point. It differs from the end of `path`, which has at most one lap of a
        circle.
        """
        lap_m = math.tau * self.cruise.linear / abs(self.cruise.wz) if self.cruise.wz else math.inf
        return path_ahead(self.cruise, self._plain.distance_m % (lap_m or 1))[-1]

    async def check(self) -> None:
        """Raise unless the base is ready, the path is allowed and, in a mission, the start is as approved."""
        await self._check(PredictedMotion())
        if self._predicted and self.monitors.trip:
            require_on_route(self.monitors.trip.start.pose, *self._predicted, self.robot.settings.navigation)

    async def predict_step(self, prediction: Prediction) -> None:
        """Check the motion from where a mission's earlier steps end, and record where this one ends."""
        predicted = prediction.of(PredictedMotion, self.base.name)
        await self._check(predicted)
        if predicted.is_known and self.monitors.trip:
            self._predicted = self.monitors.trip.start.pose @ predicted.pose, predicted.length_m
        path = [predicted.pose.apply((x, y, 0))[:2] for x, y in self.path()]
        predicted.follow(
            path, predicted.pose @ Transform.planar(*self.end(), self.turn_rad), self._plain.distance_m
        )

    async def _check(self, predicted: PredictedMotion) -> None:
        """Run the checks and complete `step`. `predicted` is the motion that comes before this one."""
        robot, plain = self.robot, self._plain
        self.base.check_direction(self.cruise)
        await self.base.check_ready(needs_charge=not predicted.has_docked)
        clock = await robot.clock()  # A paused simulation is a better explanation than its silent sensors.
        feeds = await open_base(robot, self._topic, needs_odometry=self.needs_odometry)
        monitors = self._monitors = BaseMonitors(self.base, feeds, clock, await robot.transform_tree())
        await monitors.prepare(needs_charge=not predicted.has_docked)
        await asyncio.gather(*(each.check_not_driving(self.base) for each in own_components(robot)))
        monitors.ahead = predicted.pose if predicted.has_begun else None
        if predicted.is_known:
            self.check_course()
        if monitors.probe and not predicted.has_begun:
            await monitors.probe.look(self.cruise, 0)
        self.base.frame = monitors.frame
        monitors.warnings += [*self.base.warnings, *self._braking_warnings()]
        sentences, assumptions = (
            [plain.summary, *monitors.warnings],
            {"warnings": " ".join(monitors.warnings)},
        )
        pose: dict[str, float] = {}
        if monitors.trip and predicted.is_known:
            start, frame = monitors.trip.start.pose @ predicted.pose, monitors.trip.start.frame
            (x, y, _), yaw = start.translation, start.yaw
            sentences.insert(
                1, f"It starts at ({x:.2f}, {y:.2f}), facing {math.degrees(yaw):.0f}°, in {frame}."
            )
            # Where the base is now, since the turns of earlier steps would magnify its noise.
            pose = _assumptions_of(monitors.trip.start)
        self.step = dataclasses.replace(
            plain,
            summary=" ".join(
                [*sentences, monitors.obstacle_on_course(self.cruise, plain.distance_m)]
            ).strip(),
            assumptions={**assumptions, **pose},
            read_assumptions=partial(_latest_assumptions, monitors.feeds.odometry)
            if pose
            else plain.read_assumptions,
            course=Course(self.path(), self.turn_rad, robot.settings.base.radius_m, monitors.obstacles),
            duration_sec=self.duration_sec,
            unknown_until_run=None if predicted.is_known else UNKNOWN_START,
        )

    @contextmanager
    def following(self) -> Iterator[None]:
        """Stay subscribed to what the monitors and the base read."""
        with self.monitors.following(), self.base.following():
            yield

    def now(self) -> float:
        """Seconds on the robot's clock, which may be simulated time."""
        return self.monitors.clock.now()

    def monitor(self) -> None:
        """Run the base's own monitor, and the other monitors if `send` has not just run them."""
        self.base.monitor()
        # `send` has just done the rest, unless a slow signal leaves a gap.
        if self._sent_at is not None and time.monotonic() - self._checked_at > 2 * TICK_SEC:
            self.monitors.during(self.sent, self._remaining_m)

    async def tick(
        self, handle: Handle, wanted: Velocity, remaining_m: float, like: Message | None = None
    ) -> None:
        """Publish one velocity with `send`, and then wait for one control period (`TICK_SEC`)."""
        await self.send(handle, wanted, remaining_m, like)
        await handle.sleep(TICK_SEC)

    async def send(
        self, handle: Handle, wanted: Velocity, remaining_m: float, like: Message | None = None
    ) -> Publish:
        """Publish the velocity nearest to `wanted` that the acceleration limits and the monitors allow.

        `remaining_m` is the distance still to go, and `like` is passed to `MobileBase.encode`. Returns the
        write that was sent. Raises SafetyStopError if the base must stop.
        """
        safety, now = self.robot.settings.safety, self.monitors.clock.now()
        # A late tick must not make up for lost time with a jump.
        elapsed = TICK_SEC if self._sent_at is None else min(max(now - self._sent_at, 0), 2 * TICK_SEC)
        if (top := self.monitors.top_speed_mps(wanted)) < wanted.linear:
            wanted = Velocity(*(speed * top / wanted.linear for speed in wanted))
            if _SLOWED not in self.monitors.warnings:
                self.base.robot.recorder.note_warning(_SLOWED)
            self.monitors.warn(_SLOWED)
        velocity = slew(
            self.sent,
            wanted,
            safety.max_linear_acceleration_mps2 * elapsed,
            safety.max_angular_acceleration_rps2 * elapsed,
        )
        self.base.monitor()
        self.monitors.during(velocity, remaining_m)
        self._remaining_m, self._checked_at = remaining_m, time.monotonic()
        ros_version = (await self.robot.link.reader()).ros_version
        header = {"stamp": from_seconds(now, ros_version), "frame_id": self.frame_id or self.monitors.frame}
        write = self.base.encode(self._topic, velocity, header, like)
        self.robot.part(OtherPublishers).note_ours(self.base.decode(write.type, write.message))
        try:
            await handle.publish(write)
        except RobotError:
            await handle.watch(self.base.explain_refusal())
            raise
        self.driven_sec += 0 if self._sent_at is None else min(max(now - self._sent_at, 0), _STALL_SEC)
        self.sent, self._sent_at = velocity, now
        self.monitors.meter.commanded_mps = velocity.linear
        return write

    def no_progress(self, hint: str = "") -> SafetyStopError:
        """The error for a base that is commanded but does not move. `hint` is added to its message."""
        return SafetyStopError(
            f"The odometry has shown no progress for {NO_PROGRESS_SEC:g} s.{hint}",
            "Check that the motors are on, that nothing holds the base, and that no mux overrides Reins.",
            stop_reason="no_progress",
        )

    async def measure_rest(self) -> bool | None:
        """Whether the odometry shows the base coming to rest. None without odometry."""
        odometry, safety = self.monitors.feeds.odometry, self.robot.settings.safety
        return (
            await comes_to_rest(odometry, rest_timeout(safety), safety.odom_stale_sec) if odometry else None
        )

    def note_stop(self) -> None:
        """Tell the braking meter that the commanded speed is now zero."""
        self.monitors.meter.commanded_mps = 0.0

    def _braking_warnings(self) -> list[str]:
        setting = self.robot.settings.safety.max_linear_acceleration_mps2
        if (measured := self.monitors.braking_mps2) > 0.9 * setting:
            return []
        return [
            f"The base was measured to brake at only {measured:.2f} m/s², not the {setting:g} of "
            "safety.max_linear_acceleration_mps2. Reins uses that until it restarts: put it in the setting."
        ]

    async def settle(self, error: ReinsError | None) -> None:
        """Record the stop reason. If there was no error, require working odometry and call `verify`."""
        self._stop_reason = error.data.get("stop_reason", error.code.lower()) if error else "completed"
        if error is None:
            if self.monitors.trip and (self.stopped is None or self.monitors.trip.fault):
                self._stop_reason = "odometry_stale"
                raise SafetyStopError("The odometry failed before the base was seen at rest.")
            self.verify()

    def report(self) -> dict[str, Any]:
        """The distance, the turn and the pose by odometry, the stop reason and any warnings."""
        report: dict[str, Any] = {"topic": self._topic, "blind": self.monitors.is_blind}
        if trip := self.monitors.trip:
            report |= {
                "distance_traveled_m": round(self.distance_traveled_m(), 4),
                "angle_turned_deg": round(math.degrees(trip.turned_rad), 2) + 0,
                "final_pose" if self._stop_reason else "pose": describe_pose(trip.now.pose, trip.now.frame),
            }
        if self._stop_reason:
            report |= {"stop_reason": self._stop_reason, "stopped": self.stopped}
        if self._braking_warnings():
            report["braking_mps2"] = round(self.monitors.braking_mps2, 2)
        return report | ({"warnings": warnings} if (warnings := self._warnings()) else {})

    def timing_report(self) -> dict[str, float | None]:
        """The driving time by the robot's clock, and the mean speed, as keys of the result."""
        is_measured = self.monitors.trip and self.driven_sec
        mean_mps = round(self.distance_traveled_m() / self.driven_sec, 3) if is_measured else None
        return {"duration_sec": round(self.driven_sec, 2), "mean_speed_mps": mean_mps}

    def _warnings(self) -> list[str]:
        monitors = self.monitors
        earlier = [each for each in monitors.warnings if "measured to brake" not in each]
        missing_m = monitors.slip_monitor.missing_m if monitors.slip_monitor else 0
        if self._stop_reason == "completed" and abs(missing_m) > _NOTABLE_M * (1 + self._plain.distance_m):
            direction = "less" if missing_m > 0 else "more"
            earlier.append(
                f"By the scan, the base went {abs(missing_m):.2f} m {direction} than its odometry says."
            )
        return [*earlier, *self._braking_warnings()]

    def distance_traveled_m(self) -> float:
        """The length of the path so far, by odometry. 0 without odometry."""
        return self.monitors.trip.path_m if self.monitors.trip else 0.0


def _assumptions_of(at: Odometry) -> dict[str, float]:
    return {"x": at.x, "y": at.y, "cos": math.cos(at.yaw), "sin": math.sin(at.yaw)}


def _latest_assumptions(odometry: Feed | None) -> dict[str, float] | None:
    assumptions = None
    with suppress(ReinsError):
        assumptions = (
            _assumptions_of(Odometry.read(reading)) if odometry and (reading := odometry.latest) else None
        )
    return assumptions
