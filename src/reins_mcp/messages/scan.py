"""What a LaserScan's beams mean (REP 117)."""

import enum
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from reins_mcp.errors import SensorStaleError
from reins_mcp.messages.geometry import wrap_angle


class Echo(enum.Enum):
    """What one range value of a LaserScan means."""

    HIT = "a measured range"
    TOO_CLOSE = "-inf"
    NOTHING = "+inf: nothing within range"
    INVALID = "NaN, or a number outside the declared range"
    UNKNOWN = "null: one of +inf, -inf and NaN, and the connection does not say which"


class Beam(NamedTuple):
    """One beam of a LaserScan: its direction, its range, and what that range means."""

    angle_rad: float
    """From the lidar's own x axis, counter-clockwise, from -π to π."""
    range_m: float
    """The range of a hit, or `range_min` for something too close. Otherwise it has no meaning."""
    echo: Echo


def beams(scan: Mapping[str, Any]) -> list[Beam]:
    """Every beam of a scan. Raises SensorStaleError if the scan is malformed."""
    try:
        start, step, least = (float(scan[key]) for key in ("angle_min", "angle_increment", "range_min"))
        most = math.inf if scan["range_max"] is None else float(scan["range_max"])
        if not math.isfinite(start + step + least):
            raise ValueError("its angles or its minimum range are not finite")
        return [
            Beam(wrap_angle(start + index * step), *_read(value, least, most))
            for index, value in enumerate(scan["ranges"])
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise SensorStaleError(f"The scan is malformed: {error}.") from error


def _read(value: float | None, least: float, most: float) -> tuple[float, Echo]:
    if value is None:
        return math.nan, Echo.UNKNOWN
    if math.isinf(value):
        return (value, Echo.NOTHING) if value > 0 else (least, Echo.TOO_CLOSE)
    # Some drivers declare a least range of 0 and also send 0 for no reading.
    return value, Echo.HIT if value > 0 and least <= value <= most else Echo.INVALID


def nearest_echo(scan: Mapping[str, Any]) -> tuple[float, float] | None:
    """The range in metres and the angle in radians of the nearest hit, or of a beam that is too close.

    None if there is neither, or if the scan is malformed. It reads the ranges as `beams` does, but much
    faster.
    """
    try:
        least, most, ranges = scan["range_min"], scan["range_max"] or math.inf, list(scan["ranges"])
        lowest = max(least, math.ulp(0))
        hits = [value for value in ranges if value is not None and lowest <= value <= most]
        nearest = -math.inf if -math.inf in ranges else min(hits)
        angle = scan["angle_min"] + ranges.index(nearest) * scan["angle_increment"]
        return None if nearest == math.inf else (max(nearest, least), wrap_angle(angle))
    except (KeyError, TypeError, ValueError):
        return None
