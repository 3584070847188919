"""The built-in planner. Its functions take and return plain data, to be run in the worker process."""

import time
from collections.abc import Sequence

import numpy as np

from reins_mcp.errors import NoSolutionError
from reins_mcp.kinematics.cartesian import follow, rise
from reins_mcp.kinematics.checking import broken_limits, slowing_needed, sweep
from reins_mcp.kinematics.collisions import Checker
from reins_mcp.kinematics.failures import collision_error, no_path, partial_path, require_goal_in_range
from reins_mcp.kinematics.inverse import Solver
from reins_mcp.kinematics.mechanism import Mechanism
from reins_mcp.kinematics.poses import Pose, Positions, Target, Vector
from reins_mcp.kinematics.problem import Motion, Problem, Verdict
from reins_mcp.kinematics.reaching import reach
from reins_mcp.kinematics.scene import Contact
from reins_mcp.kinematics.search import search
from reins_mcp.kinematics.shapes import Array
from reins_mcp.kinematics.timing import timed
from reins_mcp.kinematics.trajectory import Trajectory

_STEP_M = 0.04
_GOALS = 8
_LIFT_ATTEMPTS = 12


def contacts_at_start(problem: Problem) -> list[Contact]:
    """Return the collisions in the problem's start state, the deepest first."""
    checker = Checker(problem)
    return checker.contacts(checker.arm.start)


def solve_pose(
    problem: Problem, link: str, target: Target, avoid_collisions: bool = True
) -> dict[str, float]:
    """Return joint positions that put the link at the target, or raise `NoSolutionError`.

    The solver begins at the start state, and tries random states only if that gives no exact solution.
    """
    if not avoid_collisions:
        arm = Mechanism(problem)
        return arm.named(reach(arm, link, target, lambda _: [], 1)[0])
    checker = Checker(problem)
    return checker.arm.named(reach(checker.arm, link, target, checker.contacts, 1)[0])


def pose_solutions(problem: Problem, link: str, target: Target) -> list[dict[str, float]]:
    """Several states that put the link at the target, the nearest first, not checked for collisions."""
    arm = Mechanism(problem)
    return [arm.named(q) for q in reach(arm, link, target, lambda _: [], 2 * _GOALS)]


def plan_to_joints(problem: Problem, goal: Positions) -> Motion:
    """Plan a collision-free trajectory to joint positions, or raise `NoSolutionError` with a `reason`."""
    require_goal_in_range(problem.model, goal, problem.start)
    checker = _from_clear_start(problem)
    q = np.array([goal[name] for name in problem.joints], dtype=float)
    if contacts := checker.contacts(q):
        raise collision_error("The goal is in collision", contacts, "goal_in_collision")
    return _plan(checker, [q], time.monotonic() + problem.time_sec)


def plan_to_pose(problem: Problem, link: str, target: Target) -> Motion:
    """Plan a collision-free trajectory that puts the link at the target, or raise `NoSolutionError`."""
    checker = _from_clear_start(problem)
    deadline = time.monotonic() + problem.time_sec
    goals = reach(checker.arm, link, target, checker.contacts, _GOALS)
    # Prefer the states with room about them, since the clearance that is kept follows from theirs.
    rooms = [min(checker.gaps(goal)[1], 2 * problem.clearance_m) for goal in goals]
    return _plan(
        checker, [g for g, room in zip(goals, rooms, strict=True) if room >= 0.8 * max(rooms)], deadline
    )


def plan_line(problem: Problem, link: str, waypoints: Sequence[Target]) -> Motion:
    """Plan straight lines of the link through the waypoints. Raise `NoSolutionError` unless all of
    it works.
    """
    checker = _from_clear_start(problem)
    trajectory = timed(problem, follow(checker, link, waypoints), lambda a, b: True)
    verdict = _last_check(checker, trajectory)
    if verdict.findings:
        raise partial_path(0.0, verdict.findings[0], "collision")
    return Motion(trajectory, verdict.clearance_m)


def lifts(problem: Problem, link: str, poses: Sequence[Pose], height_m: float) -> list[Trajectory]:
    """Return trajectories that raise the link by `height_m`, one from each pose where that is possible.

    Collisions are not checked.
    """
    solver, found = Solver(Mechanism(problem), link), []
    for pose in poses:
        attempts = solver.attempts(Target(pose.position, pose.orientation), _LIFT_ATTEMPTS, problem.time_sec)
        ways = (rise(solver, attempt.q, pose, height_m) for attempt in attempts if attempt.reached)
        if states := next(filter(None, ways), None):
            found.append(timed(problem, states, lambda a, b: True))
    return found


def check_trajectory(problem: Problem, trajectory: Trajectory) -> Verdict:
    """Check any trajectory of the problem's joints against the limits and then for collisions."""
    return _last_check(Checker(problem), trajectory)


def limits_broken(problem: Problem, trajectory: Trajectory) -> list[str]:
    """Describe the limits that another planner's trajectory exceeds.

    Its accelerations are known only from point to point, so they are checked that way.
    """
    findings = broken_limits(problem, trajectory, accelerations=False)
    if not findings and (factor := slowing_needed(problem, trajectory)) > 1.001:
        return [f"it accelerates {factor**2:.3g} times as hard as is allowed"]
    return findings


def slowed_to_limits(problem: Problem, trajectory: Trajectory) -> Trajectory:
    """Slow another planner's trajectory to the scaled limits. Raise `NoSolutionError` if it still
    breaks one.
    """
    slowed = trajectory.slowed(slowing_needed(problem, trajectory))
    if findings := limits_broken(problem, slowed):
        raise NoSolutionError(f"The plan breaks a limit: {'; '.join(findings)}.", reason="joint_limit")
    return slowed


def distance_from_line(
    problem: Problem, trajectory: Trajectory, link: str, corners: Sequence[Vector]
) -> float:
    """Return the link's greatest distance (m), along the trajectory, from the straight lines through
    `corners`.
    """
    arm, furthest = Mechanism(problem), 0.0
    starts, spans = np.array(corners[:-1]), np.diff(corners, axis=0)
    for moment in trajectory.spaced(lambda name: problem.model.tolerance(name, 0.02)):
        arm.place(np.array(trajectory.at(moment)))
        offsets = arm.data.xpos[arm.body(link)] - starts
        along = ((offsets * spans).sum(axis=1) / ((spans**2).sum(axis=1) + 1e-18)).clip(0, 1)
        furthest = max(furthest, float(np.linalg.norm(offsets - along[:, None] * spans, axis=1).min()))
    return furthest


def _from_clear_start(problem: Problem) -> Checker:
    checker = Checker(problem)
    if contacts := checker.contacts(checker.arm.start):
        raise collision_error("The start is in collision", contacts, "start_in_collision")
    return checker


def _last_check(checker: Checker, trajectory: Trajectory) -> Verdict:
    if findings := broken_limits(checker.arm.problem, trajectory):
        return Verdict(tuple(findings))
    return sweep(checker, trajectory)


def _plan(checker: Checker, goals: list[Array], deadline: float) -> Motion:
    problem, start, step = checker.arm.problem, checker.arm.start, _STEP_M
    checker.pad([start, *goals])
    while corners := search(checker, goals, step, deadline):
        trajectory = timed(problem, corners, lambda a, b: checker.is_clear_between(a, b, _STEP_M / 2))
        verdict = _last_check(checker, trajectory)
        if not verdict.findings:
            return Motion(trajectory, verdict.clearance_m)
        if time.monotonic() > deadline:
            break
        # The search looks at states some way apart, and something thin lay between two of them.
        step /= 2
    straight = sweep(checker, timed(problem, [start, goals[0]], lambda a, b: True))
    raise no_path(problem.time_sec, "".join(straight.findings).rpartition(" at ")[0])
