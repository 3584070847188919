"""What is wrong with a gimbal's tuning, and what to try first."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reins_mcp.bags.log import Array, Series
from reins_mcp.signals.gimbal_names import Axis
from reins_mcp.signals.response import Response, hold

Steps = Sequence[dict[str, Any]]

_SEVERITY = ((8, "severe"), (4, "moderate"), (3, "mild"), (0, "none"))
_OVERSHOOT_PCT = 10.0
_SATURATED_PCT = 10.0


def crossings(time: Array, error: Array, deadband: float) -> Array:
    """Return the times at which the error has passed from beyond one side of the deadband to beyond the
    other.
    """
    outside = np.flatnonzero(np.abs(error) > deadband)
    return np.asarray(time[outside[1:][np.diff(np.sign(error[outside])) != 0]])


def oscillation(response: Response, steps: Steps, floor: float) -> dict[str, Any]:
    """Rate ringing by the error's zero crossings after the worst step. Return count, frequency and severity.

    `floor` is the smallest swing that counts. With no steps, the whole response is used.
    """
    windows = [response.between(s["step_time_sec"], s["step_time_sec"] + s["hold_sec"]) for s in steps]
    error = response.error
    worst = np.empty(0)
    for window in windows or [slice(None)]:
        deadband = max(0.05 * np.abs(error[window]).max(initial=0), 4 * response.noise, floor)
        times = crossings(response.time[window], error[window], deadband)
        worst = times if times.size > worst.size else worst
    frequency = 0.5 / np.median(np.diff(worst)) if worst.size > 2 else None
    # Following a sine crosses zero twice a cycle however well the loop is tuned.
    count = worst.size if steps else max(0, worst.size - _turns(response) - 1)
    severity = next(name for least, name in _SEVERITY if count >= least)
    return {"zero_crossings": worst.size, "frequency_hz": frequency, "severity": severity}


def _turns(response: Response) -> int:
    swing = response.setpoint - response.setpoint.mean()
    return crossings(response.time, swing, 0.2 * np.abs(swing).max()).size


def windup(response: Response, steps: Steps, output: Series) -> dict[str, Any]:
    """Detect integrator windup from the position loop's output at the moment when the error crosses zero.

    The proportional term is zero then, so that output is taken to be the integral term. It is reported in
    percent of the step's peak output.
    """
    command, error = hold(output.time, output.values, response.time), response.error
    worst = None
    for step in steps:
        window = response.between(step["step_time_sec"], step["step_time_sec"] + step["hold_sec"])
        sign = np.sign(step["step_size"])
        before = max(window.start - 1, 0)
        # The integral before the step is the output less its proportional part, whose gain the step shows.
        jump = error[window.start] - error[before]
        held = (
            command[before] - error[before] * (command[window.start] - command[before]) / jump
            if jump
            else 0.0
        )
        left, pushing = sign * error[window], sign * (command[window] - held)
        past = int(np.argmax(left < 0))
        if past and pushing.max() > 0 and left.min() < -_OVERSHOOT_PCT / 200 * abs(step["step_size"]):
            share = np.interp(0, left[[past, past - 1]], pushing[[past, past - 1]]) / pushing.max()
            worst = max(worst or 0.0, 100 * float(share))
    return {"detected": worst is not None and worst > 10, "output_at_crossing_pct": worst}


def saturation(effort: Series, limit: float | None) -> dict[str, Any]:
    """Return the effort limit, the peak effort, and the percentage of samples at the limit.

    Without `limit`, an effort that is clipped at the same size on both sides gives it.
    """
    size = np.abs(effort.values[np.isfinite(effort.values)])
    peak = float(size.max(initial=0))
    flat = size >= peak * (1 - 1e-9)
    # A stuck joint under a proportional gain also gives a flat top, but on one side only.
    if (
        limit is None
        and np.ptp(effort.values) >= 2 * peak * (1 - 1e-9)
        and np.count_nonzero(flat) >= 5
        and peak
    ):
        limit = peak
    share = None if limit is None else 100 * float(np.mean(size >= 0.98 * limit))
    return {"effort_limit": limit, "peak_effort": peak, "saturation_pct": share}


def recommend(axis: Axis, name: str, report: dict[str, Any], gains: dict[str, float]) -> list[str]:
    """Return tuning advice as sentences. Problems that invalidate the test or hide others come first."""
    advice = [
        *_about_the_test(name, report),
        *_about_swings(axis, report),
        *_about_errors(axis, report, gains),
    ]
    if report["passed"] and not advice:
        return ["The loop passes, and nothing needs changing."]
    return [*advice, f"tune_pid with axis {name} finds gains and proves them on the robot."]


def _about_the_test(name: str, report: dict[str, Any]) -> Iterator[str]:
    if (report.get("step_info") or {}).get("initial_position_at_final_value"):
        yield (
            f"Reset first: send traj_{name}=0 with mode 3, let it settle, then repeat the step. "
            "The gimbal was already at the target, so it is not stuck and the gains were not tested."
        )
    if (share := report["saturation"]["saturation_pct"] or 0) > _SATURATED_PCT:
        yield (
            f"The effort is at its limit {share:.0f}% of the time, where gains have no effect. "
            "Use a smaller step, or lower p."
        )


def _about_swings(axis: Axis, report: dict[str, Any]) -> Iterator[str]:
    swings, inner = report["oscillation"], report.get("velocity_oscillation") or {}
    rings = swings["severity"] != "none"
    overshoot = max((step["overshoot_pct"] or 0 for step in report.get("steps", ())), default=0)
    damp = f"raise p of {axis.effort_gains}" if axis.cascade else "raise its d"
    # A position loop that outruns its velocity loop swings at a few hertz; the inner loop alone is faster.
    if inner.get("severity") in ("moderate", "severe") and (not rings or inner["frequency_hz"] > 10):
        yield (
            f"The velocity loop oscillates at {inner['frequency_hz']:.3g} Hz. "
            f"Halve p and d of {axis.effort_gains} before touching the position loop."
        )
    elif report["windup"]["detected"]:
        yield f"The integral winds up and overshoots. Lower i or i_clamp_max of {axis.position_gains}."
    elif rings or overshoot > _OVERSHOOT_PCT:
        what = f"rings at {swings['frequency_hz']:.3g} Hz" if rings else f"overshoots by {overshoot:.0f}%"
        yield f"The position {what}. Lower p of {axis.position_gains}, or {damp}."


def _about_errors(axis: Axis, report: dict[str, Any], gains: dict[str, float]) -> Iterator[str]:
    steps = [step for step in report.get("steps", ()) if not step["initial_position_at_final_value"]]
    offset = max((abs(step["steady_state_error"] or 0) for step in steps), default=0)
    if gains.get("i") and gains.get("i_clamp") == 0:
        yield (
            f"i of {axis.effort_gains} is {gains['i']:g} but its clamp is 0, which cancels it. "
            "Set i_clamp_max and i_clamp_min to about a third of the effort limit."
        )
    elif offset > report["threshold"]:
        yield (
            f"It rests {offset:.3g} rad from the setpoint, held by friction or a load. "
            f"Raise i of {axis.effort_gains}, and its clamp."
        )
    slow = any(step["steady_state_error"] is None and (step["overshoot_pct"] or 0) < 1 for step in steps)
    if slow or (not report["passed"] and report["signal_type"] != "step"):
        yield f"It lags the setpoint. Raise p of {axis.position_gains}, or give each step longer."
