"""The obstacles around an arm."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.poses import Pose, Vector

DIMENSIONS = {
    "box": ("x", "y", "z"),
    "sphere": ("radius",),
    "cylinder": ("height", "radius"),
    "cone": ("height", "radius"),
}


@dataclass(frozen=True)
class Shape:
    """A primitive about its centre, with the dimensions of `DIMENSIONS`. An axis is along z."""

    kind: str
    dimensions: Vector
    pose: Pose


@dataclass(frozen=True)
class Obstacle:
    """Shapes in the root link's frame."""

    id: str
    shapes: tuple[Shape, ...]


@dataclass(frozen=True)
class Contact:
    """Two links, or a link and an obstacle, that touch."""

    first: str
    second: str
    depth_m: float

    def __str__(self) -> str:
        return f"{self.first} hits {self.second}"

    def summary(self) -> dict[str, str | float]:
        return {"first": self.first, "second": self.second, "depth_m": round(self.depth_m, 4)}


def primitive(kind: str, dimensions: Sequence[float], pose: Pose) -> Shape:
    """A shape whose dimensions have been checked."""
    names = DIMENSIONS[kind]
    if len(dimensions) != len(names) or not all(1e-4 <= value < math.inf for value in dimensions):
        raise InvalidArgumentError(
            f"The dimensions of a {kind} are [{', '.join(names)}], each at least 0.0001 m, "
            f"not {list(dimensions)}."
        )
    return Shape(kind, tuple(map(float, dimensions)), pose)


def revision(obstacles: Iterable[Obstacle], more: str = "") -> str:
    """A digest that changes whenever the obstacles do, or `more`."""
    content = repr(sorted(obstacles, key=lambda obstacle: obstacle.id)) + more
    return hashlib.sha256(content.encode()).hexdigest()[:12]
