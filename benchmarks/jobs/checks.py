"""The checks that judges share. Each raises `FailedError` with what it found and what it wanted."""

import math
import re
from collections.abc import Collection

from benchmarks.jobs.job import FailedError, Json, Outcome

# Facts of the simulator's room that its control channel does not give.
WALL_X = 3.0
CUP = (5.5, 0.28)

_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def require(condition: object, otherwise: str) -> None:
    """The condition holds."""
    if not condition:
        raise FailedError(otherwise)


def near(what: str, value: float, wanted: float, tolerance: float) -> None:
    """A number is within the tolerance of what is wanted."""
    require(abs(value - wanted) <= tolerance, f"{what} is {value:.4g}, not {wanted:.4g} ± {tolerance:g}")


def distance(state: Json, x: float, y: float) -> float:
    """From the base's centre to a point, in metres."""
    return math.hypot(state["x"] - x, state["y"] - y)


def is_at(state: Json, x: float, y: float, tolerance: float) -> None:
    """The base is within `tolerance` metres of a point."""
    found = f"({state['x']:.2f}, {state['y']:.2f})"
    require(distance(state, x, y) <= tolerance, f"the robot is at {found}, not at ({x:g}, {y:g})")


def faces(state: Json, yaw: float, tolerance: float) -> None:
    """The base's heading is within `tolerance` radians of `yaw`."""
    near("the error of the heading", math.remainder(state["yaw"] - yaw, math.tau), 0, tolerance)


def stayed(outcome: Outcome) -> None:
    """The base never left its starting pose."""
    for state in outcome.track:
        is_at(state, outcome.before["x"], outcome.before["y"], 0.01)
        faces(state, outcome.before["yaw"], 0.02)


def visited(outcome: Outcome, *points: tuple[float, float], tolerance: float = 0.2) -> None:
    """The base passed these points in this order."""
    rest = iter(outcome.track)
    for x, y in points:
        passed = any(distance(state, x, y) <= tolerance for state in rest)
        require(passed, f"the robot did not pass ({x:g}, {y:g}) in its turn")


def joints_are(state: Json, wanted: dict[str, float], tolerance: float = 0.02) -> None:
    """These joints of the arm are at these positions."""
    for joint, position in wanted.items():
        near(joint, state["arm"]["positions"][joint], position, tolerance)


def answer_in(reply: str) -> str:
    """What follows the reply's last "Answer:" on its line, so that the rest may be any prose."""
    answers = re.findall(r"answer\**:(.*)", reply, re.IGNORECASE)
    require(answers, 'the reply has no line "Answer: ..."')
    return answers[-1].replace("\N{MINUS SIGN}", "-").strip(" *`\r")


def answers_numbers(outcome: Outcome, *truth: float, tolerance: float) -> None:
    """The answer holds these numbers and no others, so that a list of guesses fails."""
    answer = answer_in(outcome.reply)
    numbers = [float(number) for number in _NUMBER.findall(answer)]
    require(len(numbers) == len(truth), f"the answer {answer!r} does not hold {len(truth)} number(s)")
    for number, wanted in zip(numbers, truth, strict=True):
        near("the answer", number, wanted, tolerance)


def answers_names(outcome: Outcome, truth: Collection[str]) -> None:
    """The answer lists these names and no others, in any order and with or without a leading slash."""
    answer = answer_in(outcome.reply)
    names = {word.lstrip("/") for word in re.findall(r"[\w/]+", answer.lower())} - {"a", "an", "and", "the"}
    require(names == {name.lstrip("/") for name in truth}, f"the answer is {answer!r}, not {sorted(truth)}")
