"""Time parameterization: turns a path's waypoints into a trajectory within velocity and
acceleration limits.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.shapes import Array
from reins_mcp.kinematics.trajectory import Trajectory

_CELL = 0.02
_PERIOD_SEC = 0.02
_MOST_POINTS = 500
_SHARPEST = 1e-4


def timed(problem: Problem, corners: Sequence[Array], is_clear: Callable[[Array, Array], bool]) -> Trajectory:
    """Turn the waypoints `corners` into a trajectory that starts and ends at rest, within the scaled limits.

    The path is rounded at each waypoint, as widely as the collision check `is_clear` allows.
    """
    limits = [problem.model.limits[name] for name in problem.joints]
    velocity = np.array([limit.velocity for limit in limits]) * problem.velocity_scaling
    acceleration = np.array([limit.acceleration for limit in limits]) * problem.acceleration_scaling
    distinct = [corners[0]]
    for corner in corners[1:]:
        if np.linalg.norm(corner - distinct[-1]) > 1e-7:
            distinct.append(corner)
    if len(distinct) == 1:
        return _spline(problem.joints, np.array([corners[0], corners[-1]]), _PERIOD_SEC)
    origin, slope, bend, length = _cells(np.array(distinct), is_clear)
    speed = np.sqrt(_squared_speeds(slope, bend, length, velocity, acceleration))
    spans = 2 * length / (speed[:-1] + speed[1:])
    starts = np.concatenate([[0], spans.cumsum()])
    count = min(_MOST_POINTS, math.ceil(starts[-1] / _PERIOD_SEC))
    times = np.linspace(0, starts[-1], count + 1)
    cell = (np.searchsorted(starts, times, side="right") - 1).clip(max=len(spans) - 1)
    elapsed = times - starts[cell]
    s = (elapsed * (speed[cell] + (speed[cell + 1] - speed[cell]) * elapsed / spans[cell] / 2))[:, None]
    samples = origin[cell] + slope[cell] * s + bend[cell] * s**2 / 2
    samples[-1] = corners[-1]
    # A whole number of microseconds survives the trip through a message.
    return _spline(problem.joints, samples, math.ceil(starts[-1] / count * 1e6) / 1e6)


def _cells(corners: Array, is_clear: Callable[[Array, Array], bool]) -> list[Array]:
    """Lines and parabolas, cut into cells on which q(s) = origin + slope·s + bend·s²/2 for 0 ≤ s ≤ length."""
    lengths = np.linalg.norm(np.diff(corners, axis=0), axis=1)
    directions = np.diff(corners, axis=0) / lengths[:, None]
    radii = np.zeros(len(corners))
    for index in range(1, len(corners) - 1):
        radius = min(lengths[index - 1 : index + 1]) / 2
        before, after, corner = directions[index - 1], directions[index], corners[index]
        while radius > _SHARPEST:
            arc = [corner + radius * (after * u**2 - before * (1 - u) ** 2) for u in np.linspace(0, 1, 7)]
            if all(map(is_clear, arc[:-1], arc[1:])):
                break
            radius /= 2
        radii[index] = radius
    cells = []
    for index, direction in enumerate(directions):
        radius = radii[index + 1]
        pieces = [
            (corners[index] + radii[index] * direction, 0 * direction, lengths[index] - radii[index] - radius)
        ]
        if radius:
            bend = (directions[index + 1] - direction) / (2 * radius)
            pieces.append((corners[index + 1] - radius * direction, bend, 2 * radius))
        for origin, bend, length in pieces:
            count = max(4, math.ceil(length / _CELL)) if length > 1e-12 else 0
            for s in np.linspace(0, length, count, endpoint=False):
                cells.append(
                    (origin + direction * s + bend * s**2 / 2, direction + bend * s, bend, length / count)
                )
    return [np.array(column) for column in zip(*cells, strict=True)]


def _squared_speeds(slope: Array, bend: Array, length: Array, velocity: Array, acceleration: Array) -> Array:
    """The highest x = ṡ² at each cell's ends with |q'|·|s̈| + |q''|·x within the limit throughout the cell."""
    steepest = np.maximum(np.abs(slope), np.abs(slope + bend * length[:, None])) + 1e-12
    curving = np.abs(bend) + 1e-12
    cap = np.minimum((velocity / steepest) ** 2, acceleration / curving).min(axis=1)
    x = np.concatenate([[0.0], np.minimum(cap[:-1], cap[1:]), [0.0]])
    room = 2 * length[:, None]
    kept, gained = steepest / (steepest + room * curving), room * acceleration / (steepest + room * curving)
    for cell in range(len(length)):
        x[cell + 1] = min(x[cell + 1], (x[cell] * kept[cell] + gained[cell]).min())
    for cell in reversed(range(len(length))):
        x[cell] = min(x[cell], (x[cell + 1] * kept[cell] + gained[cell]).min())
    return x


def _spline(joints: tuple[str, ...], samples: Array, period: float) -> Trajectory:
    """The quadratic B-spline that the samples control.

    A controller's cubic through its points is that very curve, and its velocities and accelerations are
    averages of the sampled motion's, so no limit is passed between two points either.
    """
    padded = np.concatenate([samples[:1], samples, samples[-1:]])
    positions, velocities = (padded[:-1] + padded[1:]) / 2, np.diff(padded, axis=0) / period
    times = tuple(index * period for index in range(len(positions)))
    return Trajectory(
        joints, times, tuple(map(tuple, positions.tolist())), tuple(map(tuple, velocities.tolist()))
    )
