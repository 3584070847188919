"""The obstacles around an arm."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.poses import Pose, Vector

DIMENSIONS = {
    "box": ("x", "y", "z"),
    "sphere": ("radius",),
    "cylinder": ("height", "radius"),
    "cone": ("height", "radius"),
}


@dataclass(frozen=True)
class Mesh:
    """Triangles, as bytes so that they are quick to compare and to send to the worker."""

    vertices: bytes
    """x, y and z of each in metres, as doubles."""
    triangles: bytes
    """The three vertices of each, as 32-bit indices."""

    def __repr__(self) -> str:
        return hashlib.sha256(self.vertices + self.triangles).hexdigest()


@dataclass(frozen=True)
class Shape:
    """A primitive about its centre, with the dimensions of `DIMENSIONS`. An axis is along z.

    A `mesh` has the centre and the dimensions of the box round it.
    Without its triangles it counts as that box.
    """

    kind: str
    dimensions: Vector
    pose: Pose
    mesh: Mesh | None = None


@dataclass(frozen=True)
class Obstacle:
    """A collision object in the scene. Its shapes are in the root link's frame."""

    id: str
    shapes: tuple[Shape, ...]


@dataclass(frozen=True)
class AttachedObject:
    """An object that moves with a link. Its shapes are in that link's frame."""

    id: str
    link: str
    shapes: tuple[Shape, ...]
    touch_links: tuple[str, ...]
    """The links that it may touch."""


def moved(shapes: Iterable[Shape], pose: Pose) -> tuple[Shape, ...]:
    """Transform shapes from a frame that has this pose to that frame's parent."""
    return tuple(replace(shape, pose=pose @ shape.pose) for shape in shapes)


def bounds(shapes: Iterable[Shape]) -> tuple[Vector, Vector]:
    """Return the lowest and the highest corner of an axis-aligned box around the shapes."""
    corners = []
    for shape in shapes:
        *rest, radius = shape.dimensions
        is_ball = shape.kind == "sphere"
        size = (
            shape.dimensions
            if shape.kind in ("box", "mesh")
            else (2 * radius, 2 * radius, 2 * radius if is_ball else rest[0])
        )
        pose = Pose(shape.pose.position) if is_ball else shape.pose
        corners += [(pose @ Pose(at)).position for at in itertools.product(*((-s / 2, s / 2) for s in size))]
    axes = list(zip(*corners, strict=True))
    return tuple(map(min, axes)), tuple(map(max, axes))


@dataclass(frozen=True)
class Contact:
    """Two links, or a link and an obstacle, that touch."""

    first: str
    second: str
    depth_m: float
    is_permanent: bool = False
    """Whether they overlap wherever the joints are, which an SRDF must then allow."""

    def __str__(self) -> str:
        line = f'<disable_collisions link1="{self.first}" link2="{self.second}" reason="Always"/>'
        return (
            f"{self.first} hits {self.second}"
            + f" in every pose, so the SRDF needs {line}" * self.is_permanent
        )

    def summary(self) -> dict[str, str | float]:
        """Return the two names and the penetration depth (m), for a tool's result."""
        return {"first": self.first, "second": self.second, "depth_m": round(self.depth_m, 4)}


def primitive(kind: str, dimensions: Sequence[float], pose: Pose) -> Shape:
    """Build a box, sphere, cylinder or cone. Raise `InvalidArgumentError` for wrong dimensions."""
    names = DIMENSIONS[kind]
    if len(dimensions) != len(names) or not all(1e-4 <= value < math.inf for value in dimensions):
        raise InvalidArgumentError(
            f"The dimensions of a {kind} are [{', '.join(names)}], each at least 0.0001 m, "
            f"not {list(dimensions)}."
        )
    return Shape(kind, tuple(map(float, dimensions)), pose)


def revision(obstacles: Iterable[Obstacle], more: str = "") -> str:
    """Return a short hash of the obstacles and the text `more`, which identifies this state of the scene."""
    content = repr(sorted(obstacles, key=lambda obstacle: obstacle.id)) + more
    return hashlib.sha256(content.encode()).hexdigest()[:12]
