"""Resampling, discretization and error estimates for fitting continuous models to sampled signals."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import expm

from reins_mcp.bags.log import Array

_MAX_SAMPLES = 4000


def evenly(time: Array, held: Array, smooth: Array) -> tuple[Array, Array, Array]:
    """Resample two signals to at most 4000 evenly spaced times, averaging if there are more.

    `held` is constant between its samples, and `smooth` is interpolated. Returns the times and both signals.
    """
    block = math.ceil(time.size / _MAX_SAMPLES)
    grid = np.linspace(time[0], time[-1], time.size)[: time.size // block * block]
    area = np.interp(np.r_[grid, 2 * grid[-1] - grid[-2]], *_integral(time, held))
    signals = (grid, np.diff(area) / (grid[1] - grid[0]), np.interp(grid, time, smooth))
    first, second, third = (signal.reshape(-1, block).mean(axis=1) for signal in signals)
    return first, second, third


def _integral(time: Array, held: Array) -> tuple[Array, Array]:
    edges = np.r_[time, time[-1] + np.ptp(time)]
    return edges, np.r_[0, np.cumsum(held * np.diff(edges))]


def held_filter(denominator: Sequence[float], dt: float) -> tuple[Array, Array]:
    """Discretize 1 / denominator(s) with a zero-order hold. Return the filter's coefficients (b, a)."""
    order = len(denominator) - 1
    scaled = np.asarray(denominator) / dt ** np.arange(order, -1, -1)
    system = np.eye(order + 1, k=1)
    system[order - 1] = np.r_[-scaled[:0:-1], 1.0] / scaled[0]
    step = expm(system)
    poles = np.poly(np.exp(np.roots(scaled))).real
    state, pulse = step[:order, order], [0.0]
    for _ in range(order):
        pulse.append(state[0])
        state = step[:order, :order] @ state
    return np.convolve(poles, pulse)[: order + 1], poles.astype(float)


def independent_samples(residual: Array) -> float:
    """Estimate the effective sample size of a residual, treating it as first-order autoregressive noise."""
    power = float(residual @ residual)
    correlation = min(max(float(residual[1:] @ residual[:-1]) / power, 0.0), 0.999) if power else 0.0
    return max(residual.size * (1 - correlation) / (1 + correlation), min(residual.size, 30))


def deviations(jacobian: Array, residual: Array) -> Array:
    """Return a fit's uncertainty as a matrix, from its Jacobian and residual.

    Row k is the expected shift of every parameter when parameter k is off by one standard deviation.
    """
    covariance = np.linalg.pinv(jacobian.T @ jacobian) * (residual @ residual) / independent_samples(residual)
    return np.asarray(covariance / np.sqrt(np.diag(covariance) + 1e-300)[:, None])
