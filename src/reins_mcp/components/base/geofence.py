"""The geometry of the geofence and of keep-out zones: simple polygons that need not be convex."""

import itertools
import math
from collections.abc import Iterator, Sequence

from reins_mcp.messages.geometry import Point

_STEP_M = 0.02
_SLACK_M = 0.005
_ROUNDING_M = 1e-6


def distance_outside(polygon: Sequence[Point], point: Point) -> float:
    """How far a point is outside the polygon: 0 if it is inside."""
    return 0.0 if _is_inside(polygon, point) else _distance_to_outline(polygon, point)


def signed_distance(polygon: Sequence[Point], point: Point) -> float:
    """How far a point is from the polygon's outline: negative if it is inside."""
    return (-1 if _is_inside(polygon, point) else 1) * _distance_to_outline(polygon, point)


def first_breach(polygon: Sequence[Point], path: Sequence[Point]) -> Point | None:
    """The first point at which a path leaves the polygon, or None if it stays inside.

    A path that starts outside may go on as long as it gets no farther out, so that a robot can come back.
    """
    allowed = distance_outside(polygon, path[0])
    for start, end in itertools.pairwise(path):
        steps = max(1, math.ceil(math.dist(start, end) / _STEP_M))
        for step in range(1, steps + 1):
            point = _between(start, end, step / steps)
            outside = distance_outside(polygon, point)
            if outside > allowed + (_SLACK_M if allowed else 0):
                return point
            allowed = min(allowed, outside)
    return None


def travel_before_entry(polygon: Sequence[Point], path: Sequence[Point], keep_m: float) -> float | None:
    """How far a path goes before it comes within `keep_m` of the polygon. None if it never does.

    A path that starts nearer, or inside, may go on as long as it only gets farther away.
    """
    gap, travelled = signed_distance(polygon, path[0]), 0.0
    least = min(gap, keep_m)
    for start, end in itertools.pairwise(path):
        length, along = math.dist(start, end), 0.0
        while along < length:
            # No nearer point can lie within the spare distance.
            clear = min(along + max(gap - keep_m, 0), length)
            along = min(max(clear, along + _STEP_M / 2), length)
            gap = signed_distance(polygon, _between(start, end, along / length))
            if gap < least - _ROUNDING_M:
                return travelled + clear
            least = min(max(least, gap), keep_m)
        travelled += length
    return None


def covers(polygon: Sequence[Point], inner: Sequence[Point]) -> bool:
    """Whether `inner` lies within `polygon`. Each edge of `inner` is tested at 50 points."""
    reference_scan = (_between(start, end, step / 50) for start, end in _edges(inner) for step in range(50))
    # A notch that is narrower than those steps still has a corner inside.
    return all(signed_distance(inner, corner) > -_ROUNDING_M for corner in polygon) and all(
        signed_distance(polygon, point) < _ROUNDING_M for point in reference_scan
    )


def _edges(polygon: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    return itertools.pairwise([*polygon, polygon[0]])


def _is_inside(polygon: Sequence[Point], point: Point) -> bool:
    x, y = point
    crossings = sum(
        (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay)
        for (ax, ay), (bx, by) in _edges(polygon)
    )
    return crossings % 2 == 1


def _distance_to_outline(polygon: Sequence[Point], point: Point) -> float:
    return min(_distance_to_segment(point, *edge) for edge in _edges(polygon))


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def _distance_to_segment(point: Point, start: Point, end: Point) -> float:
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy or 1)
    share = min(max(along, 0), 1)
    return math.dist(point, (start[0] + share * dx, start[1] + share * dy))
