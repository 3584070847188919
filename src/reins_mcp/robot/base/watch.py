"""The monitors of a base that is driven by velocity commands."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from reins_mcp.errors import (
    BusyError,
    NotReadyError,
    ReinsError,
    SafetyRejectedError,
    SafetyStopError,
    SensorStaleError,
    TransformError,
)
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.scan import beams
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.base.battery import charge_percent
from reins_mcp.robot.base.odometry import Odometry, Trip
from reins_mcp.robot.base.rivals import Rivals
from reins_mcp.robot.base.setup import BaseFeeds
from reins_mcp.robot.base.surroundings import Surroundings
from reins_mcp.robot.clock import Clock
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import TransformTree, frame_name
from reins_mcp.safety.geofence import first_breach
from reins_mcp.safety.sweep import path_ahead, stopping_distance

RESPONSE_SEC = 0.2
"""The time allowed for a command to reach the wheels."""
_TF_WAIT_SEC = 1.5
# Localizers such as slam_toolbox may publish map → odom only this often.
_TF_STALE_SEC = 2


class Watch:
    """Each check raises the error for refusing to start. `during` turns that into a safety stop."""

    def __init__(self, robot: Robot, feeds: BaseFeeds, clock: Clock, tree: TransformTree) -> None:
        self.feeds = feeds
        self.clock = clock
        self.trip: Trip | None = None
        self.warnings: list[str] = []
        self._safety = robot.settings.safety
        self._base = robot.settings.base
        self._rivals = robot.part(Rivals)
        self._tree = tree
        self._mount: Transform | None = None
        self._seen: tuple[Reading, Surroundings] | None = None
        self._least_lag: dict[str, float] = {}
        self._stamps: dict[str, float] = {}

    @property
    def frame(self) -> str:
        return self._base.frame or (self.trip.start.child_frame if self.trip else "") or "base_link"

    @property
    def is_blind(self) -> bool:
        return self.feeds.scan is None or any("blind" in warning for warning in self.warnings)

    @property
    def obstacles(self) -> list[tuple[float, float]] | None:
        """The echoes of the scan that was last checked, in the base's frame."""
        return self._seen[1].points if self._seen else None

    async def prepare(self) -> None:
        """Raise unless the base is measured, at rest, charged and nobody else's."""
        await self._rivals.listen(self.feeds.commands)
        self._check_rivals()
        self.clock.check(self._safety.odom_stale_sec)
        self._check_battery()
        if self.feeds.odometry:
            odometry = Odometry.read(
                self._fresh(self.feeds.odometry, "odometry", self._safety.odom_stale_sec)
            )
            if odometry.is_moving:
                raise NotReadyError("The base is already moving.", "Call stop, or wait until it is at rest.")
            self.trip = Trip(odometry, self._safety.max_linear_mps, self._safety.max_angular_rps)
        else:
            self._warn("There is no odometry, so the motion is not measured.")
        with self._tree.following():
            await self._find_mount()
            if (fence := self._safety.geofence) and self.trip:
                await self._tree.wait(fence.frame, self.trip.start.frame, _TF_WAIT_SEC, _TF_STALE_SEC)

    def check_course(self, velocity: Velocity, distance_m: float) -> None:
        """Raise if this whole course crosses the geofence, or its first step is blocked."""
        with self._tree.following():
            self._check_fence(velocity, distance_m)
        self._check_obstacles(velocity, 0, distance_m)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep the trip and the transforms current."""
        with ExitStack() as stack:
            stack.enter_context(self._tree.following())
            if self.trip and self.feeds.odometry:
                stack.enter_context(self.feeds.odometry.listening(self.trip.take))
            yield

    def during(self, velocity: Velocity, remaining_m: float) -> None:
        """Raise SafetyStopError unless this velocity may be sent now, with so far still to go."""
        try:
            self._check_senses()
            self._check_rivals()
            speed = max(math.hypot(velocity.vx, velocity.vy), self.trip.now.speed_mps if self.trip else 0)
            self._check_fence(velocity, min(self._stopping_distance(speed, 0), remaining_m))
            self._check_obstacles(velocity, speed, remaining_m)
        except SafetyStopError:
            raise
        except ReinsError as error:
            data = {"stop_reason": error.code.lower(), **error.data}
            raise SafetyStopError(str(error), error.remediation, **data) from error

    def _check_senses(self) -> None:
        # A paused simulation silences its sensors too, so the clock is given less time than they are.
        self.clock.check(0.8 * min(self._safety.odom_stale_sec, self._safety.sensor_stale_sec))
        if not (self.trip and self.feeds.odometry):
            return
        self._fresh(self.feeds.odometry, "odometry", self._safety.odom_stale_sec)
        if self.trip.fault:
            raise SafetyStopError(self.trip.fault[1], stop_reason=self.trip.fault[0])
        now, safety = self.trip.now, self._safety
        if (
            now.speed_mps > 1.5 * safety.max_linear_mps + 0.1
            or abs(now.velocity.wz) > 1.5 * safety.max_angular_rps + 0.2
        ):
            raise SafetyStopError(
                f"The base is moving at {now.speed_mps:.2f} m/s and {now.velocity.wz:.2f} rad/s, "
                "well over anything that it was sent.",
                stop_reason="overspeed",
            )

    def _fresh(self, feed: Feed, sensor: str, stale_sec: float) -> Reading:
        reading, reason = feed.latest, f"{sensor}_stale"
        if reading is None:
            raise SensorStaleError(f"The {sensor} on {feed.topic} is silent.", stop_reason=reason)
        age = reading.age_sec
        if stamp := stamp_of(reading.message):
            # A sensor's message can bring a jump before the clock's own does.
            step, self._stamps[sensor] = stamp - self._stamps.get(sensor, stamp), stamp
            if self.clock.is_simulated and step < -stale_sec:
                raise SafetyStopError(
                    f"The simulated time on {feed.topic} jumped by {step:+.1f} s.", stop_reason="clock_jump"
                )
            # A backed-up link delivers old messages often. Clocks may differ, so only growth counts.
            lag = self.clock.now() - stamp
            self._least_lag[sensor] = min(lag, self._least_lag.get(sensor, lag))
            age = max(age, lag - self._least_lag[sensor])
        if age > stale_sec:
            raise SensorStaleError(
                f"The {sensor} on {feed.topic} is {age:.2f} s old, over the limit of {stale_sec:g} s.",
                stop_reason=reason,
            )
        return reading

    def _check_rivals(self) -> None:
        if rival := self._rivals.heard(self.feeds.commands):
            raise BusyError(
                rival, "End that teleoperation or navigation first.", stop_reason="rival_publisher"
            )

    def _check_battery(self) -> None:
        reading = self.feeds.battery.latest if self.feeds.battery else None
        charge, least = charge_percent(reading.message) if reading else None, self._safety.min_battery_percent
        if charge is not None and charge < least:
            raise SafetyRejectedError(
                f"The battery is at {charge:g}%, under the limit of {least:g}% (safety.min_battery_percent).",
                "Charge the robot.",
                rule="safety.min_battery_percent",
                value=charge,
                limit=least,
            )

    def _check_fence(self, velocity: Velocity, distance_m: float) -> None:
        if not (fence := self._safety.geofence):
            return
        if self.trip is None:
            raise TransformError("A geofence is set, but with no odometry the base's place is not known.")
        pose = self._tree.lookup(fence.frame, self.trip.now.frame, _TF_STALE_SEC) @ self.trip.now.pose
        path = [pose.apply((x, y, 0))[:2] for x, y in path_ahead(velocity, distance_m)]
        if breach := first_breach(fence.polygon, path):
            raise SafetyRejectedError(
                f"The path leaves the geofence at ({breach[0]:.2f}, {breach[1]:.2f}) in {fence.frame}.",
                "Choose a shorter move or another direction.",
                rule="safety.geofence",
                stop_reason="geofence",
            )

    def _check_obstacles(self, velocity: Velocity, speed_mps: float, remaining_m: float) -> None:
        try:
            seen = self._look(velocity)
        except SensorStaleError as error:
            if self._safety.require_scan is not False:
                raise
            self._warn("The base is driving blind: the scan is stale or does not show the way.")
            seen = self._seen if error.data.get("stop_reason") == "scan_blind" else None
        if seen is None:
            return
        free, gap = seen[1].free_travel(velocity, self._base.radius_m), self._safety.obstacle_stop_distance_m
        age = seen[0].age_sec
        if free <= gap + min(self._stopping_distance(speed_mps, age), remaining_m + speed_mps * age):
            raise SafetyRejectedError(
                f"An obstacle is {free:.2f} m from the edge of the base in its path, and {gap:g} m must stay "
                "clear after braking (safety.obstacle_stop_distance_m).",
                "Call get_laser_scan, and choose another direction.",
                rule="safety.obstacle_stop_distance_m",
                value=round(free, 3),
                limit=gap,
                stop_reason="obstacle",
            )

    def _look(self, velocity: Velocity) -> tuple[Reading, Surroundings] | None:
        if self.feeds.scan is None:
            return None
        reading = self._fresh(self.feeds.scan, "scan", self._safety.sensor_stale_sec)
        if self._seen is None or self._seen[0] is not reading:
            self._seen = (reading, Surroundings(beams(reading.message), self._mount))
        if blind_spot := self._seen[1].blind_spot(velocity):
            raise SensorStaleError(
                f"The scan on {self.feeds.scan.topic} {blind_spot}, so the way is not known to be clear.",
                "Turn the base so that the lidar sees the way, or check the lidar.",
                stop_reason="scan_blind",
            )
        return self._seen

    async def _find_mount(self) -> None:
        if self.feeds.scan is None:
            self._warn("The base is driving blind: it has no lidar to see obstacles with.")
        elif reading := self.feeds.scan.latest:
            lidar = frame_name(reading.message.get("header", {}).get("frame_id", ""))
            with suppress(TransformError):
                self._mount = await self._tree.wait(self.frame, lidar, _TF_WAIT_SEC)
            if self._mount is None:
                self._warn(
                    f"TF does not place the lidar on {self.frame}, so an obstacle on any side stops it."
                )

    def _stopping_distance(self, speed_mps: float, age_sec: float) -> float:
        return stopping_distance(speed_mps, self._safety.max_linear_acceleration_mps2, RESPONSE_SEC + age_sec)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
