"""The arguments and results that the arm's tools share."""

import math
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from reins_mcp.components.arm.frames import Place
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.poses import Positions, link_pose, unit
from reins_mcp.toolsets.arguments import Strict

_FARTHEST_M = 1e4

Joints = Annotated[
    dict[str, float], WithJsonSchema({"type": "object", "additionalProperties": {"type": "number"}})
]
Scaling = Annotated[float, Field(ge=0.001, le=1, description="Fraction of the limit (default 0.1).")]


class Point(Strict):
    """A position in metres."""

    x: float
    y: float
    z: float


class Quaternion(Point):
    """An orientation as x, y, z and w."""

    w: float


class PoseArgument(Strict):
    """A position and an optional orientation in `frame_id`, by default the planning frame."""

    position: Point
    orientation: Quaternion | None = None
    frame_id: str | None = None

    def place(self) -> Place:
        """Convert it to the planner's `Place`. Raises for a position beyond 10 km or a non-unit
        quaternion.
        """
        position = (self.position.x, self.position.y, self.position.z)
        if math.hypot(*position) > _FARTHEST_M:
            raise InvalidArgumentError(
                f"The position {list(position)} is too far away. Positions are in metres."
            )
        if not (given := self.orientation):
            return Place(position, None, self.frame_id)
        turn = (given.x, given.y, given.z, given.w)
        if abs(math.hypot(*turn) - 1) > 0.05:
            raise InvalidArgumentError(
                f"The orientation has length {math.hypot(*turn):.3g}, and a quaternion's is 1.",
                "Give a unit quaternion, or leave the orientation out.",
            )
        return Place(position, unit(turn), self.frame_id)


def rounded(positions: Positions) -> dict[str, float]:
    """Round each value to six decimals, and turn -0.0 into 0.0."""
    return {name: round(value, 6) + 0.0 for name, value in positions.items()}


def pose_of(arm: Manipulator, link: str, state: Positions) -> dict[str, Any]:
    """Return a link's pose at these joint positions, in the frame of the URDF's root link."""
    pose = link_pose(arm.model.urdf, link, state).message(7)
    return {"link": link, "pose": {**pose, "frame_id": arm.model.urdf.root}}
