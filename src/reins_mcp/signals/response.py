"""A loop's setpoint and feedback, cleaned and ready to be measured."""

import math
from dataclasses import dataclass, field

import numpy as np

from reins_mcp.bags.log import Array, Series
from reins_mcp.errors import InvalidArgumentError

Warnings = dict[str, str]
"""Sentences by code."""

MIN_SAMPLES = 10
_MAD_TO_SIGMA = 1.4826
_NOISE_SAMPLES = 50_000
_USUAL_LEAD_SAMPLES = 2
_TURNS = (math.tau, 360.0)


@dataclass(frozen=True)
class Response:
    """A loop's feedback and setpoint at the feedback's sample times, with estimates of noise and
    resolution.
    """

    time: Array
    feedback: Array
    setpoint: Array
    """The setpoint in force at each of `time`."""
    command_time: Array
    command: Array
    """The setpoint at its own times."""
    noise: float
    """The standard deviation of the feedback's noise."""
    resolution: float
    """The smallest change that the feedback shows, if it is quantised, and otherwise 0."""
    warnings: Warnings = field(default_factory=dict)
    earlier: Series | None = None
    """The feedback from before the setpoint's first sample. It tells only where the first step began."""

    @property
    def error(self) -> Array:
        """The setpoint minus the feedback, at each of `time`."""
        return self.setpoint - self.feedback

    def between(self, start: float, end: float) -> slice:
        """Return the slice of samples with `start <= time < end`."""
        first, last = np.searchsorted(self.time, (start, end))
        return slice(int(first), int(last))


def make_response(
    setpoint: Series,
    feedback: Series,
    start_sec: float = 0.0,
    end_sec: float | None = None,
    angle: bool = False,
) -> Response:
    """Build a `Response` from two series, which may differ in rate. Spikes are removed and angles unwrapped.

    `angle` says that both are radians that may wrap. Raises `InvalidArgumentError` for too few samples.
    """
    warnings: Warnings = {}
    command_time, command = finite(setpoint, warnings)
    time, values = finite(feedback, warnings)
    inside = (time >= start_sec) & (time <= (math.inf if end_sec is None else end_sec))
    time, values = time[inside], values[inside]
    covered = time[time >= command_time[0]]
    if covered.size < MIN_SAMPLES or not np.ptp(covered):
        raise InvalidArgumentError(
            f"{feedback.name} has fewer than {MIN_SAMPLES} samples in the time that {setpoint.name} covers.",
            "Record both for longer, or widen the window.",
        )
    first, last = np.searchsorted(command_time, (time[0], time[-1]), "right")
    command_time, command = command_time[max(first - 1, 0) : last], command[max(first - 1, 0) : last]
    if turn := math.tau if angle else turn_of(values):
        values, command = np.unwrap(values, period=turn), np.unwrap(command, period=turn)
        command += turn * round((np.interp(command_time[0], time, values) - command[0]) / turn)
        if not angle:
            warnings["unwrapped"] = f"{feedback.name} wraps at {turn:.4g}, so both are taken as angles."
    values = without_spikes(values, np.ptp(command), warnings)
    noise, resolution = noise_of(values), _resolution(values)
    early = int(np.searchsorted(time, command_time[0]))
    earlier = Series(feedback.name, time[:early], values[:early]) if early else None
    if early > _USUAL_LEAD_SAMPLES:
        warnings["setpoint_starts_late"] = (
            f"{setpoint.name} starts at {command_time[0]:.3f} s. The {command_time[0] - time[0]:.3g} s of "
            f"{feedback.name} before that have no setpoint, and are not judged."
        )
    time, values = time[early:], values[early:]
    _note_gaps(time, feedback.name, warnings)
    held = hold(command_time, command, time)
    return Response(time, values, held, command_time, command, noise, resolution, warnings, earlier)


def hold(time: Array, values: Array, at: Array) -> Array:
    """Resample at the times `at` with a zero-order hold. Times before the first sample get the
    first value.
    """
    return values[np.maximum(np.searchsorted(time, at, "right") - 1, 0)]


def finite(series: Series, warnings: Warnings) -> tuple[Array, Array]:
    """Return the times and values without NaN or infinity. Raise `InvalidArgumentError` if none remain."""
    good = np.isfinite(series.values)
    if not good.any():
        raise InvalidArgumentError(f"{series.name} holds no numbers.", "inspect_bag shows what it holds.")
    if not good.all():
        warnings["non_finite"] = f"{np.count_nonzero(~good)} values of {series.name} are not numbers."
    return series.time[good], series.values[good]


def turn_of(values: Array) -> float | None:
    """Return 2π or 360 if the values look like an angle that wraps at that period, and otherwise None."""
    low, high, jump = values.min(), values.max(), np.abs(np.diff(values)).max()
    for turn in _TURNS:
        within = max(-low, high) <= 0.501 * turn or (low >= 0 and high <= 1.001 * turn)
        # A signal that goes straight from one end to the other, and stays there, is no angle.
        if within and jump > 0.85 * turn and np.unique(values[:_NOISE_SAMPLES]).size > 3:
            return turn
    return None


def noise_of(values: Array) -> float:
    """Estimate the noise's standard deviation from second differences, which a smooth signal hardly
    affects.
    """
    bends = np.diff(values, 2)
    return float(_MAD_TO_SIGMA * np.median(np.abs(bends[:: bends.size // _NOISE_SAMPLES + 1])) / math.sqrt(6))


def _resolution(values: Array) -> float:
    changes = np.diff(values[:_NOISE_SAMPLES])
    moves = changes[changes != 0]
    # A clean signal that has come to rest also repeats itself, but does not go back and forth.
    dithers = np.count_nonzero(moves[1:] * moves[:-1] < 0) > 0.2 * moves.size > 2
    return float(np.abs(moves).min()) if dithers and moves.size < 0.9 * changes.size else 0.0


def without_spikes(values: Array, scale: float, warnings: Warnings) -> Array:
    """Replace outliers of one or two samples by the median of the five around them."""
    changes = np.abs(np.diff(values))
    low, high = np.percentile(values[:: values.size // _NOISE_SAMPLES + 1], (2, 98))
    least = 0.1 * max(scale, high - low)
    suspects = np.flatnonzero(changes > least) + 1
    suspects = np.unique(np.concatenate([suspects - 1, suspects]))
    suspects = suspects[(suspects >= 2) & (suspects < values.size - 2)]
    medians = np.median(values[suspects[:, None] + np.arange(-2, 3)], axis=1)
    activity = np.median(changes.take(suspects[:, None] + np.arange(-6, 6), mode="clip"), axis=1)
    spiked = np.abs(values[suspects] - medians) > np.maximum(least, 10 * activity)
    if not spiked.any():
        return values
    spikes = suspects[spiked]
    worst = values[spikes[np.argmax(np.abs(values[spikes] - medians[spiked]))]]
    warnings["spikes_removed"] = f"{spikes.size} isolated samples are left out, the worst being {worst:.6g}."
    cleaned = values.copy()
    cleaned[spikes] = medians[spiked]
    return cleaned


def _note_gaps(time: Array, name: str, warnings: Warnings) -> None:
    gaps = np.diff(time)
    longest = int(gaps.argmax())
    if gaps[longest] > max(20 * np.ptp(time) / time.size, 0.02 * np.ptp(time)):
        warnings["gap"] = f"{name} is silent for {gaps[longest]:.3g} s from {time[longest]:.3f} s."
