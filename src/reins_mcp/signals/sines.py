"""The response to a sine, and the error in following any setpoint."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from reins_mcp.bags.log import Array
from reins_mcp.signals.response import Response, Warnings

_FIT_SAMPLES = 20_000
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Sine:
    """A fitted sine. `frequency` is in Hz, and `phasor` has its amplitude and phase."""

    frequency: float
    phasor: complex
    offset: float
    misfit: float
    """The residual's RMS as a fraction of the signal's."""


def fit_at(time: Array, values: Array, frequency: float) -> Sine:
    """Fit a sine of a known frequency (Hz) and an offset, by least squares."""
    angle = math.tau * frequency * time
    basis = np.column_stack([np.sin(angle), np.cos(angle), np.ones_like(angle)])
    weights = np.linalg.lstsq(basis.T @ basis, basis.T @ values)[0]
    misfit = np.std(values - basis @ weights) / np.std(values) if np.ptp(values) else 1.0
    return Sine(frequency, complex(*weights[:2]), weights[2], float(misfit))


def fit_sine(time: Array, values: Array) -> Sine:
    """The best sine near the spectrum's peak, by golden-section search."""
    span = float(np.ptp(time))
    count = min(4 * time.size, 2**18)
    even = np.interp(np.linspace(time[0], time[-1], count), time, values)
    peak = (np.abs(np.fft.rfft(even - even.mean(), 4 * count))[1:].argmax() + 1) / (4 * span)
    if time.size > _FIT_SAMPLES:
        # At random, because every nth sample could fall on one phase.
        chosen = np.random.default_rng(0).integers(time.size, size=_FIT_SAMPLES // 4)
        time, values = time[chosen], values[chosen]
    low, high = max(peak - 0.5 / span, 0.1 / span), peak + 0.5 / span
    for _ in range(25):
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        falls_left = fit_at(time, values, left).misfit < fit_at(time, values, right).misfit
        low, high = (low, right) if falls_left else (left, high)
    return fit_at(time, values, float(low + high) / 2)


def commanded_sine(response: Response) -> tuple[Sine, float, float] | None:
    """The sine that best fits the setpoint while it moves, and when it starts and ends."""
    moving = np.flatnonzero(np.diff(response.command)) + 1
    # The last change may be the return to rest.
    time, values = response.command_time[moving[:-1]], response.command[moving[:-1]]
    if np.unique(values[:_FIT_SAMPLES]).size < 4 or time.size < 8 or not np.ptp(time):
        return None
    return fit_sine(time, values), time[0], time[-1]


def measure_sine(response: Response, frequency: float, start: float, end: float, warnings: Warnings) -> Any:
    """Return gain and phase over whole cycles, without the first third as a transient. None under
    one cycle.
    """
    cycles = math.floor((end - start) * frequency + 0.05)
    window = response.between(end - max(1, cycles - math.ceil(cycles / 3)) / frequency, end)
    time = response.time[window]
    if cycles < 1 or time.size < 4 * max(2, cycles * 2 // 3):
        warnings["too_few_cycles"] = "Gain and phase need a whole cycle, with four samples to a cycle."
        return None
    if cycles < 3:
        warnings["too_few_cycles"] = (
            "With fewer than three cycles, the initial transient distorts the gain and phase."
        )
    wanted = fit_at(time, response.setpoint[window], frequency)
    got = fit_at(time, response.feedback[window], frequency)
    ratio = got.phasor / wanted.phasor
    # A loop lags by more than half a turn sooner than it leads by a quarter.
    phase = (math.degrees(np.angle(ratio)) - 90) % -360 + 90
    if got.misfit > 0.3:
        warnings["distorted"] = (
            f"{got.misfit:.0%} of the feedback is not this sine: suspect friction, saturation or noise."
        )
    lost = got.misfit > 0.95
    return {
        "frequency_hz": frequency,
        "setpoint_amplitude": abs(wanted.phasor),
        "feedback_amplitude": abs(got.phasor),
        "gain": abs(ratio),
        "gain_db": None if lost else 20 * math.log10(abs(ratio)),
        "phase_deg": None if lost else phase,
        "delay_sec": None if lost else -phase / 360 / frequency,
        "offset": got.offset - wanted.offset,
        "distortion_pct": 100 * got.misfit,
        "cycles": cycles,
    }


def measure_tracking(response: Response) -> dict[str, Any]:
    """Return the RMS, mean and largest error, and the integrated absolute error (`iae`)."""
    window = response.between(response.command_time[0], math.inf)
    time, error = response.time[window], response.error[window]
    size = np.abs(error)
    return {
        "rms_error": math.sqrt(np.mean(error**2)),
        "mean_error": error.mean(),
        "mean_abs_error": size.mean(),
        "max_abs_error": size.max(),
        "max_error_time_sec": time[size.argmax()],
        "iae": np.trapezoid(size, time),
    }
