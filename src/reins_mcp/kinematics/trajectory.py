"""A joint trajectory, and its interpolation as a joint trajectory controller does it."""

import bisect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.poses import Vector


@dataclass(frozen=True)
class Trajectory:
    """Points of positions and, where given, of their derivatives. Each row is in the order of `joints`."""

    joints: tuple[str, ...]
    times: Vector
    positions: tuple[Vector, ...]
    velocities: tuple[Vector, ...] = ()
    accelerations: tuple[Vector, ...] = ()

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> Self:
        """Read a ROS 1 or ROS 2 JointTrajectory. Raise `InvalidArgumentError` if it is malformed."""
        joints, points = tuple(message.get("joint_names", ())), message.get("points", ())
        if not joints or not points or len(set(joints)) < len(joints):
            raise InvalidArgumentError("A trajectory needs points, and unique joint names.")

        def rows(key: str) -> tuple[Vector, ...]:
            values = tuple(tuple(point.get(key, ())) for point in points)
            if key != "positions" and not any(values):
                return ()
            if any(len(row) != len(joints) or not all(map(_finite, row)) for row in values):
                raise InvalidArgumentError(
                    f"Every point needs {len(joints)} finite {key}, one for each joint."
                )
            return values

        times = tuple(_seconds(point.get("time_from_start", {})) for point in points)
        if times[0] < 0 or any(later <= earlier for earlier, later in pairwise(times)):
            raise InvalidArgumentError(
                "The points' time_from_start must start at zero or more, and increase."
            )
        velocities = rows("velocities")
        return cls(joints, times, rows("positions"), velocities, rows("accelerations") if velocities else ())

    def message(self, ros_version: int) -> dict[str, Any]:
        """A JointTrajectory with no stamp, which means "start now"."""
        keys = ("secs", "nsecs") if ros_version == 1 else ("sec", "nanosec")
        columns = {
            "positions": self.positions,
            "velocities": self.velocities,
            "accelerations": self.accelerations,
        }
        points = [
            {key: list(rows[index]) for key, rows in columns.items() if rows}
            | {"time_from_start": dict(zip(keys, divmod(round(time * 1e9), 10**9), strict=True))}
            for index, time in enumerate(self.times)
        ]
        return {"joint_names": list(self.joints), "points": points}

    @property
    def duration(self) -> float:
        """The `time_from_start` of the last point, in seconds."""
        return self.times[-1]

    @property
    def length(self) -> float:
        """The distance travelled in joint space."""
        return sum(math.dist(a, b) for a, b in pairwise(self.positions))

    @property
    def travel_bound(self) -> float:
        """An upper bound on any joint's travel (rad or m), including overshoot between the points."""
        pieces = (self.polynomials(piece) for piece in range(len(self.times) - 1))
        return sum(max(map(_swing, curves)) for curves in pieces)

    def state(self, index: int) -> dict[str, float]:
        """Return the positions of the point at this index, by joint name."""
        return dict(zip(self.joints, self.positions[index], strict=True))

    def slowed(self, factor: float) -> Self:
        """The same path, taking `factor` times as long."""
        return replace(
            self,
            times=tuple(time * factor for time in self.times),
            velocities=tuple(tuple(value / factor for value in row) for row in self.velocities),
            accelerations=tuple(tuple(value / factor**2 for value in row) for row in self.accelerations),
        )

    def reversed(self) -> Self:
        """The same path from its end to its start."""
        return replace(
            self,
            times=tuple(self.duration - time for time in self.times[::-1]),
            positions=self.positions[::-1],
            velocities=tuple(tuple(0.0 - value for value in row) for row in self.velocities[::-1]),
            accelerations=self.accelerations[::-1],
        )

    def only(self, joints: tuple[str, ...]) -> Self:
        """Return the trajectory of these joints, in this order. Raise `InvalidArgumentError` if it
        lacks one.
        """
        if missing := [name for name in joints if name not in self.joints]:
            raise InvalidArgumentError(f"The trajectory does not have {', '.join(missing)}.")
        columns = [self.joints.index(name) for name in joints]
        tables = (self.positions, self.velocities, self.accelerations)
        picked = (tuple(tuple(row[column] for column in columns) for row in table) for table in tables)
        return type(self)(joints, self.times, *picked)

    def spaced(self, step: Callable[[str], float]) -> list[float]:
        """Return sample times, with both ends, between which no joint moves much more than `step(name)`."""
        steps, times, travelled = [step(name) for name in self.joints], [self.times[0]], 0.0
        for piece, (begin, end) in enumerate(pairwise(self.times)):
            bounds = map(_swing, self.polynomials(piece))
            stride = max(bound / size for bound, size in zip(bounds, steps, strict=True))
            marks = range(math.floor(travelled) + 1, math.floor(travelled + stride) + 1)
            times += [begin + (end - begin) * (mark - travelled) / stride for mark in marks]
            travelled += stride
        return [*times, self.duration]

    def starting_from(self, positions: Mapping[str, float]) -> Self:
        """If the first point is after time 0, add one at rest at `positions`, as a controller does."""
        if self.times[0] == 0:
            return self
        still = ((0.0,) * len(self.joints),)
        return replace(
            self,
            times=(0.0, *self.times),
            positions=(tuple(positions[joint] for joint in self.joints), *self.positions),
            velocities=self.velocities and still + self.velocities,
            accelerations=self.accelerations and still + self.accelerations,
        )

    def polynomials(self, piece: int) -> list[Vector]:
        """For each joint, the coefficients of 1, u, u², … as u goes from 0 to 1 after point `piece`.

        Controllers draw a line through positions, a cubic with velocities and a quintic with accelerations.
        """
        span, curves = self.times[piece + 1] - self.times[piece], list[Vector]()
        for joint, (start, end) in enumerate(zip(*self.positions[piece : piece + 2], strict=True)):
            rise = end - start
            if not self.velocities:
                curves.append((start, rise))
                continue
            v0, v1 = (row[joint] * span for row in self.velocities[piece : piece + 2])
            if not self.accelerations:
                curves.append((start, v0, 3 * rise - 2 * v0 - v1, v0 + v1 - 2 * rise))
                continue
            a0, a1 = (row[joint] * span**2 / 2 for row in self.accelerations[piece : piece + 2])
            third = 10 * rise - 6 * v0 - 4 * v1 - 3 * a0 + a1
            fourth = -15 * rise + 8 * v0 + 7 * v1 + 3 * a0 - 2 * a1
            curves.append((start, v0, a0, third, fourth, 6 * rise - 3 * (v0 + v1) - a0 + a1))
        return curves

    def at(self, time: float) -> Vector:
        """Return the interpolated positions at a time (s). Before or after the points, return the nearest
        one.
        """
        if not self.times[0] < time < self.duration:
            return self.positions[0 if time <= self.times[0] else -1]
        piece = bisect.bisect_right(self.times, time) - 1
        u = (time - self.times[piece]) / (self.times[piece + 1] - self.times[piece])
        return tuple(sum(c * u**power for power, c in enumerate(curve)) for curve in self.polynomials(piece))


def evenly(count: int, most: int) -> list[int]:
    """At most `most` of `count` indices, evenly spread, with both ends."""
    if count <= most:
        return list(range(count))
    return [round(step * (count - 1) / (most - 1)) for step in range(most)]


def _swing(curve: Vector) -> float:
    return sum(power * abs(coefficient) for power, coefficient in enumerate(curve))


def _finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _seconds(duration: Mapping[str, float]) -> float:
    whole = duration.get("sec", duration.get("secs", 0))
    return whole + duration.get("nanosec", duration.get("nsecs", 0)) / 1e9
