"""Detecting wheel slip: motion that the odometry counts, but the scan or the localization does not show."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.components.base.scan_matching import Pose, ReferenceScan
from reins_mcp.errors import SafetyStopError
from reins_mcp.messages.geometry import Point, wrap_angle
from reins_mcp.messages.velocity import Velocity

_KEY_M, _KEY_RAD = 0.3, 0.3
"""How far the base goes before a new scan becomes the one that others are matched to."""
_LAG_SEC = 0.15
"""How much older or newer than its odometry a scan's beams may be."""


@dataclass(frozen=True)
class Allowance:
    """The largest difference from the odometry that does not count as slip.

    It has a fixed part, and a part proportional to the motion, which allows for a wrong wheel size.
    """

    metres: float
    share_of_travel: float
    radians: float
    share_of_turn: float


# A skid-steered base turns by up to a quarter more or less than its odometry says.
BY_SCAN = Allowance(0.025, 0.06, 0.05, 0.3)
# A localizer corrects in jumps.
BY_LOCALIZATION = Allowance(0.3, 0.3, 0.5, 0.3)


@dataclass(frozen=True)
class _Tally:
    travel_m: float = 0.0
    turn_rad: float = 0.0
    missing_m: float = 0.0
    """The part of the odometry's travel that the second source did not see."""
    missing_rad: float = 0.0
    speed_mps: float = 0.0
    speed_rps: float = 0.0


class Slip:
    """Compares odometry with a second measurement of the same motion. `source` names that in errors."""

    def __init__(self, source: str, allowance: Allowance) -> None:
        self._source, self._allowance = source, allowance
        self.total = _Tally()
        self._earlier = deque[_Tally](maxlen=40)
        self._doubts = 0

    def add(self, counted: Pose, seen: Pose, velocity: Velocity) -> None:
        """Add one displacement, as the odometry `counted` it and as the second source has `seen` it."""
        before, travel = self.total, math.hypot(counted.x, counted.y)
        along = (seen.x * counted.x + seen.y * counted.y) / travel if travel > 1e-4 else travel
        self._earlier.append(before)
        self.total = _Tally(
            before.travel_m + travel,
            before.turn_rad + abs(counted.yaw),
            before.missing_m + travel - along,
            before.missing_rad + wrap_angle(counted.yaw - seen.yaw),
            velocity.linear,
            velocity.angular,
        )
        self._doubts = self._doubts + 1 if self._finding() else 0

    def check(self) -> None:
        """Raise SafetyStopError if the difference was over the allowance after both of the last two steps."""
        if self._doubts >= 2:
            raise SafetyStopError(
                f"The wheels slip: {self._finding()}.",
                "Something that the lidar cannot see may hold the base, or the floor is slippery. Ask the "
                "person to look. The odometry's pose is wrong by that much.",
                stop_reason="wheel_slip",
            )

    def _finding(self) -> str | None:
        """Describe a difference over the allowance, in the whole trip or a recent part of it, or
        give None.
        """
        now, allowed = self.total, self._allowance
        for then in (_Tally(), *self._earlier):
            travel, missing = now.travel_m - then.travel_m, now.missing_m - then.missing_m
            lag = _LAG_SEC * max(now.speed_mps, then.speed_mps)
            if abs(missing) > allowed.metres + allowed.share_of_travel * travel + lag:
                return (
                    f"the odometry counted {travel:.2f} m, but {self._source} shows {travel - missing:.2f} m"
                )
            turn, missing = now.turn_rad - then.turn_rad, abs(now.missing_rad - then.missing_rad)
            lag = _LAG_SEC * max(now.speed_rps, then.speed_rps)
            # A base that drives straight on may be knocked askew, or veer, which is no slip of its travel.
            if missing > allowed.radians + allowed.share_of_turn * (turn + travel) + lag:
                return (
                    f"the odometry counted a turn of {math.degrees(turn):.0f}°, and {self._source} differs "
                    f"from it by {math.degrees(missing):.0f}°"
                )
        return None


class ScanSlip(Slip):
    """Detects slip by matching each scan to a recent reference scan."""

    def __init__(self) -> None:
        super().__init__("the scan", BY_SCAN)
        self._key: tuple[ReferenceScan, Pose] | None = None
        """The scan that others are matched to, and the odometry's pose at it."""
        self._counted = self._seen = Pose()
        """The last scan's pose relative to the reference scan, by odometry and by matching."""

    def take(self, points: Sequence[Point], odometry: Pose, velocity: Velocity) -> None:
        """Add a scan's `points`, in the base's frame, with the odometry's pose at the time of that scan."""
        if self._key:
            reference_scan, origin = self._key
            counted = odometry.since(origin)
            step = counted.since(self._counted)
            if seen := reference_scan.locate(points, [self._seen.then(step), self._seen]):
                self.add(step, seen.since(self._seen), velocity)
                self._counted, self._seen = counted, seen
                if math.hypot(seen.x, seen.y) < _KEY_M and abs(seen.yaw) < _KEY_RAD:
                    return
        self._key = ReferenceScan(points), odometry
        self._counted = self._seen = Pose()


class LocalizedSlip(Slip):
    """Detects slip by comparing the odometry with the localized pose on the map."""

    def __init__(self) -> None:
        super().__init__("the localization", BY_LOCALIZATION)
        self._before: tuple[Pose, Pose] | None = None

    def take(self, localized: Pose, odometry: Pose, velocity: Velocity) -> None:
        """Add the base's pose on the map and its pose by odometry, both of the same moment."""
        if self._before:
            self.add(odometry.since(self._before[1]), localized.since(self._before[0]), velocity)
        self._before = localized, odometry
