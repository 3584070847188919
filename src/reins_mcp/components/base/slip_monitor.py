"""Running the wheel slip checks during one command."""

import math
import time
from contextlib import suppress

from reins_mcp.components.base.scan_in_base_frame import ScanInBaseFrame
from reins_mcp.components.base.scan_matching import Pose
from reins_mcp.components.base.slip import LocalizedSlip, ScanSlip
from reins_mcp.errors import SensorStaleError, TransformError
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.odometry import Odometry
from reins_mcp.robot.transforms import TransformTree

_PERIOD_SEC = 0.09
_LOCALIZED_SEC = 2
_LEAST_STEP_M, _LEAST_STEP_RAD = 0.004, 0.004


class SlipMonitor:
    """Detects wheel slip by the scan, or by the localization while no scan has been matched.

    Scan points within `radius_m` are the robot itself and are ignored. `map_frame` is the localization's
    frame.
    """

    def __init__(self, odometry: Feed, tree: TransformTree, radius_m: float, map_frame: str) -> None:
        self._odometry, self._tree, self._radius_m, self._map_frame = odometry, tree, radius_m, map_frame
        self._by_scan, self._by_localization = ScanSlip(), LocalizedSlip()
        self._taken: tuple[Reading, Odometry] | None = None
        self._looked_at = -math.inf

    @property
    def missing_m(self) -> float:
        """How much less the base has travelled than its odometry says, as far as the scan could tell."""
        return self._by_scan.total.missing_m

    def check(self, now: Odometry, scan: tuple[Reading, ScanInBaseFrame] | None) -> None:
        """Raise SafetyStopError if the wheels slip."""
        if time.monotonic() - self._looked_at >= _PERIOD_SEC:
            self._looked_at = time.monotonic()
            if scan and scan[1].shows_a_scene:
                self._take_scan(*scan, now)
            with suppress(TransformError):
                localized = self._tree.lookup(self._map_frame, now.frame, _LOCALIZED_SEC) @ now.pose
                self._by_localization.take(_planar(localized), _planar(now.pose), now.velocity)
        self._by_scan.check()
        if not self._by_scan.total.travel_m:
            self._by_localization.check()

    def _take_scan(self, scan: Reading, seen: ScanInBaseFrame, now: Odometry) -> None:
        """Use a scan only if it is new and the odometry has moved.

        A frozen sensor is not slip, and has a check of its own.
        """
        then = self._odometry_at(scan, now)
        if self._taken:
            before, stamp = self._taken[0], stamp_of(scan.message)
            distance, turn, _ = then.step_from(self._taken[1])
            is_old = scan is before or (stamp and stamp == stamp_of(before.message))
            if is_old or (distance < _LEAST_STEP_M and abs(turn) < _LEAST_STEP_RAD):
                return
        self._taken = scan, then
        points = [point for point in seen.points if math.hypot(*point) > self._radius_m]
        self._by_scan.take(points, _planar(then.pose), then.velocity)

    def _odometry_at(self, scan: Reading, now: Odometry) -> Odometry:
        """The reading nearest to a scan: by their stamps if those are of one clock, or else by arrival."""
        recent, stamp, latest = self._odometry.recent, stamp_of(scan.message), stamp_of(now.reading.message)
        if stamp and latest and abs(stamp - latest) < 1:
            nearest = min(recent, key=lambda each: abs((stamp_of(each.message) or 0) - stamp))
        else:
            nearest = min(recent, key=lambda each: abs(each.received - scan.received))
        with suppress(SensorStaleError):
            now = Odometry.read(nearest).with_motion(recent)
        return now


def _planar(pose: Transform) -> Pose:
    return Pose(*pose.translation[:2], pose.yaw)
