"""How far a base has moved between two scans: point-to-line ICP in the plane.

It runs in the event loop, so it takes few points and needs no numpy.
"""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

from reins_mcp.messages.geometry import Point, wrap_angle

_MOST_POINTS, _LEAST_MATCHES = 120, 15
_LEAST_SHARE = 0.4
# A point counts for a surface within these distances, in metres, in one round after another.
_REACHES = (0.2, 0.1, 0.05, 0.03, 0.03)
_SURFACE_M, _GAP_M = 0.12, 0.6
"""The least length over which a surface's direction is taken, and the longest that is still one surface."""
_DAMPING = 2.0
"""A weight, in points. Along a direction that fewer points than this constrain, the guess is kept."""


class Pose(NamedTuple):
    """A planar pose, in metres and radians."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def since(self, before: "Pose") -> "Pose":
        """This pose in the frame of an earlier one."""
        cos, sin, x, y = math.cos(before.yaw), math.sin(before.yaw), self.x - before.x, self.y - before.y
        return Pose(x * cos + y * sin, y * cos - x * sin, wrap_angle(self.yaw - before.yaw))

    def then(self, step: "Pose") -> "Pose":
        """The pose after `step`, which is given in this pose's frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = step.x * cos - step.y * sin, step.x * sin + step.y * cos
        return Pose(self.x + x, self.y + y, self.yaw + step.yaw)


class Match(NamedTuple):
    """The result of ICP from one initial guess."""

    pose: Pose
    matches: int
    """The number of points that lie on a surface at that pose."""


class ReferenceScan:
    """The surfaces that a scan shows, as a point and a normal for each bearing from the base."""

    def __init__(self, points: Sequence[Point]) -> None:
        ordered = sorted(_thinned(points, 3 * _MOST_POINTS), key=lambda point: math.atan2(*point[::-1]))
        self._lines = [line for index in range(len(ordered)) if (line := _line_at(ordered, index))]
        self._bearings = [math.atan2(y, x) for x, y, _, _ in self._lines]

    def locate(self, points: Sequence[Point], guesses: Sequence[Pose]) -> Pose | None:
        """The pose at which a later scan was taken, in this scan's frame. None if too few points match.

        The result from the first guess is kept unless another fits clearly better, so a featureless corridor
        confirms that guess.
        """
        points = _thinned(points, _MOST_POINTS)
        if len(self._lines) < _LEAST_MATCHES:
            return None
        first, *others = (self._refine(points, guess) for guess in guesses)
        better = [each for each in others if each.matches > first.matches + max(4, 0.05 * len(points))]
        best = max(better, key=lambda each: each.matches, default=first)
        return best.pose if best.matches >= max(_LEAST_MATCHES, _LEAST_SHARE * len(points)) else None

    def _refine(self, points: Sequence[Point], pose: Pose) -> Match:
        guess, rows = pose, list[tuple[float, float, float, float]]()
        for reach in _REACHES:
            rows = self._rows(points, pose, reach)
            pull = (guess.x - pose.x, guess.y - pose.y, guess.yaw - pose.yaw)
            pose = Pose(*(value + step for value, step in zip(pose, _solve(rows, pull), strict=True)))
        return Match(pose, len(rows))

    def _rows(
        self, points: Sequence[Point], pose: Pose, reach: float
    ) -> list[tuple[float, float, float, float]]:
        """For each point near a surface: its distance's derivatives by x, y and yaw, and that distance."""
        cos, sin, rows = math.cos(pose.yaw), math.sin(pose.yaw), []
        for own_x, own_y in points:
            arm_x, arm_y = own_x * cos - own_y * sin, own_x * sin + own_y * cos
            x, y = pose.x + arm_x, pose.y + arm_y
            index = bisect.bisect(self._bearings, math.atan2(y, x))
            beside = self._lines[index - 1], self._lines[index % len(self._lines)]
            at_x, at_y, nx, ny = min(beside, key=lambda line: (line[0] - x) ** 2 + (line[1] - y) ** 2)
            distance = (x - at_x) * nx + (y - at_y) * ny
            if abs(distance) < reach and math.hypot(x - at_x, y - at_y) < _GAP_M / 2:
                rows.append((nx, ny, ny * arm_x - nx * arm_y, distance))
        return rows


def _thinned(points: Sequence[Point], most: int) -> Sequence[Point]:
    return points[:: max(1, math.ceil(len(points) / most))]


def _line_at(ordered: Sequence[Point], index: int) -> tuple[float, float, float, float] | None:
    """The point with its surface's normal. None at a corner or an edge."""
    x, y = ordered[index]
    ends = []
    for side in (-1, 1):
        beside = (ordered[(index + side * step) % len(ordered)] for step in range(1, 16))
        end = next((point for point in beside if math.dist(point, (x, y)) >= _SURFACE_M / 2), None)
        if end is None or math.dist(end, (x, y)) > _GAP_M:
            return None
        ends.append(end)
    (ax, ay), (bx, by) = ends
    length = math.hypot(bx - ax, by - ay) or math.inf
    nx, ny = (ay - by) / length, (bx - ax) / length
    is_straight = length >= _SURFACE_M / 2 and abs((x - ax) * nx + (y - ay) * ny) < 0.2 * length
    return (x, y, nx, ny) if is_straight and length < math.inf else None


def _solve(rows: Sequence[Sequence[float]], pull: Sequence[float]) -> list[float]:
    """The least-squares step, by Gaussian elimination. `pull` is the offset back to the initial guess."""
    system = [[sum(row[i] * row[j] for row in rows) for j in range(4)] for i in range(3)]
    for i, equation in enumerate(system):
        equation[i] += _DAMPING
        equation[3] = _DAMPING * pull[i] - equation[3]
    for i in range(3):
        system[i] = [value / system[i][i] for value in system[i]]
        for j in {0, 1, 2} - {i}:
            system[j] = [a - system[j][i] * b for a, b in zip(system[j], system[i], strict=True)]
    return [equation[3] for equation in system]
