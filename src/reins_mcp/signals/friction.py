"""Fit a motor with dry friction: effort in, velocity out.

A linear model takes friction for a smaller gain, and so proposes gains that are too high. Here the body
sticks and slips. It is simulated with a gentle pull toward the measured velocity, because an integrator
would otherwise carry each error in the sampled effort to the end of the log.
"""

import math

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from reins_mcp.bags.log import Array
from reins_mcp.signals.fitting import SIGMAS
from reins_mcp.signals.model import Fit, Model
from reins_mcp.signals.response import noise_of
from reins_mcp.signals.sampling import deviations

_PULL = 0.1


def _predict(x: Array, effort: Array, velocity: Array) -> Array:
    """Signals are scaled to unit variance, and time is in samples."""
    acceleration, delay, friction, load, drag = math.exp(x[0]), *x[1:]
    index = np.arange(effort.size, dtype=float)
    pushes = acceleration * (np.interp(index - delay, index, effort) - load)
    grip, keep = acceleration * friction, math.exp(-drag)
    speed, predicted = velocity[0], []
    for push, measured in zip(pushes.tolist(), velocity.tolist(), strict=True):
        predicted.append(speed)
        free = keep * (speed + _PULL * (measured - speed)) + push
        speed = free - grip if free > grip else free + grip if free < -grip else 0.0
    return np.array(predicted)


def fit_motor(time: Array, effort: Array, velocity: Array) -> Fit:
    """Fit inertia, drag, delay, Coulomb friction and a constant load to evenly spaced samples.

    The model is the linear part. `details` has `friction` and `load`, in the unit of the effort.
    """
    dt, middle = float(time[1] - time[0]), float(np.mean(effort))
    effort_scale, velocity_scale = float(np.std(effort)), float(np.std(velocity))
    u, v = (effort - middle) / effort_scale, velocity / velocity_scale
    lags = range(min(40, u.size // 10))
    # Jumps in effort against jumps in acceleration: the slow parts correlate at any lag in a loop that rings.
    jumps, jerks = np.diff(u)[:-1], np.diff(v, 2)
    slopes = [float(jerks[lag:] @ jumps[: jumps.size - lag] / (jumps @ jumps + 1e-12)) for lag in lags]
    lag = int(np.argmax(np.abs(slopes)))
    sign = math.copysign(1, slopes[lag])
    low, high = np.array([-12, -0.5, 0, -3, 0]), np.array([3, lags.stop, 5, 3, 1])

    def residual(x: Array) -> Array:
        return v - _predict(x, sign * u, v)

    found = min(
        (
            least_squares(
                residual,
                np.clip([math.log(abs(slopes[lag]) * more + 1e-9), lag + 0.3, friction, 0, 0.01], low, high),
                bounds=(low, high),
                x_scale=[1, 1, 1, 1, 0.1],
                diff_step=[1e-3] * 5,
                ftol=1e-4,
                max_nfev=40,
            )
            for more, friction in ((1, 0.05), (2, 0.7))
        ),
        key=lambda result: result.cost,
    )

    def model(x: Array) -> Model:
        gain = sign * math.exp(x[0]) * velocity_scale / effort_scale / dt
        return Model("motor_with_friction", (gain,), (1.0, x[4] / dt if x[4] > 1e-4 else 0.0), x[1] * dt)

    shifts = SIGMAS * deviations(np.asarray(found.jac), found.fun)[:2]
    # The pull alone predicts much of a slow signal, so the fit is counted from there.
    unaided = float(np.std(lfilter([1, -1], [1, _PULL - 1], v - v[0])))
    missed = 100 * float(np.std(found.fun)) / unaided
    # An encoder at rest shows no noise.
    moving = np.abs(v) > 0.05 * np.abs(v).max()
    return Fit(
        model(found.x),
        tuple(model(np.clip(found.x + shift, low, high)) for shift in shifts),
        fit_pct=100 - missed,
        unexplained_pct=missed,
        noise=velocity_scale * noise_of(found.fun[moving] if np.count_nonzero(moving) > 2 else found.fun),
        time=time,
        measured=velocity,
        modelled=velocity - velocity_scale * found.fun,
        details={
            "friction": found.x[2] * effort_scale,
            "load": middle + sign * found.x[3] * effort_scale,
        },
    )
