"""What the worker runs for the gimbal's analysis tools."""

from dataclasses import replace
from typing import Any

import numpy as np

from reins_mcp.bags.log import Log, Series
from reins_mcp.bags.sources import Source, open_log
from reins_mcp.bags.timing import AS_LOGGED, Timing
from reins_mcp.errors import InvalidArgumentError, NotFoundError
from reins_mcp.signals import diagnosis
from reins_mcp.signals.analysis import analyze
from reins_mcp.signals.gimbal_names import THRESHOLD_RAD, Axis, find_axis
from reins_mcp.signals.reports import finished
from reins_mcp.signals.response import make_response
from reins_mcp.worker import Progress

_STATE = ("set_point", "process_value", "command", "process_value_dot", "i", "i_clamp")


def _read(log: Log, name: str, timing: Timing) -> tuple[Axis, dict[str, Series], dict[str, Any]]:
    """The axis, by their full names those fields of its state topics that the log has, and their time."""
    axis = find_axis(log.topics(), name)
    topics = dict.fromkeys((axis.position_topic, axis.effort_topic))
    names = [f"{topic}.{path}" for topic in topics for path in _STATE if path in log.fields(topic)]
    found, time = log.read_timed(names, timing)
    series = dict(zip(names, found, strict=True))
    # A velocity controller leaves this field at zero, which tells a cascade recorded without its pos_state.
    value, rate = (
        series.get(f"{axis.effort_topic}.{path}") for path in ("process_value", "process_value_dot")
    )
    if not axis.cascade and value and rate and np.ptp(value.values) and not rate.values.any():
        log.warnings["maybe_velocity"] = (
            f"{axis.effort_topic} is read as a position, but its process_value_dot stays 0, as a velocity "
            "loop's does. If the gimbal has a pos_state topic, record that too."
        )
    return axis, series, time


def _pair(series: dict[str, Series], topic: str) -> tuple[Series, Series]:
    try:
        return series[f"{topic}.set_point"], series[f"{topic}.process_value"]
    except KeyError:
        raise NotFoundError(
            f"The log lacks set_point and process_value of {topic}.", "Capture or record that topic whole."
        ) from None


def judge_gimbal(
    source: Source,
    name: str,
    loop: str = "position",
    skip_sec: float = 0.0,
    kind: str = "auto",
    threshold: float | None = None,
    plot: bool = False,
    progress: Progress | None = None,
    timing: Timing = AS_LOGGED,
) -> dict[str, Any]:
    """Measure the position or velocity loop of the axis `name` in a log, and say whether it passes.

    `threshold` is the allowed error (rad or rad/s). A velocity loop has no default, so `passed` is None
    without one.
    """
    log = open_log(source, progress, timing)
    axis, series, time = _read(log, name, timing)
    position = loop == "position"
    if not position and not axis.cascade and "maybe_velocity" not in log.warnings:
        raise InvalidArgumentError(f"{axis.namespace} has no velocity loop.", "Use loop position.")
    topic = axis.position_topic if position else axis.effort_topic
    response = make_response(*_pair(series, topic), skip_sec, angle=position)
    threshold = threshold or (THRESHOLD_RAD if position else None)
    result: dict[str, Any] = {
        "passed": None,
        "axis": name,
        "loop": loop,
        "layout": axis.layout,
        "topic": topic,
    }
    result |= analyze(response, kind, threshold=threshold)
    if threshold is None:
        response.warnings["no_threshold"] = "A velocity loop passes or fails only against a given threshold."
    if plot:
        from reins_mcp.signals.plots import response_plot

        result["png"] = response_plot({topic: response}, threshold)
    return finished(result | time, log, response.warnings)


def diagnose_gimbal(
    source: Source,
    name: str,
    least_step: float | None = None,
    threshold: float = THRESHOLD_RAD,
    effort_limit: float | None = None,
    plot: bool = False,
    progress: Progress | None = None,
    timing: Timing = AS_LOGGED,
) -> dict[str, Any]:
    """Analyze the axis `name` in a log for oscillation, windup and saturation, and recommend changes."""
    log = open_log(source, progress, timing)
    axis, series, time = _read(log, name, timing)
    response = make_response(*_pair(series, axis.position_topic), angle=True)
    result = analyze(response, threshold=threshold, least_step=least_step)
    steps = [step for step in result.get("steps", ()) if not step["initial_position_at_final_value"]]
    output, effort = (series.get(f"{topic}.command") for topic in (axis.position_topic, axis.effort_topic))
    result |= {
        "axis": name,
        "layout": axis.layout,
        "oscillation": diagnosis.oscillation(response, steps, threshold / 2),
        "windup": diagnosis.windup(response, steps, output) if output else {"detected": None},
        "saturation": diagnosis.saturation(effort, effort_limit) if effort else {"saturation_pct": None},
    }
    extras = [effort] if effort else []
    if axis.cascade and f"{axis.effort_topic}.set_point" in series:
        wanted, velocity = _pair(series, axis.effort_topic)
        inner = make_response(wanted, velocity)
        # Ringing that is fast against the samples would pass for noise, so the floor comes from the angle.
        floor = 30 * threshold
        result["velocity_oscillation"] = diagnosis.oscillation(replace(inner, noise=0.0), steps, floor)
        extras.insert(0, velocity)
    if not effort:
        response.warnings["no_effort"] = f"Without {axis.effort_topic}, the motor's loop cannot be examined."
    elif result["saturation"]["saturation_pct"] is None:
        response.warnings["no_effort_limit"] = "Saturation is unknown without effort_limit."
    logged = {key: series.get(f"{axis.effort_topic}.{key}") for key in ("i", "i_clamp")}
    gains = {key: float(one.values[-1]) for key, one in logged.items() if one}
    result["recommendations"] = diagnosis.recommend(axis, name, result, gains)
    if plot:
        from reins_mcp.signals.plots import response_plot

        result["png"] = response_plot({axis.position_topic: response}, threshold, extras)
    return finished(result | time, log, response.warnings)
