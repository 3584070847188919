"""Joint states that carry a link along straight lines."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from reins_mcp.kinematics.collisions import Checker
from reins_mcp.kinematics.failures import partial_path
from reins_mcp.kinematics.inverse import Solver
from reins_mcp.kinematics.poses import Pose, Target, angle_between, link_pose, slerp
from reins_mcp.kinematics.problem import STEP_M
from reins_mcp.kinematics.shapes import Array

_STEP_RAD = 0.02
# A joint that turns further than this in one step is crossing a singularity.
_JUMP_RAD = 0.2


def follow(checker: Checker, link: str, waypoints: Sequence[Target]) -> list[Array]:
    """Return joint states, a few millimetres apart, that move a link in straight lines through waypoints.

    Without an orientation the link keeps the one that it has, as far as an arm of few joints can. Raises
    `NoSolutionError` with the `fraction` of the path that can be followed.
    """
    arm = checker.arm
    solver, model = Solver(arm, link), arm.problem.model
    steps = list(_steps(link_pose(model.urdf, link, arm.problem.start), waypoints))
    states = [arm.start]
    for done, (pose, given) in enumerate(steps):
        target = Target(pose.position, pose.orientation)
        attempt = solver.descend(target, states[-1])
        if not attempt.exact and not given and solver.useful.sum() < 6:
            target = Target(pose.position)
            attempt = solver.descend(target, attempt.q)
        if not attempt.reached or np.abs(attempt.q - states[-1]).max() > _JUMP_RAD:
            ahead = steps[min(done + 5, len(steps) - 1)][0]
            reason, why = _obstruction(solver, link, states[-1], target, Target(ahead.position))
        elif contacts := checker.contacts(attempt.q):
            reason, why = "collision", "; ".join(map(str, contacts[:3]))
        else:
            states.append(attempt.q)
            continue
        at = [round(value, 3) + 0.0 for value in pose.position]
        raise partial_path(done / len(steps), f"at {at}, {why}", reason)
    return states


def rise(solver: Solver, q: Array, pose: Pose, height_m: float) -> list[Array] | None:
    """The states that lift a link straight up from `q`, where it has this pose. None if it cannot."""
    (x, y, z), states = pose.position, [q]
    for step, _ in _steps(pose, [Target((x, y, z + height_m))]):
        attempt = solver.descend(Target(step.position, step.orientation), states[-1])
        if not attempt.reached or np.abs(attempt.q - states[-1]).max() > _JUMP_RAD:
            return None
        states.append(attempt.q)
    return states


def _obstruction(solver: Solver, link: str, q: Array, target: Target, ahead: Target) -> tuple[str, str]:
    """The reason, as a word and a phrase, that the step from `q` cannot be taken."""
    arm, attempt = solver.arm, solver.descend(target, q)
    free = Solver(arm, link, limited=False).descend(target, q)
    if (
        not attempt.reached
        and free.reached
        and (beyond := arm.problem.model.beyond_limits(arm.named(free.q)))
    ):
        return "joint_limit", beyond[0]
    if not solver.descend(ahead, q).reached:
        return "out_of_reach", "the line leaves the arm's reach"
    if not attempt.reached:
        return "orientation", f"{link} cannot keep its orientation"
    return "singularity", f"{arm.problem.joints[np.abs(attempt.q - q).argmax()]} would jump at a singularity"


def _steps(pose: Pose, waypoints: Sequence[Target]) -> Iterator[tuple[Pose, bool]]:
    """Each pose on the way, and whether its orientation was asked for."""
    for waypoint in waypoints:
        end = Pose(waypoint.position, waypoint.orientation or pose.orientation)
        distance, angle = (
            math.dist(pose.position, end.position),
            angle_between(pose.orientation, end.orientation),
        )
        count = math.ceil(max(distance / STEP_M, angle / _STEP_RAD))
        for fraction in np.linspace(0, 1, count + 1)[1:].tolist():
            position = tuple(a + (b - a) * fraction for a, b in zip(pose.position, end.position, strict=True))
            yield (
                Pose(position, slerp(pose.orientation, end.orientation, fraction)),
                bool(waypoint.orientation),
            )
        pose = end
