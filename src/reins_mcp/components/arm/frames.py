"""From poses as people give them to targets in the root link's frame."""

from collections.abc import Sequence
from dataclasses import dataclass

from reins_mcp.errors import TransformError, did_you_mean
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose, Target, Vector, add, conjugate, link_pose, multiply, rotate
from reins_mcp.kinematics.problem import Problem
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot

_TRANSFORM_STALE_SEC = 5


@dataclass(frozen=True)
class Place:
    """A position in metres, and optionally a quaternion, in a link's frame or a TF frame.

    The default frame is the root link's.
    """

    position: Vector
    orientation: Vector | None = None
    frame: str | None = None


def link_named(model: Model, frame: str | None) -> str | None:
    """The URDF link that a frame name refers to, or None if the frame is outside the robot."""
    name = (frame or model.urdf.root).lstrip("/")
    return model.urdf.root if name in model.fixed_frames else name if name in model.urdf.links else None


async def transform_of(robot: Robot, model: Model, frame: str) -> Pose:
    """The pose of a TF frame in the root link's frame. Raises TransformError if it is not known."""
    if robot.settings.target.url == "none":
        raise TransformError(
            f"{frame} is not a link of the robot.{did_you_mean(frame, model.urdf.links)}",
            f"Leave frame_id out for {model.urdf.root}.",
        )
    async with robot.transforms() as tree:
        return Pose(*await tree.wait(model.urdf.root, frame, FIRST_MESSAGE_SEC, _TRANSFORM_STALE_SEC))


async def targets(
    robot: Robot, problem: Problem, link: str, places: Sequence[Place], relative: bool
) -> list[Target]:
    """Convert places to targets for `link`, in the root link's frame.

    A link's frame is taken as it is in the start state. A `relative` place is an offset and a rotation, along
    its frame's axes, from the place before it or else from where `link` starts.
    """
    model, found = problem.model, []
    before = link_pose(model.urdf, link, problem.start)
    for place in places:
        named = link_named(model, place.frame)
        frame = (
            link_pose(model.urdf, named, problem.start)
            if named
            else await transform_of(robot, model, place.frame or "")
        )
        turn = place.orientation and multiply(frame.orientation, place.orientation)
        if relative:
            position = add(before.position, rotate(frame.orientation, place.position))
            turn = turn and multiply(multiply(turn, conjugate(frame.orientation)), before.orientation)
        else:
            position = (frame @ Pose(place.position)).position
        # Whoever asks for a nudge expects the tool to stay as it is turned, if the arm has the joints for it.
        if not turn and (relative or named == link) and len(problem.joints) >= 6:
            turn = before.orientation
        found.append(Target(position, turn))
        before = Pose(position, turn or before.orientation)
    return found
