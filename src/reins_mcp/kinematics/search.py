"""A short collision-free path in joint space: OMPL's RRT-Connect, then shortcuts."""

import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.collisions import Checker
from reins_mcp.kinematics.shapes import Array

_RANGE_RAD = 0.6
_SHORTCUTS = 120


def search(checker: Checker, goals: Sequence[Array], step_m: float, deadline: float) -> list[Array] | None:
    """Return the waypoints of a path from the start to one of the goals, or None.

    `deadline` is on the monotonic clock. `step_m` is the spacing of the collision checks.
    """
    start = checker.arm.start
    if checker.is_clear_between(start, goals[0], step_m):
        return [start, goals[0]]
    path = _connect(checker, goals, step_m, deadline)
    return path and _shorten(checker, path, step_m, deadline)


def _connect(checker: Checker, goals: Sequence[Array], step_m: float, deadline: float) -> list[Array] | None:
    try:
        from ompl import base, geometric, util
    except ImportError:
        raise CapabilityUnavailableError(
            "The direct path is blocked, and the search for another needs OMPL, which is not installed.",
            "OMPL has no build for Windows or for Python 3.14. Install Reins with Python 3.13 (on Windows, "
            "under WSL), or plan through MoveIt.",
        ) from None
    util.setLogLevel(util.LOG_NONE)
    start, count = checker.arm.start, len(checker.arm.start)
    ends, (lower, upper) = np.array([start, *goals]), checker.arm.window()
    space, bounds = base.RealVectorStateSpace(count), base.RealVectorBounds(count)
    for index in range(count):
        bounds.setLow(index, min(lower[index], ends[:, index].min()))
        bounds.setHigh(index, max(upper[index], ends[:, index].max()))
    space.setBounds(bounds)
    information = base.SpaceInformation(space)

    def read(state: Any) -> Array:
        return np.array(state[0:count])

    def write(q: Array) -> Any:
        state = information.allocState()
        state[0:count] = q.tolist()
        return state

    class Moves(base.MotionValidator):  # type: ignore[misc]
        def checkMotion(self, a: Any, b: Any) -> bool:  # noqa: N802
            return checker.is_clear_between(read(a), read(b), step_m)

    information.setStateValidityChecker(lambda state: checker.is_clear(read(state)))
    information.setMotionValidator(Moves(information))
    information.setup()
    definition, region = base.ProblemDefinition(information), base.GoalStates(information)
    definition.addStartState(write(start))
    for goal in goals:
        region.addState(write(goal))
    definition.setGoal(region)
    planner = geometric.RRTConnect(information)
    planner.setRange(min(_RANGE_RAD, space.getMaximumExtent() / 10))
    planner.setProblemDefinition(definition)
    planner.setup()
    planner.solve(base.PlannerTerminationCondition(lambda: time.monotonic() > deadline))
    if not definition.hasExactSolution():
        return None
    path = definition.getSolutionPath()
    return [read(path.getState(index)) for index in range(path.getStateCount())]


def _shorten(checker: Checker, path: list[Array], step_m: float, deadline: float) -> list[Array]:
    """Replace random stretches by straight ones, in all joints or in some, wherever that is clear."""
    generator = np.random.default_rng(0)
    path = _skip_corners(checker, path, step_m)
    for turn in range(_SHORTCUTS):
        if len(path) == 2 or time.monotonic() > deadline:
            break
        points = np.array(path)
        along = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
        begin, end = np.sort(generator.uniform(-0.1, 1.1, 2).clip(1e-9, 1 - 1e-9)) * along[-1]
        first, last = np.searchsorted(along, (begin, end))
        if first == last:
            continue
        a, b = (np.array([np.interp(s, along, joint) for joint in points.T]) for s in (begin, end))
        stretch = [a, b]
        if turn % 2:
            straight = a + np.outer((along[first:last] - begin) / (end - begin), b - a)
            stretch[1:1] = np.where(generator.random(len(a)) < 0.4, straight, points[first:last])
        gain = end - begin - sum(np.linalg.norm(q - p) for p, q in pairwise(stretch))
        if gain > 0.002 * along[-1] and all(
            checker.is_clear_between(p, q, step_m) for p, q in pairwise(stretch)
        ):
            path[first:last] = stretch
    return _skip_corners(checker, path, step_m)


def _skip_corners(checker: Checker, path: list[Array], step_m: float) -> list[Array]:
    kept, index = [path[0]], 0
    while index < len(path) - 1:
        farther = range(len(path) - 1, index + 1, -1)
        index = next((i for i in farther if checker.is_clear_between(kept[-1], path[i], step_m)), index + 1)
        kept.append(path[index])
    return kept
