"""What `tune_pid` sends and reads. The server imports this, so it needs no numpy."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Schedule = tuple[tuple[float, float], ...]
"""Setpoints as multiples of the amplitude around the start, each with its hold as a multiple of a step's."""

TEST: Schedule = ((0, 0.4), (1, 1), (-1, 1), (1, 1), (0, 1))
REST: Schedule = ((0, 0.3),)
# Uneven holds, so that the edges fall at all phases of the state's samples and favour no resonance.
_HOLDS = (0.113, 0.067, 0.181, 0.093, 0.059, 0.147, 0.078, 0.171, 0.054, 0.126, 0.087, 0.158, 0.072, 0.104)
SHAKE: Schedule = (*((0.7 * (-1) ** index, hold) for index, hold in enumerate(_HOLDS)), (0, 0.4))
_RINGING = ("none", "mild", "moderate", "severe")
_CLEARLY = 0.9


def length(schedule: Schedule) -> float:
    """Return a schedule's duration, as a multiple of one step's hold time."""
    return sum(hold for _, hold in schedule)


def level_at(schedule: Schedule, holds: float) -> float:
    """Return the schedule's setpoint at the time `holds`, as a multiple of the amplitude.

    `holds` is a multiple of one step's hold time. After the schedule's end the setpoint is 0.
    """
    ends = itertools.accumulate(hold for _, hold in schedule)
    return next((level for (level, _), end in zip(schedule, ends, strict=True) if holds < end), 0.0)


def is_better(after: Mapping[str, Any], before: Mapping[str, Any]) -> bool:
    """Whether the test with the new gains (`after`) is better than the one before.

    It is not if ringing got worse and is more than mild. Otherwise a pass beats a failure, and between two
    that both pass or both fail, the errors decide.
    """
    rings = [_RINGING.index(test["oscillation"]) for test in (after, before)]
    if rings[0] > max(rings[1], _RINGING.index("mild")):
        return False
    if after["passed"] != before["passed"]:
        return bool(after["passed"])
    steadier = after["passed"] or after["max_error"] <= before["max_error"]
    return bool(steadier and after["score"] < _CLEARLY * before["score"])


@dataclass(frozen=True)
class Signals:
    """The fields of a loop, each as `/topic.path`."""

    setpoint: str
    feedback: str
    output: str
    velocity: str | None = None
    """The feedback of the inner loop, if the output comes from one."""
    angle: bool = False


@dataclass(frozen=True)
class TuningConstraints:
    """What the new gains must respect."""

    max_sensitivity: float
    ceilings: tuple[tuple[float, float, float], ...]
    """The largest p, i and d of each loop, innermost first."""
    largest_step: float
    d: float
    """The derivative gain that the innermost loop had while the data were taken."""
    effort_limit: float | None
    cycle_sec: float | None
    is_motor: bool = False
    """Whether the output is known to be a torque, and the feedback the angle that it drives."""
    firmer: bool = False
    """Whether this data's gains have been tried, and were too slow without any ringing."""
