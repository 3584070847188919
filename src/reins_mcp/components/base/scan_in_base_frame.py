"""A scan as seen from the base."""

import math
from collections.abc import Sequence

from reins_mcp.components.base.sweep import free_travel
from reins_mcp.messages.geometry import Transform, wrap_angle
from reins_mcp.messages.scan import Beam, Echo
from reins_mcp.messages.velocity import Velocity

_TRUSTED = (Echo.HIT, Echo.TOO_CLOSE, Echo.NOTHING)
_SECTOR_RAD = math.pi / 4
_LEAST_RANGES = 10
_COVERED_WITHIN_RAD = math.radians(10)


class ScanInBaseFrame:
    """One laser scan, as points in the base's frame.

    `mount` is the lidar's pose in the base's frame, or None where that is not known.
    """

    def __init__(self, beams: Sequence[Beam], mount: Transform | None) -> None:
        self._is_mounted = mount is not None
        mount = mount or Transform()
        x, y, _ = mount.translation
        # Where the lidar's own axes point; a lidar that hangs upside down sweeps clockwise.
        turn = Transform(rotation=mount.rotation)
        (xx, xy, _), (yx, yy, _) = turn.apply((1, 0, 0)), turn.apply((0, 1, 0))
        self._bearings: list[tuple[float, Echo]] = []
        self.points: list[tuple[float, float]] = []
        ranges = {round(beam.range_m, 2) for beam in beams if beam.echo is Echo.HIT}
        self.shows_a_scene = self._is_mounted and len(ranges) >= _LEAST_RANGES
        """Whether motion would show in it. A stand-in for a lidar sends a few ranges wherever it is."""
        self._spacing = abs(wrap_angle(beams[1].angle_rad - beams[0].angle_rad)) if len(beams) > 1 else 0
        for beam in beams:
            cos, sin = math.cos(beam.angle_rad), math.sin(beam.angle_rad)
            dx, dy = cos * xx + sin * yx, cos * xy + sin * yy
            self._bearings.append((math.atan2(dy, dx), beam.echo))
            if beam.echo in (Echo.HIT, Echo.TOO_CLOSE):
                reach = max(beam.range_m, 1e-3)
                self.points.append((x + reach * dx, y + reach * dy))

    def blind_spot(self, velocity: Velocity) -> str | None:
        """Why the scan does not show the direction of travel, as the end of a sentence. None if it does."""
        if not any(echo in _TRUSTED for _, echo in self._bearings):
            return "has no valid beam"
        if velocity.vx == velocity.vy == 0:
            return None
        heading = math.atan2(velocity.vy, velocity.vx)
        offsets = [(abs(wrap_angle(bearing - heading)), echo) for bearing, echo in self._bearings]
        if min(offset for offset, _ in offsets) > max(_COVERED_WITHIN_RAD, self._spacing):
            return "does not cover the direction of travel"
        ahead = [echo for offset, echo in offsets if offset <= max(_SECTOR_RAD, self._spacing)]
        if Echo.UNKNOWN in ahead:
            return "came as JSON, in which a beam that is too close looks the same as one that is clear"
        return (
            None
            if any(echo in _TRUSTED for echo in ahead)
            else "has no valid beam in the direction of travel"
        )

    def bearing_of_first(self, velocity: Velocity, radius_m: float) -> float | None:
        """The bearing of the point that the base would hit first, in radians, positive to the left.

        None if the lidar's pose on the base is not known.
        """
        if not self._is_mounted:
            return None
        x, y = min(self.points, key=lambda point: free_travel([point], velocity, radius_m))
        return math.atan2(y, x)

    def free_travel(self, velocity: Velocity, radius_m: float) -> float:
        """The metres that the base can travel at this velocity before it touches a point, or inf."""
        if self._is_mounted or velocity.vx == velocity.vy == 0:
            return free_travel(self.points, velocity, radius_m)
        # Any beam might be the one that looks ahead.
        return max(0.0, min((math.hypot(*point) for point in self.points), default=math.inf) - radius_m)
