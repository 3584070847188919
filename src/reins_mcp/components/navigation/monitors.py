"""The monitors of a ROS base that its own navigation drives."""

import math
from contextlib import suppress

from reins_mcp.components.base.interface import BaseMonitors
from reins_mcp.components.navigation.localization import SET_THE_POSE, why_lost
from reins_mcp.errors import NotReadyError, SafetyStopError, SensorStaleError
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.odometry import Odometry, Trip

TF_WAIT_SEC = 2
# Localizers such as slam_toolbox may publish map → odom only this often.
TF_STALE_SEC = 2
_ANY_TURN_RPS = 3.0
_SILENCE_SEC = 1.0


class NavigationMonitors(BaseMonitors):
    """The sensor and localization checks of a base while Nav2 or move_base drives it.

    Obstacles are left to the navigation, and its velocity commands are not treated as another node's.
    """

    estimates: Feed | None = None
    """AMCL's pose estimates, if it runs."""

    def pose_in(self, frame: str) -> Transform:
        """The base's pose in a frame, from odometry and TF. Raises if either is missing or stale."""
        odometry = self._odometry()
        return self._tree.lookup(frame, odometry.frame, TF_STALE_SEC) @ odometry.pose

    async def wait_for(self, frame: str) -> None:
        """Wait up to 2 s for TF to connect a frame to the odometry's. Raises TransformError otherwise."""
        with self._tree.following():
            await self._tree.wait(frame, self._odometry().frame, TF_WAIT_SEC, TF_STALE_SEC)

    def resolve(self, frame: str) -> str:
        """The name under which the TF tree knows a frame."""
        return self._tree.resolve(frame)

    def is_on_base(self, frame: str) -> bool:
        """Whether a frame moves with the base: it is the base's own, or below it in the TF tree."""
        child, above = self._odometry().child_frame or self.frame, [self.resolve(frame)]
        while (edge := self._tree.edges.get(above[-1])) and edge.parent not in above:
            above.append(edge.parent)
        return child in above or frame.endswith(("base_link", "base_footprint"))

    async def prepare(self, *, needs_charge: bool = True) -> None:
        """Also require a fresh scan, and judge the odometry by the navigation's speed limit."""
        await super().prepare(needs_charge=needs_charge)
        assert self.trip
        self.trip = Trip(self.trip.start, self._safety.max_navigation_mps, _ANY_TURN_RPS)
        self._check_scan()
        with suppress(SensorStaleError):  # Its echoes are only for the person who approves.
            self._look(Velocity())

    def speed_mps(self) -> float:
        """The speed by odometry. Raises if the clock, a sensor, the localization or the navigation fails."""
        assert self.trip
        self.clock.check(0.8 * min(self._safety.odom_stale_sec, self._safety.sensor_stale_sec))
        if self.trip.fault:
            raise SafetyStopError(self.trip.fault[1], stop_reason=self.trip.fault[0])
        self._check_scan()
        self.check_certainty()
        self._check_steering(self.trip)
        return self.trip.now.speed_mps

    def check_certainty(self) -> None:
        """Raise NotReadyError if AMCL's estimate is too uncertain."""
        if reason := why_lost(self.estimates):
            raise NotReadyError(reason, SET_THE_POSE, stop_reason="localization_lost")

    def _check_steering(self, trip: Trip) -> None:
        """Stop a base that still moves after the navigation's commands have ceased.

        Many bases keep their last velocity for ever, so a navigation that dies leaves them driving.
        """
        heard = [reading.received for feed in self.feeds.commands if (reading := feed.latest)]
        last = max(heard, default=-math.inf)
        silence = trip.now.reading.received - last
        # With none since the start, the navigation drives by a way that Reins does not hear.
        if last > trip.start.reading.received and silence > _SILENCE_SEC and trip.now.is_moving:
            raise SafetyStopError(
                f"The base was still moving {silence:.1f} s after the navigation's last velocity command.",
                "The navigation may have died or hung. Look with get_logs and list_nodes.",
                stop_reason="navigation_silent",
            )

    def _odometry(self) -> Odometry:
        assert self.feeds.odometry
        return Odometry.read(self._fresh(self.feeds.odometry, "odometry", self._safety.odom_stale_sec))

    def _check_scan(self) -> None:
        if self.feeds.scan and self._safety.require_scan is not False:
            self._fresh(self.feeds.scan, "scan", self._safety.sensor_stale_sec)
