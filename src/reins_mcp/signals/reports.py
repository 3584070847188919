"""What the worker runs for the analysis tools. Results are plain data; a picture is under `png`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from reins_mcp.bags.log import ARRIVAL, HEADER_STAMP, Log, Series
from reins_mcp.bags.sources import Source, open_log
from reins_mcp.bags.timing import AS_LOGGED, Timing
from reins_mcp.errors import InvalidArgumentError, NoSolutionError
from reins_mcp.signals.analysis import analyze
from reins_mcp.signals.response import Warnings, make_response
from reins_mcp.worker import Progress

_LISTED_STEPS = 12
_LISTED_PATHS = 300
_BRIEF = ("step_time_sec", "step_size", "rise_time_sec", "overshoot_pct", "settling_time_sec")
_BRIEF_ERRORS = ("steady_state_error", "max_steady_error")
_TIME_SOURCES = {ARRIVAL: "arrival", HEADER_STAMP: "header_stamp"}


def inspect_log(
    source: Source,
    fields: Sequence[str] = (),
    plot: bool = False,
    progress: Progress | None = None,
    timing: Timing = AS_LOGGED,
) -> dict[str, Any]:
    """Return a log's overview and the statistics of `fields`. With `plot`, the first eight are drawn."""
    log = open_log(source, progress, timing)
    series, time = log.read_timed(fields, timing, stamps=False)
    result = log.overview() | time
    share = max(_LISTED_PATHS // (sum("fields" in topic for topic in result["topics"]) or 1), 3)
    for topic in result["topics"]:
        if (more := len(topic.get("fields", ())) - share) > 0:
            topic |= {"fields": topic["fields"][:share], "more_fields": more}
    result["stats"] = {name: one.stats() for name, one in zip(fields, series, strict=True)}
    if plot and series:
        from reins_mcp.signals.plots import series_plot

        result["png"] = series_plot(series[:8])
    return result | {"warnings": listed(log.warnings)}


def analyze_log(
    source: Source,
    setpoint_field: str,
    feedback_field: str,
    kind: str = "auto",
    topic_filter: str | None = None,
    window: tuple[float, float | None] = (0.0, None),
    band: float = 0.05,
    threshold: float | None = None,
    plot: bool = False,
    progress: Progress | None = None,
    timing: Timing = AS_LOGGED,
) -> dict[str, Any]:
    """Measure how a feedback field follows a setpoint field, within the seconds of `window`. See
    `analyze`.
    """
    log = open_log(source, progress, timing)
    (setpoint, feedback), time = _signals(log, [setpoint_field, feedback_field], timing, topic_filter)
    response = make_response(setpoint, feedback, *window)
    result = analyze(response, kind, band, threshold) | {"samples": response.time.size} | time
    result["duration_sec"] = np.ptp(response.time)
    result["time_source"] = _TIME_SOURCES.get(time["time_column"], "column")
    if plot:
        from reins_mcp.signals.plots import response_plot

        result["png"] = response_plot({feedback.name: response}, threshold)
    return finished(result, log, response.warnings)


def propose_gains(
    source: Source,
    input_field: str,
    output_field: str,
    max_sensitivity: float = 1.6,
    derivative: bool = True,
    max_noise_gain: float | None = None,
    filter_sec: float | None = None,
    window: tuple[float, float | None] = (0.0, None),
    plot: bool = False,
    progress: Progress | None = None,
    timing: Timing = AS_LOGGED,
) -> dict[str, Any]:
    """Fit a model to a logged input and output, and return PID gains with their predicted performance.

    If no gains can be proposed for the model, the `NoSolutionError` carries the model and the fit in its
    data.
    """
    # scipy takes a second or two to import, which the other reports are spared.
    from reins_mcp.signals import proposal
    from reins_mcp.signals.design import DesignConstraints

    log = open_log(source, progress, timing)
    warnings: Warnings = {}
    (inputs, outputs), time = _signals(log, [input_field, output_field], timing)
    data = proposal.record(
        inputs, outputs, window[0], window[1] or math.inf, warnings, may_start_with_step=True
    )
    fit = proposal.identify(data)
    result = proposal.describe(fit) | time
    noise_gain = max_noise_gain or proposal.noise_bound(data, fit)
    constraints = DesignConstraints(data.period / 2, max_sensitivity, noise_gain, derivative, filter_sec)

    def picture(step: Any) -> dict[str, bytes]:
        if not plot:
            return {}
        from reins_mcp.signals.plots import fit_plot

        return {"png": fit_plot(data.time, data.input, fit, step)}

    try:
        pid = proposal.propose(fit, constraints)
    except NoSolutionError as error:
        error.data |= finished(result | {"gains": None} | picture(None), log, warnings)
        raise
    predicted, *step = proposal.predict(fit.model, pid, constraints.hold_sec)
    if pid.noise_gain > 0.99 * noise_gain:
        warnings["noise_limited"] = (
            "Noise, not stability, limits these gains. max_noise_gain sets that bound."
        )
    result |= {
        "gains": {"p": pid.p, "i": pid.i, "d": pid.d},
        "derivative_filter_sec": pid.filter_sec,
        "max_noise_gain": noise_gain,
        "predicted": predicted,
    }
    return finished(result | picture(tuple(step)), log, warnings)


def _signals(
    log: Log, names: Sequence[str], timing: Timing, topic_filter: str | None = None
) -> tuple[list[Series], dict[str, Any]]:
    """Read a loop's signals. If one of them was taken for the time, the reader guessed wrong, so raise."""
    series, time = log.read_timed(names, timing, topic_filter)
    if not timing.field and time["time_column"] in (one.name for one in series):
        raise InvalidArgumentError(
            f"{time['time_column']} was taken for the time. If it is a signal, the log has no time column.",
            "Name another field, or give time_field or sample_period_sec.",
        )
    return series, time


def listed(warnings: Warnings) -> list[dict[str, str]]:
    """Convert warnings by code to the list of `code` and `message` entries that a result has."""
    return [{"code": code, "message": message} for code, message in warnings.items()]


def finished(result: dict[str, Any], log: Log, warnings: Warnings) -> dict[str, Any]:
    """Return a report as plain data, with the warnings of the log and of the analysis.

    At most 12 steps are listed.
    """
    if steps := result.get("steps"):
        brief = [{key: step[key] for key in _BRIEF + _BRIEF_ERRORS if key in step} for step in steps]
        result["steps"] = brief[:_LISTED_STEPS]
        if len(steps) > _LISTED_STEPS:
            warnings["steps_cut"] = f"{_LISTED_STEPS} of {len(steps)} steps are listed. All are judged."
    return {key: plain(value) for key, value in result.items()} | {
        "warnings": listed(log.warnings | warnings)
    }


def plain(value: Any) -> Any:
    """Convert numpy scalars to Python's, and round floats to six significant digits, enough for a
    measurement.
    """
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.6g}") if isinstance(value, float) else value
