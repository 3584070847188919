"""Fit a linear model with delay to a process's input and output.

Each structure is simulated from the measured input and compared with the measured output, which holds for
data from open and closed loops alike. Gains, offsets and the initial state enter linearly and are solved
for; only the delay and the poles are searched.
"""

import enum
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from reins_mcp.bags.log import Array
from reins_mcp.signals.model import Fit, Model
from reins_mcp.signals.response import noise_of
from reins_mcp.signals.sampling import deviations, held_filter, independent_samples

# A structure that scores within this much of the best is not ruled out by the data.
_PLAUSIBLE_BIC = 6.0
SIGMAS = 2.0


@dataclass(frozen=True)
class Structure:
    """A form of transfer function to fit. `denominator` maps its parameters to polynomial coefficients."""

    kind: str
    denominator: Callable[..., Sequence[float]]
    starts: Callable[[float, float], list[tuple[float, ...]]]
    """From a first-order fit's delay and lag: delays and the denominator's parameters to search from."""
    zero: bool = False


def _second(t: float, damping: float) -> list[float]:
    return [t * t, 2 * damping * t, 1.0]


def _second_starts(delay: float, lag: float) -> list[tuple[float, ...]]:
    mean = math.sqrt(lag * delay / 2)
    return [(delay / 2, mean, (lag + delay / 2) / (2 * mean)), (delay / 2, (lag + delay) / 2, 0.4)]


def _third_starts(delay: float, lag: float) -> list[tuple[float, ...]]:
    return [(delay / 3, delay / 4, 0.9, lag), (delay / 3, lag / 2, 0.7, delay / 2)]


_FIRST = Structure("first_order", lambda t: [t, 1.0], lambda delay, lag: [(delay, lag)])
_STRUCTURES = (
    Structure("integrator", lambda: [1.0, 0.0], lambda delay, lag: [(delay,)]),
    Structure("integrator_with_lag", lambda t: [t, 1.0, 0.0], lambda d, lag: [(d / 2, d / 2), (d / 4, lag)]),
    Structure("second_order", _second, _second_starts),
    Structure("second_order_with_zero", _second, _second_starts, zero=True),
    Structure("third_order", lambda t, z, lag: np.polymul(_second(t, z), [lag, 1]).tolist(), _third_starts),
)


class _Start(enum.Enum):
    """What is known of the time before the log."""

    AT_REST = enum.auto()
    OTHER_INPUT = enum.auto()
    MOVING = enum.auto()


@dataclass(frozen=True)
class _Problem:
    """The search for one structure. Its vector is the delay in samples, then logarithms."""

    structure: Structure
    start: _Start
    dt: float
    u: Array
    y: Array

    def solve(self, x: Array, *, driven: bool = True) -> tuple[Array, Array]:
        """The linear weights, and the residual. Undriven, the model has only its start to go by."""
        b, a = held_filter(self.structure.denominator(*np.exp(x[1:])), self.dt)
        index, ones = np.arange(self.u.size, dtype=float), np.ones_like(self.u)
        forced = np.interp(index - x[0], index, lfilter(b, a, self.u * driven))
        columns = [forced, *([np.gradient(forced, self.dt)] if self.structure.zero else []), ones]
        if self.start is _Start.OTHER_INPUT:
            columns.append(np.interp(index - x[0], index, lfilter(b, a, ones)))
        elif self.start is _Start.MOVING:
            columns.append(lfilter(b, a, ones))
            columns += [np.gradient(columns[-1])] * (a.size > 2)
        basis = np.column_stack(columns)
        scale = np.linalg.norm(basis, axis=0) + 1e-300
        weights = np.linalg.lstsq(basis / scale, self.y, rcond=1e-9)[0] / scale
        return weights, self.y - basis @ weights

    def residual(self, x: Array) -> Array:
        return self.solve(x)[1]

    def model(self, x: Array) -> Model:
        weights, _ = self.solve(x)
        numerator = (weights[1], weights[0]) if self.structure.zero else (weights[0],)
        denominator = tuple(self.structure.denominator(*np.exp(x[1:])))
        return Model(self.structure.kind, numerator, denominator, float(x[0] * self.dt))

    def bounds(self, size: int) -> tuple[Array, Array]:
        # The delay can be negative: an input that changes between samples seems to act half a sample early.
        low, high = np.full(size, math.log(self.dt / 10)), np.full(size, math.log(20 * self.dt * self.u.size))
        low[0], high[0] = -0.5, self.u.size / 2
        if size > 2:
            low[2], high[2] = math.log(0.01), math.log(300)
        return low, high

    def search(self, starts: Sequence[tuple[float, ...]]) -> "_Solution":
        bounds = self.bounds(len(starts[0]))
        vectors = [np.clip([start[0] / self.dt, *np.log(start[1:])], *bounds) for start in starts]
        found = min(
            (
                least_squares(self.residual, x0, bounds=bounds, x_scale="jac", ftol=1e-5, max_nfev=40)
                for x0 in vectors
            ),
            key=lambda result: result.cost,
        )
        return _Solution(self, found.x, found.fun, np.asarray(found.jac))


@dataclass(frozen=True)
class _Solution:
    problem: _Problem
    x: Array
    residual: Array
    jacobian: Array

    def bic(self, samples: float) -> float:
        parameters = self.x.size + self.problem.solve(self.x)[0].size
        # The floor keeps rounding errors from choosing among models of a noiseless signal.
        return samples * math.log(np.mean(self.residual**2) + 1e-8) + parameters * math.log(samples)

    def neighbours(self) -> list[Model]:
        shifts = SIGMAS * deviations(self.jacobian, self.residual)
        shifts /= np.maximum(1, np.abs(shifts[:, 1:]).max(axis=1, initial=0))[:, None]
        low, high = self.problem.bounds(self.x.size)
        return [self.problem.model(np.clip(self.x + shift, low, high)) for shift in (*shifts, *-shifts)]


def fit_linear(time: Array, u: Array, y: Array) -> Fit:
    """Fit each structure to evenly sampled input `u` and output `y`, and return the best by BIC.

    BIC is the Bayesian information criterion, which penalizes extra parameters.
    """
    dt, scale = float(time[1] - time[0]), float(np.std(y))
    best: list[_Solution] = []
    for start in _Start:
        problem = _Problem(_FIRST, start, dt, u - u[0], (y - y[0]) / scale)
        solutions = [problem.search([_coarse(problem)])]
        delay, lag = max(solutions[0].x[0], 1.0) * dt, math.exp(solutions[0].x[1])
        for structure in _STRUCTURES:
            found = replace(problem, structure=structure).search(structure.starts(delay, lag))
            if not (structure.zero and _reverses_unseen(found.problem.model(found.x), dt * u.size)):
                solutions.append(found)
        # Freedom in the start also soaks up a process's nonlinearity, and so bends the model.
        if best and min(np.std(one.residual) for one in solutions) > 0.7 * np.std(best[0].residual):
            continue
        best, simple = solutions, solutions[0]
        samples = independent_samples(min(best, key=lambda one: np.std(one.residual)).residual)
        best.sort(key=lambda solution: solution.bic(samples))
        if _unexplained(best[0].residual) < 0.005:
            break
    chosen = best[0]
    close = [one for one in best[1:] if one.bic(samples) < chosen.bic(samples) + _PLAUSIBLE_BIC]
    neighbours = [one for one in chosen.neighbours() if not _reverses_unseen(one, dt * u.size)]
    models = [chosen.problem.model(chosen.x), *neighbours, *(c.problem.model(c.x) for c in close)]
    first_order, model, *alternatives = (
        replace(one, numerator=tuple(scale * term for term in one.numerator))
        for one in (simple.problem.model(simple.x), *models)
    )
    residual = chosen.residual
    # What a moving start explains by itself says nothing of the process.
    undriven = float(np.std(chosen.problem.solve(chosen.x, driven=False)[1])) + 1e-12
    return Fit(
        model,
        tuple(alternatives),
        fit_pct=100 * (1 - float(np.std(residual)) / undriven),
        unexplained_pct=100 * _unexplained(residual),
        noise=scale * noise_of(residual),
        time=time,
        measured=y,
        modelled=y - scale * residual,
        details={},
        first_order=first_order,
    )


def _reverses_unseen(model: Model, log_sec: float) -> bool:
    """Whether a model has an inverse response that is too slow for the log to have shown it reverse.

    Such a zero only fits drift, yet it decides the sign of the model's gain, and so of the controller's.
    """
    return len(model.numerator) == 2 and -model.numerator[0] * model.numerator[1] > (
        log_sec / 4 * model.numerator[1] ** 2
    )


def _unexplained(residual: Array) -> float:
    """White noise does not correlate with itself a sample later; what a model misses does."""
    shared = residual[1:] @ residual[:-1] - 2 * (residual @ residual) / math.sqrt(residual.size)
    return math.sqrt(max(float(shared) / residual.size, 0.0))


def _coarse(problem: _Problem) -> tuple[float, float]:
    count, dt = problem.u.size, problem.dt
    grid = itertools.product(np.geomspace(0.5, count / 3, 14), np.geomspace(dt, dt * count * 3, 9))
    delay, lag = min(grid, key=lambda point: np.std(problem.residual(np.r_[point[0], math.log(point[1])])))
    return delay * dt, lag
