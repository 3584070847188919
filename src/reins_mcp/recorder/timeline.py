"""What happened in a motion, in order: the gate's events, the robot's log, and what its sensors showed."""

import bisect
import itertools
import math
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

from reins_mcp.recorder.motion import Line, Motion

MAX_ENTRIES = 40
_MAX_TEXT = 300
_LEAST_GAP_SEC, _GAP_PERIODS = 0.5, 5
_REPEAT_SEC = 1.0
_EXPECTED_LINE = "reins_flush_this_error_is_expected"
_DECISIVE = ("ending", "outcome", "stop_failed", "link_lost")


class Entry(NamedTuple):
    """One line of the timeline, `t` seconds after the recording's first message."""

    t: float
    event: str
    text: str
    rank: int
    """When there are too many entries, those of the highest rank are left out first."""
    command_id: str = ""
    """Set only if the entry belongs to another command than the recording's own."""


def timeline(motion: Motion) -> tuple[list[dict[str, Any]], int]:
    """The entries, oldest first, and how many were left out. Those nearest to the ending are kept."""
    ended = next((event["t"] for event in motion.own("ending")), motion.end)
    entries = [*_events(motion), *_log(motion, ended), *_readings(motion, ended), *_gaps(motion)]
    kept = sorted(entries, key=lambda entry: (entry.rank, abs(entry.t - ended)))[:MAX_ENTRIES]
    described = [
        {"t": round(entry.t, 3), "event": entry.event, "text": _shortened(entry.text)}
        | ({"command_id": entry.command_id} if entry.command_id else {})
        for entry in sorted(kept, key=lambda entry: entry.t)
    ]
    return described, len(entries) - len(kept)


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else text[: _MAX_TEXT - 1] + "…"


def _events(motion: Motion) -> Iterator[Entry]:
    last: dict[tuple[str, str, str], float] = {}
    for event in motion.events:
        name, t, text = event["event"], event["t"], event["text"]
        other = event["command_id"] if event["command_id"] != motion.metadata.get("command_id") else ""
        # A stop is sent by its command and by the stop tool, and each robot of a mission has its outcome.
        key = (name, text, event["robot"] if name == "stop" else event["command_id"])
        if t - last.get(key, -math.inf) < _REPEAT_SEC:
            continue
        last[key] = t
        if event["robot"] and name not in ("intent", "allowed", "ending", "outcome"):
            text = f"{event['robot']}: {text}"
        if other and name in ("intent", "pending", "refused"):
            yield Entry(t, name, text, 3, other)
        elif other:
            yield Entry(t, "other_command", f"{other}, {name}: {text}", 3, other)
        elif t < motion.began and not event["command_id"]:
            yield Entry(t, name, f"Before this command: {text}", 3)
        else:
            yield Entry(t, name, text, 0 if name in _DECISIVE else 1)


def _log(motion: Motion, ended: float) -> Iterator[Entry]:
    """A line that repeats is given once, at the time nearest to the ending."""
    times: dict[tuple[str, str, str], list[float]] = {}
    for t, level, node, text in motion.log:
        if level != "debug" and _EXPECTED_LINE not in text and (level != "info" or t >= motion.began):
            times.setdefault((level, node, text), []).append(t)
    for (level, node, text), when in times.items():
        repeats = f" ({len(when)} times)" if len(when) > 1 else ""
        nearest = min(when, key=lambda t: abs(t - ended))
        yield Entry(nearest, "log", f"{level} from {node}{repeats}: {text}", 4 if level == "info" else 2)


def _readings(motion: Motion, ended: float) -> Iterator[Entry]:
    """The last that each sensor gave while the motion ran."""
    for (topic, name), line in motion.lines.items():
        index = bisect.bisect_right(line.times, ended) - 1
        if index < 0 or (line.times[index] < motion.began and not line.is_measured):
            continue
        value = line.values[index]
        if name == "linear.x" and line.is_measured:
            speed = math.hypot(*(motion.lines[topic, f"linear.{axis}"].values[index] for axis in "xyz"))
            turn = motion.lines[topic, "angular.z"].values[index]
            text = f"The last reading of {topic} before the end: {speed:.2f} m/s and {turn:z.2f} rad/s."
        elif name == "range_m" and line.quantity == "distance":
            seen = f"its nearest echo {value:.2f} m from the lidar" if math.isfinite(value) else "no echo"
            text = f"The last scan before the end had {seen}."
        elif name == "free_m" and line.quantity == "distance" and math.isfinite(value):
            needed = motion.lines[topic, "needed_m"].values[index]
            text = f"The way ahead was free for {value:.2f} m, and {needed:.2f} m were needed."
        else:
            continue
        yield Entry(line.times[index], "reading", text, 1)


def _gaps(motion: Motion) -> Iterator[Entry]:
    """The longest silence of each sensor during the motion, if that is well over its period."""
    sensors: dict[str, Line] = {}
    for line in motion.lines.values():
        if line.is_measured and len(line.times) > len(sensors.setdefault(line.topic, line).times):
            sensors[line.topic] = line
    for topic, line in sensors.items():
        # Before the motion, Reins may not have been subscribed.
        times = [*(t for t in line.times if t >= motion.began), motion.end]
        if len(times) < 2 or len(line.times) < 3:
            continue
        period = statistics.median(late - early for early, late in itertools.pairwise(line.times))
        length, early = max((late - early, early) for early, late in itertools.pairwise(times))
        if length > max(_LEAST_GAP_SEC, _GAP_PERIODS * period):
            what = "scan" if line.quantity == "distance" else f"message on {topic}"
            until = ", until the recording ends" if early == times[-2] else ""
            yield Entry(early, "gap", f"No {what} was recorded for {length:.2f} s{until}.", 1)
