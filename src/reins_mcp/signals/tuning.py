"""What the worker runs for `tune_pid`: judge a test, and find gains from it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reins_mcp.bags.capture import Capture
from reins_mcp.bags.log import Series, on_best_clock
from reins_mcp.bags.sources import CaptureLog
from reins_mcp.errors import NoSolutionError
from reins_mcp.signals import design, proposal
from reins_mcp.signals.analysis import analyze
from reins_mcp.signals.derivative_kick import with_kicks, without_kicks
from reins_mcp.signals.design import DesignConstraints, Pid
from reins_mcp.signals.diagnosis import oscillation
from reins_mcp.signals.friction import fit_motor
from reins_mcp.signals.model import Fit
from reins_mcp.signals.plots import response_plot
from reins_mcp.signals.reports import finished, plain
from reins_mcp.signals.response import Response, make_response
from reins_mcp.signals.trial import Signals, TuningConstraints


def warm_up() -> None:
    """Do nothing. Calling it makes the worker import this module while the robot runs its first test."""


def _response(capture: Capture, signals: Signals) -> Response:
    (setpoint, feedback), _ = on_best_clock(CaptureLog(capture).read([signals.setpoint, signals.feedback]))
    return make_response(setpoint, feedback, angle=signals.angle)


def judge(capture: Capture, signals: Signals, amplitude: float, threshold: float) -> dict[str, Any]:
    """Measure a step test. `score` is its mean absolute error as a fraction of the amplitude.

    Raises `NoSolutionError` if the setpoint did not follow the commands.
    """
    response = _response(capture, signals)
    result = analyze(response, "step", threshold=threshold, least_step=amplitude / 2)
    if not np.ptp(response.command) > amplitude:
        raise NoSolutionError(
            f"{signals.setpoint} did not follow the commands that were sent.",
            "Check the loop's fields, that its controller runs, and that nothing else commands it.",
        )
    result["score"] = result.pop("tracking_info")["mean_abs_error"] / amplitude
    result["oscillation"] = oscillation(response, result["steps"], threshold / 2)["severity"]
    for key in ("signal_type", "steps", "threshold"):
        del result[key]
    return finished(result, CaptureLog(capture), response.warnings)


def retune(capture: Capture, signals: Signals, tuning_constraints: TuningConstraints) -> dict[str, Any]:
    """Fit a model to a captured test and design new gains, or raise `NoSolutionError`.

    The result has `gains` for each loop, innermost first, the integral's `clamp`, and the `model` and `fit`.
    """
    log = CaptureLog(capture)
    names = [signals.output, signals.velocity or signals.feedback, signals.setpoint]
    (effort, sensed, setpoint), _ = on_best_clock(log.read(names))
    if has_kicks := tuning_constraints.d and not signals.velocity:
        effort = without_kicks(effort, setpoint)
    if tuning_constraints.effort_limit:
        effort = replace(
            effort,
            values=np.clip(effort.values, -tuning_constraints.effort_limit, tuning_constraints.effort_limit),
        )
    data = proposal.record(effort, sensed, 0.0, math.inf, {})

    def fit_to(given: Series) -> Fit:
        own = proposal.record(given, sensed, 0.0, math.inf, {})
        if signals.velocity:
            return fit_motor(own.time, own.input, own.output)
        return proposal.fit_position(own) if tuning_constraints.is_motor else proposal.identify(own)

    def as_a_motor(given: Series) -> float:
        return proposal.fit_position(proposal.record(given, sensed, 0.0, math.inf, {})).fit_pct

    fit = fit_to(with_kicks(effort, setpoint, tuning_constraints.d, as_a_motor) if has_kicks else effort)
    described = plain(proposal.describe(fit))
    # Half a period is the hold. The rest is a margin, for a state that skips most of the loop's cycles.
    # Such a state hides when each jump in effort came, so the fitted delay can be a quarter period too long.
    constraints = DesignConstraints(
        hold_sec=(0.35 if tuning_constraints.firmer else 0.6) * data.period,
        max_sensitivity=tuning_constraints.max_sensitivity,
        max_noise_gain=proposal.noise_bound(data, fit),
        derivative=not signals.velocity and (bool(tuning_constraints.d) or _is_a_position(fit)),
        filter_sec=(tuning_constraints.cycle_sec or data.period) / 2,
        max_gains=tuning_constraints.ceilings[0],
    )
    try:
        loops = (
            _cascade(fit, constraints, tuning_constraints)
            if signals.velocity
            else [proposal.propose(fit, constraints)]
        )
    except NoSolutionError as error:
        error.data |= described
        error.remediation = "Give a larger amplitude, or first raise p until the feedback follows the steps."
        raise
    gains = [{key: float(f"{getattr(pid, key):.4g}") for key in "pid"} for pid in loops]
    # The integral must be able to hold whatever the loop needs at rest, with room to spare.
    needed = abs(fit.details["load"]) + fit.details["friction"] if fit.details else np.abs(data.input).max()
    clamp = min(
        max(2 * needed, (tuning_constraints.effort_limit or 0) / 3),
        tuning_constraints.effort_limit or math.inf,
    )
    return {**described, "gains": gains, "clamp": float(f"{clamp:.2g}")}


def _is_a_position(fit: Fit) -> bool:
    """Around an inertia, a loop without a derivative has no damping."""
    return fit.model.kind in ("motor_position", "integrator_with_lag")


def _cascade(fit: Fit, constraints: DesignConstraints, tuning_constraints: TuningConstraints) -> list[Pid]:
    proposal.require_good(fit)
    highest = tuning_constraints.ceilings[1][0]
    if tuning_constraints.effort_limit:
        # Any higher, and it would ask for a speed from which the motor cannot brake within the step.
        acceleration = abs(fit.model.numerator[0]) * tuning_constraints.effort_limit
        highest = min(highest, math.sqrt(acceleration / tuning_constraints.largest_step))
    return list(design.design_cascade([fit.model, *fit.alternatives], constraints, highest))


def compare(captures: Mapping[str, Capture], signals: Signals, threshold: float) -> bytes:
    """Return a PNG of the captured tests side by side, each under its key as the title."""
    return response_plot({title: _response(one, signals) for title, one in captures.items()}, threshold)
