"""The paths of the MoveIt stand-in, and their timing. They share no code with Reins' planner."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from reins_mcp.kinematics.poses import Pose
from reins_mcp.sim.arm.geometry import Geometry, State

Path = list[State]
_CHECK_STEP = 0.005
_DRAWS = 400
_SAMPLE_SEC = 0.1


def random_states(geometry: Geometry, start: State, free: Sequence[int]) -> Iterator[State]:
    """Yield random states that differ from `start` in the `free` joints. They repeat, so tests do too."""
    draws = np.random.default_rng(0).uniform(geometry.lower[free], geometry.upper[free], (_DRAWS, len(free)))
    for draw in draws:
        state = start.copy()
        state[free] = draw
        yield state


def route(geometry: Geometry, start: State, goal: State, free: Sequence[int]) -> Path | None:
    """Return a collision-free path, straight in joint space or through one more state, or None."""

    def is_clear(a: State, b: State) -> bool:
        states = np.linspace(a, b, 2 + int(np.abs(b - a).max() / _CHECK_STEP))
        return not any(geometry.contacts(state) for state in itertools.chain(states[::-20], states))

    def length(by: State) -> float:
        return float(np.linalg.norm(by - start) + np.linalg.norm(goal - by))

    if geometry.contacts(start) or geometry.contacts(goal):
        return None
    if is_clear(start, goal):
        return [start, goal]
    ways = sorted(random_states(geometry, start, free), key=length)
    return next(([start, by, goal] for by in ways if is_clear(start, by) and is_clear(by, goal)), None)


def line(
    geometry: Geometry, start: State, free: Sequence[int], link: str, poses: Sequence[Pose], step_m: float
) -> tuple[Path, int]:
    """Solve the states that move a link in straight lines through `poses`, about every `step_m`.

    Return the path from `start` as far as it could be solved, and the number of steps in the whole line.
    """
    wanted: list[Pose] = []
    for before, after in itertools.pairwise([geometry.pose(start, link), *poses]):
        same_side = math.copysign(1, np.dot(before.orientation, after.orientation))
        ends = (
            [*before.position, *before.orientation],
            [*after.position, *np.multiply(after.orientation, same_side)],
        )
        for row in np.linspace(*ends, 2 + int(math.dist(before.position, after.position) / step_m))[1:]:
            wanted.append(Pose(tuple(row[:3]), tuple(row[3:] / np.linalg.norm(row[3:]))))
    path = [start]
    for pose in wanted:
        if (state := geometry.solve(path[-1], free, link, pose, turn=True)) is None:
            break
        path.append(state)
    return path, len(wanted)


def timed(path: Path, speeds: State, acceleration: float) -> Iterator[tuple[float, State, State]]:
    """Yield time (s), positions and velocities along a path, with a trapezoidal profile from rest to rest."""
    steps = np.diff(path, axis=0)
    lengths = np.abs(steps).max(axis=1, initial=0)
    if (total := float(lengths.sum())) == 0:
        yield 0.0, path[0], np.zeros_like(path[0])
        return
    top = min(
        float(speeds[np.abs(steps).max(axis=0) > 1e-9].min(initial=math.inf)), math.sqrt(total * acceleration)
    )
    ramp_sec = top / acceleration
    duration, marks = total / top + ramp_sec, np.concatenate([[0], lengths.cumsum()])
    for time in np.linspace(0, duration, 2 + int(duration / _SAMPLE_SEC)).tolist():
        edge = min(time, duration - time)
        speed = min(top, acceleration * edge)
        gone = speed * (edge - min(edge, ramp_sec) / 2)
        gone = gone if time < duration / 2 else total - gone
        index = min(int(np.searchsorted(marks, gone, side="right")) - 1, len(steps) - 1)
        heading = steps[index] / (lengths[index] or 1)
        yield time, path[index] + heading * (gone - marks[index]), heading * speed
