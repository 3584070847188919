"""States that put a link at a target, or the reason that there is none."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reins_mcp.errors import NoSolutionError
from reins_mcp.kinematics.failures import collision_error
from reins_mcp.kinematics.inverse import Attempt, Solver
from reins_mcp.kinematics.mechanism import Mechanism
from reins_mcp.kinematics.poses import Target
from reins_mcp.kinematics.scene import Contact
from reins_mcp.kinematics.shapes import Array

_ATTEMPTS = 400
_DIAGNOSIS = (40, 1.0)


def reach(
    arm: Mechanism, link: str, target: Target, contacts: Callable[[Array], list[Contact]], most: int
) -> list[Array]:
    """Return up to `most` collision-free IK solutions: exact ones first, then by distance from the start.

    Raises `NoSolutionError` with the reason if there is none.
    """
    solver = Solver(arm, link)
    found: list[Attempt] = []
    blocked: list[list[Contact]] = []
    exact = 0
    for tried, attempt in enumerate(solver.attempts(target, _ATTEMPTS, arm.problem.time_sec / 2)):
        if attempt.reached:
            if touching := contacts(attempt.q):
                blocked.append(touching)
            else:
                found.append(attempt)
                exact += attempt.exact
        # An arm of few joints may only ever come within the tolerance.
        if exact >= most or (found and tried >= (40 if exact or solver.useful.sum() < 6 else 200)):
            break
    if not found:
        raise _blocked(link, blocked) if blocked else unreachable(arm, link, target)
    found.sort(key=lambda attempt: (not attempt.exact, np.linalg.norm(attempt.q - arm.start)))
    return [attempt.q for attempt in found[:most]]


def _blocked(link: str, blocked: list[list[Contact]]) -> NoSolutionError:
    least = min(blocked, key=lambda contacts: contacts[0].depth_m)
    return collision_error(f"{link} can reach the goal only in collision", least, "goal_in_collision")


def unreachable(arm: Mechanism, link: str, target: Target) -> NoSolutionError:
    """Return the error that explains why IK found no solution for the target.

    It finds the cause by solving again without the orientation, and without the joint limits.
    """

    def solutions(goal: Target, limited: bool) -> list[Attempt]:
        return list(Solver(arm, link, limited=limited).attempts(goal, *_DIAGNOSIS))

    place = replace(target, orientation=None)
    nearest = min(solutions(place, True), key=lambda attempt: attempt.position_error)
    goal = target if nearest.reached else place
    # Sliding joints without limits reach anything, so only a little past a limit is worth telling.
    beyond = [attempt.q for attempt in solutions(goal, False) if attempt.reached]
    excess = [float(np.maximum(arm.lower - q, q - arm.upper).clip(0).sum()) for q in beyond]
    if beyond and 0 < min(excess) < math.pi / 2:
        findings = arm.problem.model.beyond_limits(arm.named(beyond[int(np.argmin(excess))]))
        return NoSolutionError(
            f"{link} could reach the goal only past a joint limit: {'; '.join(findings)}.",
            "Move the goal" + (", or leave its orientation out." if goal.orientation else "."),
            reason="joint_limit",
        )
    if not nearest.reached:
        arm.place(nearest.q)
        at = [round(float(value), 3) + 0.0 for value in arm.data.xpos[arm.body(link)]]
        return NoSolutionError(
            f"The goal is out of reach: {link} stays about {nearest.position_error:.2g} m short, at {at}.",
            f"Choose a nearer goal. Positions are in metres in {arm.problem.model.urdf.root}.",
            reason="out_of_reach",
            shortfall_m=round(nearest.position_error, 4),
        )
    if target.orientation:
        count = len(arm.start)
        few = f" With {count} joints it cannot take every orientation." if count < 6 else ""
        return NoSolutionError(
            f"{link} can reach the position, but not with that orientation.{few}",
            "Leave the orientation out, or change it.",
            reason="orientation",
        )
    return NoSolutionError(
        f"No joint positions for the goal were found in time, though {link} can reach it.",
        "Try again, with more planning time or a different `seed` (the joint positions that IK starts from).",
        reason="timeout",
    )
