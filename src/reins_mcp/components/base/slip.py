"""Wheels that slip: odometry that counts motion which the scan, or the localization, does not show."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.components.base.scan_matching import Outline, Pose
from reins_mcp.errors import SafetyStopError
from reins_mcp.messages.geometry import Point, wrap_angle
from reins_mcp.messages.velocity import Velocity

_KEY_M, _KEY_RAD = 0.3, 0.3
"""How far the base goes before a new scan becomes the one that others are matched to."""
_LAG_SEC = 0.15
"""How much older or newer than its odometry a scan's beams may be."""


@dataclass(frozen=True)
class Allowance:
    """The difference that is still no slip: a fixed part, and a share of the way for a wheel's wrong size."""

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
    """Of the odometry's travel, what was not seen."""
    missing_rad: float = 0.0
    speed_mps: float = 0.0
    speed_rps: float = 0.0


class Slip:
    """Compares two accounts of one trip. `source` names the second, for a message."""

    def __init__(self, source: str, allowance: Allowance) -> None:
        self._source, self._allowance = source, allowance
        self.total = _Tally()
        self._earlier = deque[_Tally](maxlen=40)
        self._doubts = 0

    def add(self, counted: Pose, seen: Pose, velocity: Velocity) -> None:
        """Take one step by both accounts."""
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
        """Raise if the last two steps both ended with more missing than is allowed."""
        if self._doubts >= 2:
            raise SafetyStopError(
                f"The wheels slip: {self._finding()}.",
                "Something that the lidar cannot see may hold the base, or the floor is slippery. Ask the "
                "person to look. The odometry's pose is wrong by that much.",
                stop_reason="wheel_slip",
            )

    def _finding(self) -> str | None:
        """Both the whole trip and each of its latest stretches are judged."""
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
    def __init__(self) -> None:
        super().__init__("the scan", BY_SCAN)
        self._key: tuple[Outline, Pose] | None = None
        """The scan that others are matched to, and the odometry's pose at it."""
        self._counted = self._seen = Pose()
        """Of the last scan, from the key's pose."""

    def take(self, points: Sequence[Point], odometry: Pose, velocity: Velocity) -> None:
        """`points` are the echoes in the base's frame."""
        if self._key:
            outline, origin = self._key
            counted = odometry.since(origin)
            step = counted.since(self._counted)
            if seen := outline.locate(points, [self._seen.then(step), self._seen]):
                self.add(step, seen.since(self._seen), velocity)
                self._counted, self._seen = counted, seen
                if math.hypot(seen.x, seen.y) < _KEY_M and abs(seen.yaw) < _KEY_RAD:
                    return
        self._key = Outline(points), odometry
        self._counted = self._seen = Pose()


class LocalizedSlip(Slip):
    def __init__(self) -> None:
        super().__init__("the localization", BY_LOCALIZATION)
        self._before: tuple[Pose, Pose] | None = None

    def take(self, localized: Pose, odometry: Pose, velocity: Velocity) -> None:
        if self._before:
            self.add(odometry.since(self._before[1]), localized.since(self._before[0]), velocity)
        self._before = localized, odometry
