"""The geometry of the geofence, a simple polygon that need not be convex."""

import itertools
import math
from collections.abc import Sequence

Point = tuple[float, float]

_STEP_M = 0.02
_SLACK_M = 0.005


def distance_outside(polygon: Sequence[Point], point: Point) -> float:
    """How far a point is outside the polygon: 0 if it is inside."""
    x, y = point
    edges = list(zip(polygon, [*polygon[1:], polygon[0]], strict=True))
    crossings = sum(
        (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay) for (ax, ay), (bx, by) in edges
    )
    return 0.0 if crossings % 2 else min(_distance_to_segment(point, *edge) for edge in edges)


def first_breach(polygon: Sequence[Point], path: Sequence[Point]) -> Point | None:
    """The first point at which a path leaves the polygon.

    A path that starts outside may go on as long as it gets no farther out, so that a robot can come back.
    """
    allowed = distance_outside(polygon, path[0])
    for start, end in itertools.pairwise(path):
        steps = max(1, math.ceil(math.dist(start, end) / _STEP_M))
        for step in range(1, steps + 1):
            share = step / steps
            point = (start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1]))
            outside = distance_outside(polygon, point)
            if outside > allowed + (_SLACK_M if allowed else 0):
                return point
            allowed = min(allowed, outside)
    return None


def _distance_to_segment(point: Point, start: Point, end: Point) -> float:
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy or 1)
    share = min(max(along, 0), 1)
    return math.dist(point, (start[0] + share * dx, start[1] + share * dy))
