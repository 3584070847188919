"""Inverse kinematics: damped least squares within the joint limits, restarted from random states."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from reins_mcp.kinematics.mechanism import Mechanism
from reins_mcp.kinematics.poses import Target
from reins_mcp.kinematics.problem import ORIENTATION_TOLERANCE_RAD, POSITION_TOLERANCE_M
from reins_mcp.kinematics.shapes import Array

_METRES_PER_RADIAN = 0.3
_EXACT = 1e-7
_ITERATIONS = 60
_MAX_STALLED_STEPS = 4


@dataclass(frozen=True)
class Attempt:
    """The result of one IK run: joint positions, and the remaining errors in metres and radians."""

    q: Array
    position_error: float
    orientation_error: float

    @property
    def reached(self) -> bool:
        """Whether the errors are within the planner's tolerances of 1 mm and 0.01 rad."""
        return (
            self.position_error <= POSITION_TOLERANCE_M
            and self.orientation_error <= ORIENTATION_TOLERANCE_RAD
        )

    @property
    def exact(self) -> bool:
        """Whether the solver converged: both errors are under 1e-6."""
        return max(self.position_error, self.orientation_error) < 10 * _EXACT


class Solver:
    """Inverse kinematics for one link of a mechanism. With `limited` false, it ignores the joint limits."""

    def __init__(self, arm: Mechanism, link: str, *, limited: bool = True) -> None:
        self.arm, self._body = arm, arm.body(link)
        self._lower = arm.lower if limited else np.full_like(arm.lower, -math.inf)
        self._upper = arm.upper if limited else np.full_like(arm.upper, math.inf)
        self._position, self._orientation = arm.data.xpos[self._body], arm.data.xquat[self._body]
        self._jacobian = np.zeros((6, arm.model.nv))
        above = {joint.name for joint in arm.problem.model.urdf.chain(link)}
        rows = [arm.model.joint(joint.name).id for joint in arm.moving if joint.name in above]
        self.useful = arm.coupling[rows].any(axis=0)
        """Which joints move the link. The others are left where they are."""

    def attempts(self, target: Target, count: int, time_sec: float) -> Iterator[Attempt]:
        """Yield up to `count` attempts within about `time_sec`: from the start state, then from random
        states.
        """
        deadline, generator, window = time.monotonic() + time_sec, np.random.default_rng(0), self.arm.window()
        seed = self.arm.start
        for _ in range(count):
            attempt = self.descend(target, seed)
            yield Attempt(self._unwound(attempt.q), attempt.position_error, attempt.orientation_error)
            if time.monotonic() > deadline:
                return
            seed = np.where(self.useful, generator.uniform(*window), self.arm.start)

    def descend(self, target: Target, seed: Array) -> Attempt:
        """Iterate from `seed` towards the target, and return the best state, even if it misses the target."""
        rows = 6 if target.orientation else 3
        position = np.array(target.position)
        orientation = np.roll(target.orientation, 1) if target.orientation else None
        q = best_q = np.clip(seed, self._lower, self._upper)
        best, best_cost, stalled = np.zeros(6), math.inf, 0
        for _ in range(_ITERATIONS):
            error = self._error(q, position, orientation)
            cost = float(error @ error)
            stalled = stalled + 1 if cost > 0.9 * best_cost else 0
            if cost < best_cost:
                best, best_cost, best_q = error, cost, q
            if cost < _EXACT**2 or stalled == _MAX_STALLED_STEPS:
                break
            q = np.minimum(np.maximum(q + self._step(q, error[:rows], cost), self._lower), self._upper)
        return Attempt(best_q, math.hypot(*best[:3]), math.hypot(*best[3:]) / _METRES_PER_RADIAN)

    def _error(self, q: Array, position: Array, orientation: Array | None) -> Array:
        self.arm.place(q)
        error = np.zeros(6)
        error[:3] = position - self._position
        if orientation is not None:
            local = np.empty(3)
            mujoco.mju_subQuat(local, orientation, self._orientation)
            mujoco.mju_rotVecQuat(error[3:], local * _METRES_PER_RADIAN, self._orientation)
        return error

    def _step(self, q: Array, error: Array, cost: float) -> Array:
        model, data, full = self.arm.model, self.arm.data, self._jacobian
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacBody(model, data, full[:3], full[3:], self._body)
        full[3:] *= _METRES_PER_RADIAN
        jacobian = full[: len(error)] @ self.arm.coupling
        # Damping by the error keeps far steps short and lets near ones converge quadratically (Sugihara).
        damping = np.eye(len(error)) * (0.1 * cost + 1e-9)
        while True:
            step: Array = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error)
            blocked = ((q <= self._lower) & (step < 0)) | ((q >= self._upper) & (step > 0))
            if not blocked.any():
                return step
            jacobian[:, blocked] = 0

    def _unwound(self, q: Array) -> Array:
        """The same pose with whole turns taken off, as near to the start as the limits allow."""
        limits = self.arm.problem.model.limits
        turning = np.array([limits[name].unit == "rad" for name in self.arm.problem.joints])
        turning &= np.count_nonzero(self.arm.coupling, axis=0) == 1
        nearer = q - math.tau * np.round((q - self.arm.start) / math.tau)
        return np.where(turning & (self._lower <= nearer) & (nearer <= self._upper), nearer, q)
