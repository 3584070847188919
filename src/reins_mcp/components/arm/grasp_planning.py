"""The motions of a pick and of a place. Each goes above its goal, straight down and up, and back."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from reins_mcp.components.arm.builtin import compute
from reins_mcp.components.arm.manipulator import Manipulator
from reins_mcp.components.arm.targets import SURROUNDINGS, GraspTarget
from reins_mcp.errors import NoSolutionError
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.hand import Hand, grasp_orientations
from reins_mcp.kinematics.poses import Pose, Vector, about, link_pose, multiply, rotate
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import AttachedObject, Obstacle, Shape, bounds, moved
from reins_mcp.kinematics.trajectory import Trajectory

_GRIP_DEPTH_M = 0.015
"""How far below an object's top it is grasped, unless that is below its middle."""
_LIFT_M, _DROP_M = 0.05, 0.004


@dataclass(frozen=True)
class GraspMotions:
    """The planned motions of one pick or place, with the object that is carried and the target."""

    out: Trajectory
    """From the start to above the goal."""
    up: Trajectory
    """From the goal to above it. The way down is its reverse."""
    back: Trajectory
    tool: Pose
    """The tool's pose at the goal."""
    held: AttachedObject
    target: GraspTarget

    @property
    def duration_sec(self) -> float:
        """The time of all four arm motions, without the gripper's."""
        return self.out.duration + 2 * self.up.duration + self.back.duration


async def plan_pick(
    arm: Manipulator, group: Group, link: str, hand: Hand, problem: Problem, target: GraspTarget
) -> GraspMotions:
    """Plan to grasp `target` from above and carry it back. Raises NoSolutionError if no grasp works."""
    (_, _, bottom), (_, _, top) = bounds(target.shapes)
    point = (*target.rest[:2], max(top - _GRIP_DEPTH_M, (top + bottom) / 2))
    turns = grasp_orientations(hand.axes(link), _bearing(problem, point), target.yaw, len(group.joints))
    empty = _among(replace(problem, start={**problem.start, **hand.state("open")}), target.surroundings)
    before = _with(empty, Obstacle(target.name, target.shapes)) if target.is_seen else empty

    def carrying(tool: Pose) -> tuple[AttachedObject, Problem]:
        held = AttachedObject(target.name, link, moved(target.shapes, tool.inverse()), hand.links)
        # Under another id, since MoveIt still has the object itself in its world.
        copy = replace(held, id=f"{target.name} in the gripper")
        rest = tuple(each for each in empty.obstacles if each.id != target.name)
        return held, replace(empty, obstacles=rest, held=(copy,), unlisted=empty.unlisted | {copy.id})

    poses = [Pose(point, turn) for turn in turns]
    return await _reach(arm, group, link, before, poses, max(_LIFT_M, top - bottom + 0.015), carrying, target)


async def plan_place(
    arm: Manipulator,
    group: Group,
    hand: Hand,
    problem: Problem,
    held: AttachedObject,
    upright: Vector,
    target: GraspTarget,
) -> GraspMotions:
    """Plan to set `held` down on `target` and go back. Raises NoSolutionError if no pose works.

    `upright` is an orientation of the tool in which the held object stands upright.
    """
    before = _among(problem, (*target.surroundings, *target.surface_shapes))
    pointing = rotate(upright, hand.axes(held.link)[1])
    poses = list(_set_down(problem, held, upright, math.atan2(pointing[1], pointing[0]), target.rest))

    def emptied(tool: Pose) -> tuple[AttachedObject, Problem]:
        left = Obstacle(f"{held.id} where it is put", moved(held.shapes, tool))
        return held, replace(_with(before, left), held=(), start={**problem.start, **hand.state("open")})

    low, high = bounds(moved(held.shapes, Pose(orientation=upright)))
    return await _reach(
        arm, group, held.link, before, poses, max(_LIFT_M, high[2] - low[2] + 0.015), emptied, target
    )


def _set_down(
    problem: Problem, held: AttachedObject, upright: Vector, closing_yaw: float, rest: Vector
) -> Iterator[Pose]:
    """Poses of the tool that differ from `upright` only by a turn about the vertical."""
    facing = _bearing(problem, rest) + math.pi / 2 - closing_yaw
    for turn in (facing, facing + math.pi, 0, math.pi / 2, -math.pi / 2):
        orientation = multiply(about((0, 0, 1), turn), upright)
        low, high = bounds(moved(held.shapes, Pose(orientation=orientation)))
        x, y = (rest[axis] - (low[axis] + high[axis]) / 2 for axis in (0, 1))
        yield Pose((x, y, rest[2] - low[2] + _DROP_M), orientation)


async def _reach(
    arm: Manipulator,
    group: Group,
    link: str,
    problem: Problem,
    poses: Sequence[Pose],
    height_m: float,
    afterwards: Callable[[Pose], tuple[AttachedObject, Problem]],
    target: GraspTarget,
) -> GraspMotions:
    """Plan by the first of `poses` that works.

    `afterwards` takes the tool's pose at the goal, and returns the held object and the problem of the way
    back.
    """
    backend, home, reasons = arm.backend, {name: problem.start[name] for name in group.joints}, []
    for up in await compute(arm.robot, "lifts", problem, link, poses, height_m):
        if findings := (await backend.check(problem, group.name, up.reversed())).findings:
            reasons.append(f"On the way down, {findings[0]}.")
            continue
        tool = link_pose(arm.model.urdf, link, {**problem.start, **up.state(0)})
        held, after = afterwards(tool)
        try:
            out = await backend.plan_to_joints(problem, group.name, up.state(-1))
            back = await backend.plan_to_joints(
                replace(after, start={**after.start, **up.state(-1)}), group.name, home
            )
        except NoSolutionError as error:
            reasons.append(str(error))
        else:
            return GraspMotions(out.trajectory, up, back.trajectory, tool, held, target)
    at = [round(value, 3) + 0.0 for value in poses[0].position]
    raise NoSolutionError(
        f"The arm has no path to {target.name!r} at {at} in {arm.model.urdf.root}. "
        + (
            reasons[0]
            if reasons
            else f"{link} cannot reach both that position and the one {height_m:.2f} m above it."
        ),
        "Bring the robot nearer or clear the way. An object must fit between the open fingers.",
        reason="collision" if reasons else "out_of_reach",
    )


def _bearing(problem: Problem, point: Vector) -> float:
    """The horizontal direction in radians from the arm's first joint to a point."""
    urdf = problem.model.urdf
    x, y, _ = link_pose(urdf, urdf.joints[problem.joints[0]].child, problem.start).position
    return math.atan2(point[1] - y, point[0] - x)


def _among(problem: Problem, shapes: tuple[Shape, ...]) -> Problem:
    return _with(problem, Obstacle(SURROUNDINGS, shapes)) if shapes else problem


def _with(problem: Problem, obstacle: Obstacle) -> Problem:
    return replace(
        problem, obstacles=(*problem.obstacles, obstacle), unlisted=problem.unlisted | {obstacle.id}
    )
