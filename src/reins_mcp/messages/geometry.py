"""Rigid transforms and planar velocities. Metres and radians; quaternions are (x, y, z, w)."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Point = tuple[float, float]
Vector = tuple[float, float, float]


def wrap_angle(angle: float) -> float:
    """Wrap an angle in radians to the range from -π to π."""
    return math.remainder(angle, math.tau)


def path_length(path: Sequence[Point]) -> float:
    """The length of the straight segments through the points, in metres."""
    return sum(itertools.starmap(math.dist, itertools.pairwise(path)))


class Transform(NamedTuple):
    """The pose of a child frame in its parent: it takes points from the child to the parent."""

    translation: Vector = (0.0, 0.0, 0.0)
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def planar(cls, x: float, y: float, yaw: float) -> "Transform":
        """A pose in the ground plane, from `x` and `y` in metres and `yaw` in radians."""
        return cls((x, y, 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> "Transform":
        """From a Transform or a Pose. Raises ValueError if it is not finite or has no rotation."""
        try:
            position = message.get("translation") or message["position"]
            rotation = message.get("rotation") or message["orientation"]
            x, y, z = (float(position[axis]) for axis in "xyz")
            i, j, k, w = (float(rotation[axis]) for axis in "xyzw")
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("a part of the pose is missing or not a number") from error
        norm = math.hypot(i, j, k, w)
        if not math.isfinite(x + y + z + norm) or norm < 1e-6:
            raise ValueError("the pose is not finite, or its quaternion is zero")
        return cls((x, y, z), (i / norm, j / norm, k / norm, w / norm))

    @property
    def yaw(self) -> float:
        """The heading about the parent's z axis, in radians from -π to π."""
        i, j, k, w = self.rotation
        return math.atan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k))

    def apply(self, point: Vector) -> Vector:
        """Convert a point from the child frame to the parent frame."""
        i, j, k, w = self.rotation
        x, y, z = point
        a, b, c = 2 * (j * z - k * y), 2 * (k * x - i * z), 2 * (i * y - j * x)
        dx, dy, dz = self.translation
        return (
            x + w * a + j * c - k * b + dx,
            y + w * b + k * a - i * c + dy,
            z + w * c + i * b - j * a + dz,
        )

    def __matmul__(self, child: "Transform") -> "Transform":
        a, b, c, d = self.rotation
        i, j, k, w = child.rotation
        rotation = (
            d * i + a * w + b * k - c * j,
            d * j - a * k + b * w + c * i,
            d * k + a * j - b * i + c * w,
            d * w - a * i - b * j - c * k,
        )
        return Transform(self.apply(child.translation), rotation)

    def inverse(self) -> "Transform":
        """The pose of the parent frame in the child frame."""
        i, j, k, w = self.rotation
        rotation = (-i, -j, -k, w)
        x, y, z = Transform(rotation=rotation).apply(self.translation)
        return Transform((-x, -y, -z), rotation)
