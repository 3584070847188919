"""Decide what kind of test a response is, and give its figures."""

from typing import Any

import numpy as np

from reins_mcp.signals.response import Response
from reins_mcp.signals.sines import commanded_sine, measure_sine, measure_tracking
from reins_mcp.signals.steps import Step, find_steps, measure_step

# A triangle misses the nearest sine by 12%.
_SINE_MISFIT = 0.08


def analyze(
    response: Response,
    kind: str = "auto",
    band: float = 0.05,
    threshold: float | None = None,
    least_step: float | None = None,
) -> dict[str, Any]:
    """Classify a response as a step, a sine or general tracking, and return its figures.

    The result has `signal_type` and `tracking_info`, and either `step_info` and `steps`, or `sine_info`,
    where they apply. With a `threshold` it also has `max_error` and `passed`. `band` is the settling band as
    a fraction of the step. Warnings are added to the response's.
    """
    result: dict[str, Any] = {"signal_type": "tracking"}
    steps = find_steps(response, least_step) if kind in ("auto", "step") else []
    if kind == "sine" or (kind == "auto" and not _few_levels(response)):
        result |= _sine(response, demanded=kind == "sine")
    if kind == "step" or (result["signal_type"] == "tracking" and _mostly(steps, response)):
        result |= _steps(response, steps, band, threshold)
    result["tracking_info"] = measure_tracking(response)
    if threshold is not None:
        measured = [step for step in result.get("steps", ()) if not step["initial_position_at_final_value"]]
        errors = [step["max_steady_error"] for step in result.get("steps", ())]
        worst = max(errors, default=result["tracking_info"]["max_abs_error"])
        tested = bool(measured) or result["signal_type"] != "step"
        result |= {"passed": bool(tested and worst <= threshold), "max_error": worst, "threshold": threshold}
    return result


def _few_levels(response: Response) -> bool:
    return np.unique(response.command[1:][np.diff(response.command) != 0][:1000]).size < 4


def _mostly(steps: list[Step], response: Response) -> bool:
    """Whether the steps are most of what the setpoint does, and not the stairs of a slowly sent ramp."""
    sizes = np.array([step.size for step in steps])
    stairs = sizes.size > 12 and np.mean(sizes[1:] * sizes[:-1] > 0) > 0.7
    ramp = stairs and np.median([step.end - step.time for step in steps]) < 0.2
    return bool(steps) and not ramp and np.abs(sizes).sum() >= 0.5 * np.abs(np.diff(response.command)).sum()


def _sine(response: Response, demanded: bool) -> dict[str, Any]:
    found = commanded_sine(response)
    if found and found[0].misfit <= (0.5 if demanded else _SINE_MISFIT):
        sine, start, end = found
        if demanded or (end - start) * sine.frequency >= 0.95:
            info = measure_sine(response, sine.frequency, start, end, response.warnings)
            return {"signal_type": "sine", "sine_info": info}
    if demanded:
        response.warnings["no_sine"] = "The setpoint is not a sine, so there is no gain or phase."
        return {"signal_type": "sine", "sine_info": None}
    return {}


def _steps(response: Response, steps: list[Step], band: float, threshold: float | None) -> dict[str, Any]:
    measured = [measure_step(response, step, band, threshold, response.warnings) for step in steps]
    if not measured:
        response.warnings["no_step"] = "The setpoint never steps from one held value to another."
    # Among steps of about one size, the first.
    largest = max((abs(step["step_size"]) for step in measured), default=0.0)
    main = next((step for step in measured if abs(step["step_size"]) >= 0.8 * largest), None)
    return {"signal_type": "step", "step_info": main, "step_count": len(measured), "steps": measured}
