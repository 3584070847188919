"""The monitors of a base that is driven by velocity commands."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from reins_mcp.components.base.battery import charge_percent
from reins_mcp.components.base.braking import RESPONSE_SEC, AllBrakes, BrakingMeter
from reins_mcp.components.base.feeds import BaseFeeds
from reins_mcp.components.base.geofence import first_breach
from reins_mcp.components.base.keep_out import (
    MOVING_MARGIN_M,
    PLANNED_MARGIN_M,
    entry_error,
    first_zone,
    needing_localization,
)
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.other_publishers import OtherPublishers
from reins_mcp.components.base.probe import DELAY_SEC as PROBE_DELAY_SEC
from reins_mcp.components.base.probe import Probe
from reins_mcp.components.base.scan_in_base_frame import ScanInBaseFrame
from reins_mcp.components.base.slip_monitor import SlipMonitor
from reins_mcp.components.base.sweep import path_ahead, speed_to_stop_in, stopping_distance
from reins_mcp.components.base.zones import Zone, Zones
from reins_mcp.errors import (
    BusyError,
    NotReadyError,
    SafetyRejectedError,
    SafetyStopError,
    SensorStaleError,
    TransformError,
    as_safety_stop,
)
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.scan import beams
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.clock import Clock
from reins_mcp.robot.component import own_components
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.odometry import Odometry, Trip
from reins_mcp.robot.preflight.simulated_time import BRIDGE_THE_CLOCK, is_off_the_wall_clock
from reins_mcp.robot.transforms import TransformTree, frame_name

_LAST_GAP_M = 0.05
_TF_WAIT_SEC = 1.5
# Localizers such as slam_toolbox may publish map → odom only this often.
_TF_STALE_SEC = 2
_AWAY = "Choose a shorter move or another direction. From inside a zone, drive towards its nearest edge."
_PROBED = (
    "The base gives no scan, so Reins asks it for the obstacles ahead, a few times a second. Reins does "
    "not check for obstacles during a turn on the spot, and does not detect drops."
)


class BaseMonitors:
    """The safety checks of one base, before and during one command.

    They cover the sensors, other publishers, the battery, the geofence, keep-out zones, obstacles and wheel
    slip. Each check raises the error for refusing to start. `during` turns that into a safety stop.
    """

    def __init__(self, base: MobileBase, feeds: BaseFeeds, clock: Clock, tree: TransformTree) -> None:
        robot, self._component = base.robot, base
        self.feeds = feeds
        self.clock = clock
        self.trip: Trip | None = None
        self.warnings: list[str] = []
        self._safety = robot.settings.safety
        self._base = robot.settings.base
        self._other_publishers = robot.part(OtherPublishers)
        self._tree, self._zones = tree, robot.part(Zones)
        self.probe: Probe | None = None
        self.ahead: Transform | None = None
        """For a later step of a mission: where the base will be by then, in the frame that it has now."""
        self._mount: Transform | None = None
        self._lidar = "the lidar"
        self._was_scan_unusable = False
        self._seen: tuple[Reading, ScanInBaseFrame] | None = None
        self._least_lag: dict[str, float] = {}
        self._stamps: dict[str, float] = {}
        self.brakes = robot.part(AllBrakes).of(base.name)
        self.meter = BrakingMeter(self.brakes)
        map_frame = robot.settings.navigation.frame
        self.slip_monitor = (
            SlipMonitor(feeds.odometry, tree, self._base.radius_m, map_frame) if feeds.odometry else None
        )

    @property
    def braking_mps2(self) -> float:
        """The deceleration to plan with: the configured one, or the measured one if that is weaker."""
        return min(self._safety.max_linear_acceleration_mps2, self.brakes.limit or math.inf)

    @property
    def frame(self) -> str:
        """The base's frame: `base.frame`, else the odometry's child frame, else base_link."""
        return self._base.frame or (self.trip.start.child_frame if self.trip else "") or "base_link"

    @property
    def is_blind(self) -> bool:
        """Whether obstacles go unwatched: there is no lidar or probe, or the scan was unusable."""
        return not (self.feeds.scan or self.probe) or self._was_scan_unusable

    @property
    def obstacles(self) -> list[tuple[float, float]] | None:
        """The points of the scan that was last checked, in metres in the base's frame."""
        return self._seen[1].points if self._seen else None

    async def prepare(self, *, needs_charge: bool = True) -> None:
        """Raise unless the base is at rest, charged, localized where needed, and not driven by another node.

        It also starts `trip`, and looks up the lidar's pose on the base.
        """
        await self._other_publishers.listen(self.feeds.commands)
        self._check_other_publishers()
        self.clock.check(self._safety.odom_stale_sec)
        if needs_charge:
            self._check_battery()
        if self.feeds.odometry:
            reading = self._fresh(self.feeds.odometry, "odometry", self._safety.odom_stale_sec)
            odometry = Odometry.read(reading).with_motion(self.feeds.odometry.recent)
            if odometry.is_moving:
                raise NotReadyError("The base is already moving.", "Call stop, or wait until it is at rest.")
            self.trip = Trip(odometry, self._safety.max_linear_mps, self._safety.max_angular_rps)
        else:
            self.warn("There is no odometry, so the motion is not measured.")
        with self._tree.following():
            await self._find_mount()
            if (fence := self._safety.geofence) and self.trip:
                await self._tree.wait(fence.frame, self.trip.start.frame, _TF_WAIT_SEC, _TF_STALE_SEC)
            await self._require_localized(self._zones.all())

    async def _require_localized(self, zones: list[Zone]) -> None:
        for zone in zones:
            with needing_localization(zone):
                await self._tree.wait(zone.frame, self._odometry_now().frame, _TF_WAIT_SEC, _TF_STALE_SEC)
        for component in own_components(self._component.robot) if zones else ():
            if (await component.robot_state()).get("lost"):
                with needing_localization(zones[0]):
                    raise TransformError("Its localization says that it is lost.")

    def _odometry_now(self) -> Odometry:
        if self.trip is None:
            raise TransformError("It has no odometry.")
        return self.trip.now

    def _zone_ahead(
        self, velocity: Velocity, distance_m: float, margin_m: float
    ) -> tuple[float, Zone] | None:
        def placing(frame: str) -> Transform:
            now = self._odometry_now()
            return self._tree.lookup(frame, now.frame, _TF_STALE_SEC) @ self._start(now)

        path = path_ahead(velocity, distance_m)
        return first_zone(self._zones.all(), placing, path, self._base.radius_m + margin_m)

    def _start(self, now: Odometry) -> Transform:
        return now.pose @ self.ahead if self.ahead else now.pose

    def check_course(self, velocity: Velocity, distance_m: float) -> None:
        """Raise if this whole course crosses the geofence or a zone, or its first step is blocked."""
        with self._tree.following():
            self._check_fence(velocity, distance_m)
            if entry := self._zone_ahead(velocity, distance_m, PLANNED_MARGIN_M):
                raise entry_error(entry, "The edge of the base", _AWAY)
        if not self.ahead:
            self._check_obstacles(velocity, 0, distance_m)

    def obstacle_on_course(self, velocity: Velocity, distance_m: float) -> str:
        """A sentence for the approval if the scan that `check_course` saw blocks this course. Else empty."""
        free = self._seen[1].free_travel(velocity, self._base.radius_m) if self._seen else math.inf
        is_blocked = distance_m > 0 and free < distance_m + self._safety.obstacle_stop_distance_m
        sentence = f"The lidar shows an obstacle after {free:.1f} m, so the base may stop short."
        return sentence if is_blocked else ""

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep `trip`, the transforms, the probe and the braking meter up to date inside the block."""
        with ExitStack() as stack:
            stack.enter_context(self._tree.following())
            if self.probe:
                stack.enter_context(self.probe.following())
            if self.trip and self.feeds.odometry:
                stack.enter_context(self.feeds.odometry.listening(self.trip.take))
                stack.enter_context(self.feeds.odometry.listening(self.meter.take))
            yield

    def during(self, velocity: Velocity, remaining_m: float) -> None:
        """Raise SafetyStopError unless `velocity` may be sent now, with `remaining_m` still to go."""
        with as_safety_stop():
            self._check_sensors()
            self._check_other_publishers()
            speed = max(math.hypot(velocity.vx, velocity.vy), self.trip.now.speed_mps if self.trip else 0)
            self._check_fence(velocity, min(self._stopping_distance(speed, 0), remaining_m))
            if entry := self._zone_ahead(velocity, self._stopping_distance(speed, 0), MOVING_MARGIN_M):
                raise entry_error(entry, "Unless it braked, the edge of the base", _AWAY)
            self._check_obstacles(velocity, speed, remaining_m)
            if self.probe:
                self.probe.check(velocity, min(self._stopping_distance(speed, PROBE_DELAY_SEC), remaining_m))
            if self.trip and self.slip_monitor:
                self.slip_monitor.check(self.trip.now, self._seen)

    def top_speed_mps(self, velocity: Velocity) -> float:
        """The highest speed in this direction from which the base can stop before an obstacle or a zone.

        It counts only on the deceleration that the base has shown. It is inf if nothing is in the way.
        """
        proven = self.brakes.proven
        with as_safety_stop():
            entry = self._zone_ahead(velocity, stopping_distance(velocity.linear, proven, RESPONSE_SEC), 0)
        by_zones = (
            speed_to_stop_in(max(entry[0], MOVING_MARGIN_M), proven, RESPONSE_SEC) if entry else math.inf
        )
        if not (self._seen and self.trip and velocity.linear):
            return by_zones
        free = self._seen[1].free_travel(velocity, self._base.radius_m)
        room = max(free - _LAST_GAP_M, _LAST_GAP_M)
        return min(by_zones, speed_to_stop_in(room, proven, RESPONSE_SEC + self._seen[0].age_sec))

    def _check_sensors(self) -> None:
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
                self._remedy_by_clock(reading, stale_sec),
                stop_reason=reason,
            )
        return reading

    def _remedy_by_clock(self, stale: Reading, stale_sec: float) -> str | None:
        """The remediation if the clock explains a stale reading. Raises if the clock has stopped."""
        if not (stamp := stamp_of(stale.message)):
            return None
        if not self.clock.is_simulated:
            return BRIDGE_THE_CLOCK if is_off_the_wall_clock(stamp) and stale.age_sec <= stale_sec else None
        if self.clock.now() - stamp >= stale_sec:
            return None
        # In a slow simulation the last reading can be much older than a pause.
        self.clock.check(stale_sec / 4)
        return (
            "Check that the sensor is publishing. If it is, the simulation is too slow for that limit: raise "
            "safety.odom_stale_sec and safety.sensor_stale_sec."
        )

    def _check_other_publishers(self) -> None:
        if other_command := self._other_publishers.recent_command(self._component, self.feeds.commands):
            raise BusyError(
                other_command, "End that teleoperation or navigation first.", stop_reason="rival_publisher"
            )

    def _check_battery(self) -> None:
        reading = self.feeds.battery.latest if self.feeds.battery else None
        charge, least = charge_percent(reading.message) if reading else None, self._safety.min_battery_percent
        if charge is not None and charge < least:
            raise SafetyRejectedError(
                f"The battery is at {charge:g}%, under the limit of {least:g}% (safety.min_battery_percent).",
                "Charge the robot. dock is still allowed.",
                rule="safety.min_battery_percent",
                value=charge,
                limit=least,
            )

    def _check_fence(self, velocity: Velocity, distance_m: float) -> None:
        if not (fence := self._safety.geofence):
            return
        if self.trip is None:
            raise TransformError("A geofence is set, but with no odometry the base's position is not known.")
        pose = self._tree.lookup(fence.frame, self.trip.now.frame, _TF_STALE_SEC) @ self._start(self.trip.now)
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
            self._was_scan_unusable = True
            self.warn(
                "The base is driving blind: the scan is stale or does not cover the direction of travel."
            )
            seen = self._seen if error.data.get("stop_reason") == "scan_blind" else None
        if seen is None:
            return
        free, gap = seen[1].free_travel(velocity, self._base.radius_m), self._safety.obstacle_stop_distance_m
        age = seen[0].age_sec
        braking = min(self._stopping_distance(speed_mps, age), remaining_m + speed_mps * age)
        self._component.robot.recorder.note_clearance(self._component.name, free, gap + braking)
        if free > gap + braking:
            return
        bearing = seen[1].bearing_of_first(velocity, self._base.radius_m)
        if bearing is None:
            where = (
                f", on a side that is not known, since TF has no transform from {self.frame} to {self._lidar}"
            )
            remediation = f"Publish the transform from {self.frame} to {self._lidar}."
        else:
            where = f" in its path, at a bearing of {math.degrees(bearing):.0f}°"
            remediation = "Call get_laser_scan, and choose another direction."
        needs = f"The base needs {braking:.2f} m to stop, and then " if braking else "At least "
        raise SafetyRejectedError(
            f"An obstacle is {free:.2f} m from the edge of the base{where}. {needs}{gap:g} m must stay clear "
            "(safety.obstacle_stop_distance_m).",
            remediation,
            rule="safety.obstacle_stop_distance_m",
            value=round(free, 3),
            limit=round(gap + braking, 3),
            braking_distance_m=round(braking, 3),
            bearing_deg=None if bearing is None else round(math.degrees(bearing)),
            stop_reason="obstacle",
        )

    def _look(self, velocity: Velocity) -> tuple[Reading, ScanInBaseFrame] | None:
        if self.feeds.scan is None:
            return None
        reading = self._fresh(self.feeds.scan, "scan", self._safety.sensor_stale_sec)
        if self._seen is None or self._seen[0] is not reading:
            self._seen = (reading, ScanInBaseFrame(beams(reading.message), self._mount))
        if blind_spot := self._seen[1].blind_spot(velocity):
            raise SensorStaleError(
                f"The scan on {self.feeds.scan.topic} {blind_spot}, so the path is not known to be clear.",
                "Turn the base so that the lidar covers the direction of travel, or check the lidar.",
                stop_reason="scan_blind",
            )
        return self._seen

    async def _find_mount(self) -> None:
        if self.feeds.scan is None:
            self.probe = await self._component.open_probe()
            self.warn(
                _PROBED if self.probe else "The base is driving blind: it has no lidar to see obstacles with."
            )
        elif reading := self.feeds.scan.latest:
            lidar = self._lidar = frame_name(reading.message.get("header", {}).get("frame_id", ""))
            with suppress(TransformError):
                self._mount = await self._tree.wait(self.frame, lidar, _TF_WAIT_SEC)
            if self._mount is None:
                self.warn(
                    f"TF has no transform from {self.frame} to the lidar's frame {lidar}, so an obstacle on "
                    "any side stops the base."
                )

    def _stopping_distance(self, speed_mps: float, age_sec: float) -> float:
        return stopping_distance(speed_mps, self.braking_mps2, RESPONSE_SEC + age_sec)

    def warn(self, warning: str) -> None:
        """Add a warning to the summary and the result, unless it is already there."""
        if warning not in self.warnings:
            self.warnings.append(warning)
