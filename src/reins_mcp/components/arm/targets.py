"""What an arm reaches for: an object of its scene, or one that the camera sees."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reins_mcp.components.arm.frames import transform_of
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.errors import SensorStaleError
from reins_mcp.kinematics.poses import Pose, Vector, about, rotate
from reins_mcp.kinematics.scene import Obstacle, Shape, bounds
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.perception.camera import ImageRenderer
from reins_mcp.robot.perception.labels import is_asked
from reins_mcp.robot.perception.objects import look, not_seen
from reins_mcp.vision.scene import Block, Measured

SURROUNDINGS = "what the camera sees"
_MOST_SEEN = 10


@dataclass(frozen=True)
class GraspTarget:
    """An object to pick up, or to place another object on.

    Positions are in metres in the root link's frame, whose z axis must point up.
    """

    name: str
    shapes: tuple[Shape, ...]
    rest: Vector
    """The point on its top at which another object is placed."""
    yaw: float = 0.0
    surface_shapes: tuple[Shape, ...] = ()
    """For one that the camera sees: its own surface, where `shapes` is only the box round it."""
    surroundings: tuple[Shape, ...] = ()

    @property
    def is_seen(self) -> bool:
        """Whether it was found by the camera, and not in the planning scene."""
        return bool(self.surroundings)


def listed(obstacle: Obstacle) -> GraspTarget:
    """Convert an obstacle of the planning scene to a target.

    An object that is placed on it goes to the centre of the top of its bounding box.
    """
    low, high = bounds(obstacle.shapes)
    x, y, _ = rotate(obstacle.shapes[0].pose.orientation, (1, 0, 0))
    return GraspTarget(
        obstacle.id,
        obstacle.shapes,
        ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, high[2]),
        math.atan2(y, x),
    )


async def seen(
    arm: Manipulator, label: str, ignored: Sequence[tuple[Vector, Vector]] = ()
) -> list[GraspTarget]:
    """The objects with this label that the camera sees, nearest to the root link first.

    Raises if there is none. `ignored` has the corners of boxes around what the arm itself carries.
    """
    robot = arm.robot
    sighting = await look(robot, None, [label])
    boxes = [each.box for each in sighting.detections if each.box and is_asked(each.label, [label])]
    if not boxes:
        raise not_seen(label, (each.label for each in sighting.detections if each.box))
    if sighting.warnings:
        raise SensorStaleError(
            f"The view of the {label!r:.60} is not reliable enough to guide the arm. "
            f"{' '.join(sighting.warnings)}",
            "Look with detect_objects.",
        )
    frame = await transform_of(robot, arm.model, sighting.scene.frame)
    (x, y, z), (i, j, k, w) = frame.position, frame.orientation
    found: list[Measured] = await robot.part(ImageRenderer).run(
        "measuring:measure", boxes[:_MOST_SEEN], sighting.scene, Transform((x, y, z), (i, j, k, w)), ignored
    )
    if not found:
        raise SensorStaleError(
            f"The camera sees the {label!r:.60}, but its depth image has too few points there.",
            "Move the camera closer. Glass and black objects return no depth.",
        )
    things = (
        GraspTarget(
            label,
            _shapes([each.outline]),
            (*each.outline.centre[:2], each.rest_z),
            each.outline.yaw,
            _shapes(each.own),
            _shapes(each.surroundings),
        )
        for each in found
    )
    return sorted(things, key=lambda thing: math.hypot(*thing.rest))


def _shapes(blocks: Iterable[Block]) -> tuple[Shape, ...]:
    return tuple(Shape("box", each.size, Pose(each.centre, about((0, 0, 1), each.yaw))) for each in blocks)
