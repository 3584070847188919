"""Checks the trajectory as the controller will interpolate it, between its points as well as at them."""

import numpy as np
from numpy.polynomial import polynomial

from reins_mcp.kinematics.collisions import HORIZON_M, Checker
from reins_mcp.kinematics.problem import Problem, Verdict
from reins_mcp.kinematics.shapes import Array
from reins_mcp.kinematics.trajectory import Trajectory

_SAMPLES = np.linspace(0, 1, 41)
_LEAST_STEP_M = 1e-4
_ROUNDING = 1 + 1e-4


def _coefficients(trajectory: Trajectory) -> Array:
    """Return the interpolating polynomials' coefficients, indexed by power, segment and joint."""
    if len(trajectory.times) == 1:
        return np.array([trajectory.positions])
    pieces = np.array([trajectory.polynomials(piece) for piece in range(len(trajectory.times) - 1)])
    return np.moveaxis(pieces, 2, 0)


def _peaks(trajectory: Trajectory, order: int) -> Array:
    """The greatest size of a derivative by time, by piece and joint."""
    values = polynomial.polyval(_SAMPLES, polynomial.polyder(_coefficients(trajectory), order))
    spans = np.diff(trajectory.times)[:, None] if len(trajectory.times) > 1 else 1.0
    return np.array(np.abs(values).max(axis=2) / spans**order)


def slowing_needed(problem: Problem, trajectory: Trajectory) -> float:
    """Return the factor, at least 1, by which to slow a trajectory to meet the scaled limits.

    Velocities are checked along the whole curve, and accelerations as the mean from point to point.
    """
    if len(trajectory.times) == 1:
        return 1.0
    limits = [problem.model.limits[name] for name in trajectory.joints]
    factor = (_peaks(trajectory, 1) / [limit.velocity for limit in limits]).max() / problem.velocity_scaling
    if trajectory.velocities:
        changes = np.abs(np.diff(trajectory.velocities, axis=0)) / np.diff(trajectory.times)[:, None]
        ratio = (changes / [limit.acceleration for limit in limits]).max() / problem.acceleration_scaling
        factor = max(factor, ratio**0.5)
    return max(1.0, float(factor))


def broken_limits(problem: Problem, trajectory: Trajectory, *, accelerations: bool = True) -> list[str]:
    """Describe each position, velocity or acceleration limit that the interpolated trajectory exceeds.

    A joint that starts outside its range may not go further out.
    """
    model, findings = problem.model, []
    positions = polynomial.polyval(_SAMPLES, _coefficients(trajectory))
    speeds, pushes = (_peaks(trajectory, order).max(axis=0) for order in (1, 2))
    for index, name in enumerate(trajectory.joints):
        limits, start = model.limits[name], trajectory.positions[0][index]
        outside = max(limits.lower - start, start - limits.upper, 0.0) / model.tolerance(name, 1.0)
        for extreme in {positions[:, index].min(), positions[:, index].max()}:
            findings += model.beyond_limits({name: extreme}, outside + 1e-4)
        rates = [("/s", speeds[index], limits.velocity, problem.velocity_scaling)]
        if accelerations:
            rates.append(("/s²", pushes[index], limits.acceleration, problem.acceleration_scaling))
        findings += [
            f"{name} reaches {peak:.3g} {limits.unit}{per}, over the {limit * scaling:.3g} allowed"
            for per, peak, limit, scaling in rates
            if peak > limit * scaling * _ROUNDING
        ]
    return findings


def sweep(checker: Checker, trajectory: Trajectory) -> Verdict:
    """Check the interpolated trajectory for collisions, and return the first one or the least clearance.

    In each step no point of the robot moves further than the last measured gap, so no obstacle is skipped.
    """
    coefficients = _coefficients(trajectory)
    powers = np.arange(len(coefficients))
    # No point of the robot moves further than this in one piece.
    travel = np.einsum("p,pij,j->i", powers, np.abs(coefficients), checker.reach)
    nearest, credit = HORIZON_M, 0.0
    for piece, most in enumerate(travel + 1e-12):
        moved = credit
        while moved <= most:
            u = moved / most
            q = u**powers @ coefficients[:, piece]
            gap, to_obstacle = checker.gaps(q)
            if gap <= 0:
                time = np.interp(piece + u, range(len(trajectory.times)), trajectory.times)
                hits = "; ".join(map(str, checker.contacts(q)[:3])) or "the arm touches something"
                return Verdict((f"{hits} at {time:.2f} s",), 0.0)
            nearest = min(nearest, to_obstacle)
            moved += max(gap, _LEAST_STEP_M)
        credit = moved - most
    return Verdict((), nearest if nearest < HORIZON_M else None)
