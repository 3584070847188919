"""Planning errors, worded the same for every planner. Each has a `reason` that programs can read."""

import math

from reins_mcp.errors import NoSolutionError
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Positions
from reins_mcp.kinematics.scene import Contact


def require_goal_in_range(model: Model, goal: Positions, start: Positions) -> None:
    """Raise `NoSolutionError` if the goal moves a joint to a position outside its limits.

    A joint that is to stay where it is may be past a limit, because arms rest against their stops.
    """
    if findings := model.beyond_limits({name: value for name, value in goal.items() if value != start[name]}):
        raise NoSolutionError(
            f"The goal is outside the joint limits: {'; '.join(findings)}.",
            "describe_manipulator lists the limits.",
            reason="joint_limit",
        )


def collision_error(what: str, contacts: list[Contact], reason: str) -> NoSolutionError:
    """Return the error for a state in collision. `what` begins the message, and the contacts follow."""
    return NoSolutionError(
        f"{what}: {'; '.join(map(str, contacts[:4]))}.",
        "Ask the person to add that line to the robot's SRDF."
        if any(contact.is_permanent for contact in contacts[:4])
        else "Choose a goal further from what it hits."
        if reason == "goal_in_collision"
        else "Check that the scene is right. If it is, a person must move the arm clear.",
        reason=reason,
        contacts=[contact.summary() for contact in contacts[:10]],
    )


def no_path(time_sec: float, straight: str) -> NoSolutionError:
    """Return the error for a search that timed out. `straight` is what blocks the direct path, if known."""
    return NoSolutionError(
        f"The start and the goal are valid, but no path between them was found in {time_sec:g} s."
        + (f" On the direct path, {straight}." if straight else ""),
        "Allow more planning_time_sec, or plan through an intermediate pose in free space.",
        reason="no_path",
    )


def partial_path(fraction: float, why: str, reason: str) -> NoSolutionError:
    """Return the error for a Cartesian path of which only `fraction` (0 to 1) can be followed."""
    return NoSolutionError(
        f"Only {math.floor(fraction * 100)}% of the path can be followed: {why}.",
        "No plan was kept. Shorten the path, or use plan_to_pose_goal, which need not go straight.",
        fraction=round(fraction, 3),
        reason=reason,
    )
