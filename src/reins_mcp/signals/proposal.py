"""Identifies a model from a process's logged input and output, and proposes gains or says why it cannot."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reins_mcp.bags.log import Array, Series
from reins_mcp.errors import NoSolutionError
from reins_mcp.signals import design
from reins_mcp.signals.design import DesignConstraints, Pid
from reins_mcp.signals.fitting import fit_linear
from reins_mcp.signals.friction import fit_motor
from reins_mcp.signals.model import Fit, Model
from reins_mcp.signals.response import Response, Warnings, finite, hold, noise_of, turn_of, without_spikes
from reins_mcp.signals.sampling import evenly
from reins_mcp.signals.steps import Step, measure_step

_MIN_SAMPLES = 30
_MIN_FIT_PCT = 60.0
_MAX_UNEXPLAINED_PCT = 15.0
_NOISE_SHARE = 0.25
_RICHER = "Record the process's own input (not the setpoint) and output, over steps well above the noise."


@dataclass(frozen=True)
class Record:
    """A process's input and output, resampled to the same evenly spaced times."""

    time: Array
    input: Array
    output: Array
    period: float
    """The log's mean sample period (s) before resampling."""
    resolution: float
    """The smallest change that the output makes."""


def record(
    source: Series,
    sink: Series,
    start: float,
    end: float,
    warnings: Warnings,
    may_start_with_step: bool = False,
) -> Record:
    """Clean and resample a process's input (`source`) and output (`sink`) between two times in seconds.

    `may_start_with_step` allows for a log that begins when a constant input is switched on. Raises
    `NoSolutionError` if there are too few samples or a signal never changes.
    """
    input_time, inputs = finite(source, warnings)
    time, outputs = finite(sink, warnings)
    inside = (time >= max(start, input_time[0])) & (time <= end)
    time, outputs = time[inside], outputs[inside]
    if time.size < _MIN_SAMPLES or not np.ptp(time):
        raise NoSolutionError(
            f"A model needs {_MIN_SAMPLES} samples of {sink.name}, not {time.size}.", _RICHER
        )
    if turn := turn_of(outputs):
        outputs = np.unwrap(outputs, period=turn)
    outputs = without_spikes(outputs, 0.0, warnings)
    inputs = hold(input_time, inputs, time)
    if may_start_with_step and start <= input_time[0] and _is_switched_on(inputs, outputs):
        warnings["step_at_start"] = (
            f"{source.name} is {inputs.mean():.4g} throughout, so it is taken to have been 0 before the log, "
            f"with {sink.name} at rest. If it was not, the model is wrong: log from before the step."
        )
        lead = np.arange(-max(time.size // 10, 5), 0) * np.ptp(time) / (time.size - 1)
        time, inputs = np.r_[time[0] + lead, time], np.r_[np.zeros_like(lead), inputs]
        outputs = np.r_[np.full_like(lead, _resting(outputs)), outputs]
    for name, values in ((source.name, inputs), (sink.name, outputs)):
        if not np.ptp(values):
            raise NoSolutionError(
                f"{name} never changes, so the log has no information about the process.", _RICHER
            )
    changes, period = np.abs(np.diff(outputs)), float(np.ptp(time)) / (time.size - 1)
    return Record(*evenly(time, inputs, outputs), period, float(changes[changes > 0].min()))


def _is_switched_on(inputs: Array, outputs: Array) -> bool:
    """Whether the input is one value other than 0, but for noise, while the output goes somewhere."""
    is_constant = np.std(inputs) <= 1.5 * noise_of(inputs) or not np.ptp(inputs)
    moves = abs(outputs[-1] - outputs[0]) > max(0.4 * np.ptp(outputs), 10 * noise_of(outputs))
    return bool(is_constant and np.ptp(inputs) < 0.2 * abs(inputs.mean()) and moves)


def _resting(outputs: Array) -> float:
    """The mean of the first samples, up to the one that leaves the noise."""
    left = int(np.argmax(np.abs(outputs - outputs[0]) > 3 * noise_of(outputs)))
    return float(outputs[: max(left // 2, 1)].mean())


def identify(data: Record) -> Fit:
    """Fit a linear model, or a motor with dry friction if that explains what the linear model misses."""
    linear = fit_linear(data.time, data.input, data.output)
    if linear.unexplained_pct < 3:
        return linear
    motors = [fit_motor(data.time, data.input, data.output), fit_position(data)]
    motor = max(motors, key=lambda fit: fit.fit_pct)
    rubs = motor.details["friction"] > 0.05 * np.std(data.input)
    return motor if motor.fit_pct >= _MIN_FIT_PCT and (rubs or _fault(linear)) else linear


def fit_position(data: Record) -> Fit:
    """Fit a motor with dry friction to effort in and position out, by way of the position's derivative."""
    dt = float(data.time[1] - data.time[0])
    fit = fit_motor(data.time[1:], data.input[1:], np.diff(data.output) / dt)

    def integrated(model: Model) -> Model:
        # A difference of two samples is half a sample late.
        return Model("motor_position", model.numerator, (*model.denominator, 0.0), model.delay - dt / 2)

    return replace(
        fit,
        model=integrated(fit.model),
        alternatives=tuple(map(integrated, fit.alternatives)),
        noise=fit.noise * dt / math.sqrt(2),
    )


def _fault(fit: Fit) -> str | None:
    if fit.fit_pct < _MIN_FIT_PCT:
        return f"The best model explains {fit.fit_pct:.0f}% of the output, and {_MIN_FIT_PCT:.0f}% is needed."
    if not fit.details and fit.unexplained_pct > _MAX_UNEXPLAINED_PCT:
        return (
            f"The best model misses {fit.unexplained_pct:.0f}% of the output beyond its noise, "
            f"and {_MAX_UNEXPLAINED_PCT:.0f}% is allowed."
        )
    return None


def describe(fit: Fit) -> dict[str, Any]:
    """Return the `model` and `fit` entries of a tool's result, with whether the fit is good enough."""
    model = fit.model.describe() | fit.details
    if simple := fit.first_order:
        lag, delay = simple.denominator[0], max(simple.delay, 0.0)
        model["first_order"] = {"gain": simple.gain, "time_constant_sec": lag, "delay_sec": delay}
    return {
        "model": model,
        "fit": {
            "fit_pct": fit.fit_pct,
            "unexplained_pct": fit.unexplained_pct,
            "rms_residual": float(np.std(fit.measured - fit.modelled)),
            "noise": fit.noise,
            "good": _fault(fit) is None,
        },
    }


def require_good(fit: Fit) -> None:
    """Raise `NoSolutionError` if the model explains too little of the output to design gains from."""
    if fault := _fault(fit):
        raise NoSolutionError(f"{fault} No gains are proposed.", _RICHER)


def noise_bound(data: Record, fit: Fit) -> float:
    """The controller gain at which sensor noise alone moves the input by a quarter of its logged range."""
    noise = fit.noise * math.sqrt((data.time[1] - data.time[0]) / data.period)
    # An encoder at rest shows no noise, but every count that it passes is a jump.
    return _NOISE_SHARE * float(np.ptp(data.input)) / max(noise, data.resolution / math.sqrt(12))


def propose(fit: Fit, constraints: DesignConstraints) -> Pid:
    """Design PID gains for a fit. Raise `NoSolutionError` if it is poor or no gains meet the constraints."""
    require_good(fit)
    return design.design_pid(
        fit.model, [r for r in fit.alternatives if r.gain * fit.model.gain > 0], constraints
    )


def predict(model: Model, pid: Pid, hold_sec: float) -> tuple[dict[str, Any], Array, Array]:
    """Return the closed loop's margins and step figures, then the times and values of its unit step
    response.
    """
    omega = design.frequencies(model, hold_sec)
    loop = model.at(omega, hold_sec) * pid.at(omega)
    crossing = int(np.argmax(np.abs(loop) < 1))
    turns = np.flatnonzero((loop.imag[:-1] * loop.imag[1:] < 0) & (loop.real[1:] < 0))
    behind = np.sqrt(np.abs(loop[turns] * loop[turns + 1]))[turns > crossing]
    horizon = 25 * (1 / omega[crossing] + min(pid.p / pid.i, 10 / omega[crossing]))
    fine = design.time_frequencies(horizon, 16384)
    closed = 1 - 1 / (1 + model.at(fine, hold_sec) * pid.at(fine))
    output = design.step_response(closed)
    time = np.arange(output.size) * horizon / 16384
    response = Response(time, output, np.ones_like(time), time[:1], np.ones(1), 0.0, 0.0)
    step = measure_step(response, Step(0.0, math.inf, 0.0, 1.0, 1.0), 0.05, None, {})
    figures = {
        "peak_sensitivity": design.peak_sensitivity(loop),
        "phase_margin_deg": math.degrees(np.angle(-loop[crossing])),
        "gain_margin": 1 / behind.max() if behind.size else None,
        "crossover_hz": omega[crossing] / math.tau,
        "noise_gain": pid.noise_gain,
        "load_iae": design.load_iae(model, pid, hold_sec, horizon),
        **{key: step[key] for key in ("rise_time_sec", "overshoot_pct", "settling_time_sec")},
    }
    shown = time <= 2 * (step["settling_time_sec"] or horizon)
    return figures, time[shown], output[shown]
