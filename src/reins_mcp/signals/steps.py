"""Find the steps of a setpoint, and measure the response to each."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from reins_mcp.bags.log import Array
from reins_mcp.signals.response import MIN_SAMPLES, Response, Warnings

_LEAST_OF_RANGE = 0.05
_TAIL = 0.1
_JUDGED_TAIL = 0.3


@dataclass(frozen=True)
class Step:
    """One step of the setpoint to `target`, which is held from `time` until `end` (s)."""

    time: float
    end: float
    previous: float
    """When the setpoint before it was set."""
    target: float
    size: float
    """The change of the setpoint; 0 if the log begins with this one."""


def find_steps(response: Response, least: float | None = None) -> list[Step]:
    """The changes of the setpoint by `least` or more, from one held value to another."""
    begin = (response.earlier or response).time[0]
    time, command = np.maximum(response.command_time, begin), response.command
    end = np.nextafter(response.time[-1], math.inf)
    span = float(np.ptp(command))
    changes = np.flatnonzero(np.abs(np.diff(command)) > 0.002 * span) + 1
    firsts, lasts = np.r_[0, changes], np.r_[changes, command.size] - 1
    starts, ends = time[firsts], np.r_[time[changes], end]
    held = np.searchsorted(response.time, ends) - np.searchsorted(response.time, starts) >= MIN_SAMPLES
    held &= np.abs(command[lasts] - command[firsts]) <= 0.01 * span
    held[0] |= held.size > 1 and held[1]
    starts, ends, levels = starts[held], ends[held], command[lasts[held]]
    sizes = np.diff(levels)
    sudden = starts[1:] - ends[:-1] <= 0.1 * (ends[1:] - starts[1:])
    found = np.flatnonzero(sudden & (np.abs(sizes) >= (least or _LEAST_OF_RANGE * span)) & (sizes != 0))
    steps = [Step(ends[k], ends[k + 1], starts[k], levels[k + 1], sizes[k]) for k in found]
    if held[0] and (window := response.feedback[response.between(starts[0], ends[0])]).size >= MIN_SAMPLES:
        opening = Step(starts[0], ends[0], begin, levels[0], 0.0)
        distance = opening.target - _initial(response, opening)
        answered = abs(distance) > 0.2 * span and np.max((window - window[0]) / distance) > 0.3
        if not span or answered:
            steps.insert(0, opening)
    return steps


def _initial(response: Response, step: Step) -> float:
    lead = min(_TAIL * (step.end - step.time), 0.25 * (step.time - step.previous))
    time, feedback = response.time, response.feedback
    if response.earlier and step.time <= time[0]:
        time, feedback = response.earlier.time, response.earlier.values
    start, stop = np.searchsorted(time, (step.time - lead, step.time))
    if stop == start:
        return float(feedback[max(stop - 1, 0)])
    values = feedback[start:stop]
    still = np.ptp(values) <= 8 * response.noise + 2 * response.resolution + 0.05 * abs(step.size)
    return float(values.mean() if still else values[-1])


def measure_step(
    response: Response, step: Step, band: float, threshold: float | None, warnings: Warnings
) -> dict[str, Any]:
    """Measure the response to one step: its rise time, overshoot, settling time and steady-state error.

    `band` is the settling band as a fraction of the step. `threshold` is the allowed error, in the feedback's
    unit.
    """
    window = response.between(step.time, step.end)
    time, values = response.time[window] - step.time, response.feedback[window]
    initial = _initial(response, step)
    distance = step.target - initial
    info: dict[str, Any] = {
        "step_time_sec": step.time,
        "hold_sec": step.end - step.time,
        "initial_value": initial,
        "setpoint": step.target,
        "step_size": distance,
        **dict.fromkeys(("rise_time_sec", "overshoot_pct", "peak_time_sec", "settling_time_sec")),
        **dict.fromkeys(("final_value", "steady_state_error")),
        "initial_position_at_final_value": _began_there(response, step, distance, values, threshold),
    }
    error = np.abs(step.target - values)
    if threshold is not None:
        info["max_steady_error"] = error[time >= (1 - _JUDGED_TAIL) * time[-1]].max()
        info["threshold_settling_time_sec"] = _settling(time, error, threshold)
    if info["initial_position_at_final_value"]:
        warnings["initial_position_at_final_value"] = (
            f"The feedback was already at the setpoint of {step.target:.4g} at {step.time:.3f} s, "
            "so there is no response to measure."
        )
        return info
    if not step.size:
        warnings["no_edge"] = "The setpoint is already set in its first sample, which is taken as the step."
    info["iae"] = np.trapezoid(error, time)
    progress = _smoothed((values - initial) / distance, response.noise / abs(distance))
    blur = max(response.resolution / abs(distance), 3 * _tail_noise(progress, response.noise))
    if blur > band:
        warnings["band_below_noise"] = (
            f"Noise or resolution ({blur:.0%} of the step) is wider than the {band:.0%} band, "
            "so there is no settling time. Use a larger step."
        )
    figures = _figures(time, progress, band, blur)
    final = _final(time, progress, band, warnings)
    if final is None or final < 0.1:
        info |= figures | {"relative_to": "setpoint"}
    else:
        info |= _figures(time, progress / final, band, blur / final)
        info |= {"relative_to": "final_value", "against_setpoint": figures}
    if final is not None:
        info |= {"final_value": initial + final * distance, "steady_state_error": (1 - final) * distance}
    if info["rise_time_sec"] is None:
        warnings["never_rose"] = "The feedback did not cover 90% of a step, so there is no rise time."
    elif info["rise_time_sec"] < 3 * time[-1] / time.size:
        warnings["undersampled"] = "The rise takes under three samples: its time and the peak are rough."
    return info


def _began_there(
    response: Response, step: Step, distance: float, values: Array, threshold: float | None
) -> bool:
    near = max(0.1 * abs(step.size), 4 * response.noise, response.resolution, threshold or 0.0)
    if not step.size:
        near = max(near, 2 * float(np.std(values[values.size // 2 :])) * (np.ptp(values) > 3 * abs(distance)))
    return bool(abs(distance) <= near)


def _smoothed(progress: Array, noise: float) -> Array:
    """Averaged over a fifth of the rise, where noise would otherwise pass for overshoot."""
    if noise < 0.002:
        return progress
    rise = np.count_nonzero(np.maximum.accumulate(progress) < 0.8 * np.median(progress[progress.size // 2 :]))
    half = (rise - np.count_nonzero(np.maximum.accumulate(progress) < 0.1)) // 8
    if half < 1:
        return progress
    sums = np.cumsum(np.r_[0, np.pad(progress, half, "reflect")])
    return np.asarray((sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1))


def _tail_noise(progress: Array, noise: float) -> float:
    return float(np.std(np.diff(progress[progress.size // 2 :])) / math.sqrt(2)) if noise else 0.0


def _final(time: Array, progress: Array, band: float, warnings: Warnings) -> float | None:
    """Where the response ends, as a fraction of the step, or None if it has not come to rest there."""
    last = time >= (1 - _TAIL) * time[-1]
    earlier = ~last & (time >= (1 - 2 * _TAIL) * time[-1])
    final = float(progress[last].mean())
    near = np.flatnonzero(np.abs(progress - 1) < 0.3)
    if abs(final - 1) > 0.5 and near.size > 0.2 * time.size:
        warnings["left_setpoint"] = (
            f"The feedback held near the setpoint, then left it {time[near[-1]]:.3g} s after the step. "
            "Give end_sec to measure only what came before."
        )
        return None
    drift = abs(final - progress[earlier].mean()) if earlier.any() else 0.0
    swing = np.std(progress[last | earlier]) - 1.5 * np.std(np.diff(progress[last | earlier]))
    if drift > band / 2 or swing > band:
        warnings["not_settled"] = "The feedback is still moving when a step ends, so it has no final value."
        return None
    return final


def _figures(time: Array, progress: Array, band: float, blur: float) -> dict[str, float | None]:
    start, end = _crossing(time, progress, 0.1), _crossing(time, progress, 0.9)
    peak = int(progress.argmax())
    return {
        "rise_time_sec": None if start is None or end is None else end - start,
        "overshoot_pct": max(0.0, round(100 * (progress[peak] - 1), 6)),
        "peak_time_sec": time[peak] if progress[peak] > 1.001 else None,
        "settling_time_sec": None if blur > band else _settling(time, np.abs(progress - 1), band),
    }


def _crossing(time: Array, progress: Array, level: float) -> float | None:
    index = int(np.argmax(progress >= level))
    if progress[index] < level:
        return None
    around = slice(max(index - 1, 0), index + 1)
    return float(np.interp(level, progress[around], time[around]))


def _settling(time: Array, error: Array, limit: float) -> float | None:
    """When the error last comes within the limit, if it then stays there for a twentieth of the hold."""
    outside = np.flatnonzero(error > limit)
    if not outside.size:
        return 0.0
    last = int(outside[-1])
    if time[last] > 0.95 * time[-1]:
        return None
    return float(np.interp(limit, error[[last + 1, last]], time[[last + 1, last]]))
