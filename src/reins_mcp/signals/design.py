"""Choose PID gains for a model: the best rejection of a load that robustness and noise allow.

For each pair of integral and derivative times, the largest gain within the bound on peak sensitivity has a
closed form. The pairs are then compared by the integrated absolute error (IAE) after a step in load.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reins_mcp.bags.log import Array
from reins_mcp.errors import NoSolutionError
from reins_mcp.signals.model import Model, Spectrum

FILTER_RATIO = 10
_TIME_POINTS = 2048


@dataclass(frozen=True)
class Pid:
    """u = p·e + i·∫e + d·de/dt, with the derivative through a lag of `filter_sec`."""

    p: float
    i: float = 0.0
    d: float = 0.0
    filter_sec: float = 0.0

    def at(self, omega: Array) -> Spectrum:
        """Return the controller's frequency response at `omega` (rad/s)."""
        s = 1j * omega
        return np.asarray(self.p + self.i / s + self.d * s / (1 + self.filter_sec * s))

    def scaled(self, factor: float) -> "Pid":
        """Return the controller with p, i and d multiplied by `factor`, and the same filter."""
        return Pid(self.p * factor, self.i * factor + 0.0, self.d * factor + 0.0, self.filter_sec)

    @property
    def noise_gain(self) -> float:
        """The gain at high frequency."""
        return abs(self.p + (self.d / self.filter_sec if self.d else 0.0))


@dataclass(frozen=True)
class DesignConstraints:
    """The constraints on a design: robustness, noise gain, the use of a derivative, and the largest p, i and
    d.
    """

    hold_sec: float
    """The delay that sampling adds to the loop."""
    max_sensitivity: float = 1.6
    max_noise_gain: float = math.inf
    derivative: bool = True
    filter_sec: float | None = None
    """The controller's derivative filter. If unknown, the gains suit both none and a tenth of d/p."""
    max_gains: tuple[float, float, float] = (math.inf, math.inf, math.inf)


def frequencies(model: Model, hold_sec: float) -> Array:
    """Return a logarithmic grid (rad/s) from far below the model's phase crossover to well above it."""
    delay = max(model.delay + hold_sec, hold_sec)
    wide = np.geomspace(1e-5 / delay, 30 / delay, 1200)
    phase = np.unwrap(np.angle(model.at(wide, delay - model.delay) / model.gain))
    phase -= math.tau * (phase[0] > math.pi / 4)
    # A mass without drag lags by half a turn at every frequency; what counts is where its delay tells.
    crossover = wide[np.argmax(phase < -math.pi - 0.1 * (model.kind == "motor_position"))]
    return np.geomspace(crossover / 3000, min(30 * crossover, 30 / delay), 700)


def peak_sensitivity(loop: Spectrum) -> float:
    """The peak of |1 / (1 + L)|, or infinity if the closed loop is unstable."""
    distance = 1 + loop
    phase = np.unwrap(np.angle(distance))
    phase -= math.tau * (phase[0] > math.pi / 4)
    return math.inf if abs(phase[-1]) > math.pi or abs(loop[-1]) >= 1 else float(1 / np.abs(distance).min())


def largest_gain(loop: Spectrum, max_sensitivity: float) -> float:
    """Return the largest gain k for which the loop k·L stays within the peak sensitivity `max_sensitivity`.

    `loop` is the frequency response L. A dip in its phase at low frequency is ignored, since that limits the
    gain only from below. The result is infinite if nothing limits the gain.
    """
    phase = np.unwrap(np.angle(loop))
    phase -= math.tau * (phase[0] > math.pi / 4)
    rising = np.flatnonzero((np.diff(phase) > 0) & (phase[1:] > -math.pi) & (phase[1:] < -math.pi / 2))
    lead = np.split(rising, np.flatnonzero(np.diff(rising) > 1) + 1)[0]
    # The dip in phase that an integral makes at low frequency limits the gain from below, not from above.
    upper = loop[lead[-1] :] if lead.size else loop
    size = np.abs(upper) ** 2
    spread = upper.real**2 - size * (1 - max_sensitivity**-2)
    touches = (upper.real < 0) & (spread >= 0)
    return float(np.min((-upper.real[touches] - np.sqrt(spread[touches])) / size[touches], initial=math.inf))


def step_response(response: Spectrum) -> Array:
    """Return the unit step response, from a frequency response that was sampled on `time_frequencies`."""
    pulse = np.fft.irfft(response * np.cos(np.linspace(0, math.pi / 2, response.size)) ** 2)
    return np.asarray(np.cumsum(pulse) - pulse / 2)[: pulse.size * 3 // 4]


def time_frequencies(horizon_sec: float, points: int = _TIME_POINTS) -> Array:
    """Return the FFT frequencies (rad/s) for `points` samples over `horizon_sec`. The first is just
    above 0.
    """
    return np.maximum(np.arange(points // 2 + 1), 1e-6) * math.tau / horizon_sec


def load_iae(model: Model, pid: Pid, hold_sec: float, horizon_sec: float) -> float:
    """Return the closed loop's integrated absolute error after a unit step in load at the process's input."""
    omega = time_frequencies(horizon_sec)
    process = model.at(omega, hold_sec)
    error = step_response(process / (1 + process * pid.at(omega))) * math.copysign(1, pid.i)
    # The signed integral is exactly 1/i, so only what swings to the other side needs summing.
    return 1 / abs(pid.i) - 2 * float(error[error < 0].sum()) * horizon_sec / _TIME_POINTS


def design_pid(model: Model, alternatives: Sequence[Model], constraints: DesignConstraints) -> Pid:
    """Return the gains that best reject a load within `constraints`, or raise `NoSolutionError`.

    `alternatives` are other models that fit the data. The constraints must hold for them too.
    """
    omega = frequencies(model, constraints.hold_sec)
    sign = math.copysign(1, model.gain)
    processes = [
        sign * one.at(omega, constraints.hold_sec - min(one.delay, 0.0)) for one in (model, *alternatives)
    ]
    unit = 1 / (omega[0] * 3000)
    best: tuple[float, Pid, float, float] | None = None
    integrals = np.geomspace(0.2 * unit, 300 * unit, 16)
    ratios = [0.0, *np.geomspace(0.02, 0.6, 6)] if constraints.derivative else [0.0]
    for spread in (1.5, 1.15, 1.05):
        for integral, ratio in itertools.product(integrals, ratios):
            if pid := _strongest(processes, omega, integral, ratio * integral, constraints):
                crossover = omega[np.argmax(np.abs(processes[0] * pid.at(omega)) < 1)]
                horizon = 25 * (1 / crossover + min(integral, 10 / crossover) + unit)
                # A derivative has to earn its noise.
                cost = load_iae(model, pid.scaled(sign), constraints.hold_sec, horizon) * (
                    1.05 if ratio else 1
                )
                if best is None or cost < best[0]:
                    best = (cost, pid, integral, ratio)
        if best is None:
            raise _no_gains(constraints)
        around = np.geomspace(1 / spread, spread, 5)
        integrals, ratios = best[2] * around, list(np.unique(best[3] * around))
    assert best is not None
    return best[1].scaled(sign)


def _strongest(
    processes: Sequence[Spectrum],
    omega: Array,
    integral: float,
    derivative: float,
    constraints: DesignConstraints,
) -> Pid | None:
    unknown = constraints.filter_sec is None
    lag = derivative / FILTER_RATIO if constraints.filter_sec is None else constraints.filter_sec
    shape = Pid(1.0, 1 / integral, derivative, lag if derivative else 0.0)
    forms = [
        shape.at(omega),
        *([Pid(1.0, 1 / integral, derivative).at(omega)] if unknown and derivative else []),
    ]
    loops: list[Any] = [process * form for process in processes for form in forms]
    caps = (
        cap / term for cap, term in zip(constraints.max_gains, (1, shape.i, shape.d), strict=True) if term
    )
    gain = min(constraints.max_noise_gain / shape.noise_gain, *caps)
    for loop in loops:
        if gain == math.inf or peak_sensitivity(gain * loop) > constraints.max_sensitivity:
            gain = min(gain, 0.999 * largest_gain(loop, constraints.max_sensitivity))
            if gain == math.inf or peak_sensitivity(gain * loop) > constraints.max_sensitivity:
                return None
    robust = all(peak_sensitivity(gain * loop) <= constraints.max_sensitivity for loop in loops)
    return shape.scaled(gain) if robust else None


def design_cascade(
    models: Sequence[Model], constraints: DesignConstraints, max_outer: float
) -> tuple[Pid, Pid]:
    """Design a PI velocity loop inside a proportional position loop. Return the inner and the outer gains.

    They are chosen for the least position error after a step in load. Robustness is checked for the inner
    loop alone, and for both together with the loop opened at the actuator. Raises `NoSolutionError` if no
    gains meet the constraints.
    """
    omega = frequencies(models[0], constraints.hold_sec)
    sign = math.copysign(1, models[0].gain)
    processes = [sign * one.at(omega, constraints.hold_sec - min(one.delay, 0.0)) for one in models]
    top = omega[0] * 3000
    found = []
    for outer in np.unique(np.minimum(np.geomspace(top / 60, top / 4, 24), max_outer)):
        whole = [process * (1 + outer / (1j * omega)) for process in processes]
        for integral in np.geomspace(1, 4, 5) / outer:
            if inner := _strongest([*whole, *processes], omega, integral, 0.0, constraints):
                loop = inner.at(omega) * processes[0]
                following = loop * outer / (1j * omega) / (1 + inner.at(omega) * whole[0])
                # The position's IAE after a step in load is 1 / (i · outer), as long as it does not swing.
                found += [(inner.i * outer, inner, outer)] if np.abs(following).max() <= 1.02 else []
    if not found:
        raise _no_gains(constraints)
    _, inner, outer = max(found, key=lambda candidate: candidate[0])
    return inner.scaled(sign), Pid(float(outer))


def _no_gains(constraints: DesignConstraints) -> NoSolutionError:
    return NoSolutionError(
        f"No gains keep the peak sensitivity under {constraints.max_sensitivity:g} on this model.",
        "Record a larger or richer test, or allow a higher max_sensitivity or noise gain.",
    )
