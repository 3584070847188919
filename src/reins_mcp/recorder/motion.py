"""A recording read back: its events, its log lines, and its numbers as lines over time."""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.velocity import ACKERMANN_TYPES, TWIST, VELOCITY_TYPES, Velocity
from reins_mcp.recorder import channels
from reins_mcp.recorder.files import FileReader, Recorded

Quantity = Literal["speed", "turn", "joint", "other", "distance"]

_MAX_READ_BYTES = 8_000_000
_MAX_LINES, _MAX_FIELDS = 400, 24
_LEVELS = ("debug", "info", "warn", "error", "fatal")
_UNPLOTTED = ("Battery", "GoalStatus", "GoalID", "PoseWithCovariance", "/action/", "/srv/", "Trajectory")


class LogLine(NamedTuple):
    """A line of /rosout or a chassis' notification, `t` seconds after the recording's first message."""

    t: float
    level: str
    node: str
    text: str


@dataclass
class Line:
    """The time series of one numeric field. A value is NaN where the message had none."""

    topic: str
    name: str
    quantity: Quantity
    is_measured: bool
    times: "array[float]" = field(default_factory=lambda: array("d"))
    values: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def span(self) -> float:
        """The largest finite value minus the smallest, or 0 if there are none."""
        finite = [value for value in self.values if math.isfinite(value)]
        return max(finite, default=0) - min(finite, default=0)


class Motion:
    """A recording's events, log lines and time series, read from its files.

    Times are seconds from the recording's first message, as they are in every tool that reads it.
    """

    def __init__(self, files: Sequence[Path]) -> None:
        self.events: list[dict[str, Any]] = []
        self.log: list[LogLine] = []
        self.lines: dict[tuple[str, str], Line] = {}
        self.end = 0.0
        read, size = list[Path](), 0
        for file in reversed(files):
            if size < _MAX_READ_BYTES:
                read.insert(0, file)
                size += file.stat().st_size
        self.is_shortened = len(read) < len(files)
        """Whether only the last files of a long recording were read."""
        first = FileReader(files[0])
        self._origin_ns = min((message.time_ns for message in first), default=0)
        if first.is_newer:
            raise InvalidArgumentError(f"{files[0]} is of a later version of Reins.", "Upgrade Reins.")
        self.metadata = first.metadata
        self.began = (int(first.metadata.get("began_ns", 0)) - self._origin_ns) / 1e9
        for file in read:
            for message in FileReader(file):
                # A robot may send anything, and one odd message must not hide the others.
                with suppress(KeyError, TypeError, ValueError, AttributeError):
                    self._take(message)

    def own(self, name: str) -> list[dict[str, Any]]:
        """The events of this name that belong to the command which the recording was made for."""
        command_id = self.metadata.get("command_id")
        return [each for each in self.events if each["event"] == name and each["command_id"] == command_id]

    def _take(self, recorded: Recorded) -> None:
        t, message = (recorded.time_ns - self._origin_ns) / 1e9, orjson.loads(recorded.data)
        self.end = max(self.end, t)
        if recorded.type == channels.EVENT_TYPE:
            robot = recorded.topic.removesuffix(channels.EVENTS).lstrip("/")
            self.events.append({**message, "t": t, "robot": robot})
        elif recorded.type == channels.NOTICE_TYPE:
            level = {"warning": "warn"}.get(message["level"], message["level"])
            self.log.append(LogLine(t, level, f"notification {message['code']}", message["description"]))
        elif recorded.topic.endswith(channels.LOG):
            # ROS 1 numbers its levels by bits, and ROS 2 by tens.
            rank = message["level"].bit_length() - 1 if "header" in message else message["level"] // 10 - 1
            self.log.append(LogLine(t, _LEVELS[min(max(rank, 0), 4)], message["name"], message["msg"]))
        else:
            self._take_numbers(recorded, t, message)

    def _take_numbers(self, recorded: Recorded, t: float, message: Mapping[str, Any]) -> None:
        for name, quantity, is_measured, value in _numbers(recorded.type, message):
            key, number = (recorded.topic, name), math.nan if value is None else float(value)
            if key not in self.lines and len(self.lines) < _MAX_LINES:
                self.lines[key] = Line(*key, quantity, is_measured and channels.SENT not in recorded.topic)
            if line := self.lines.get(key):
                line.times.append(t)
                line.values.append(number)


_Number = tuple[str, Quantity, bool, float | None]


def _numbers(type_name: str, message: Mapping[str, Any]) -> Iterator[_Number]:
    """A message's numbers, each with its name, its quantity and whether a sensor gave it."""
    if type_name in VELOCITY_TYPES:
        yield from _velocity(Velocity.from_message(type_name, message), is_measured=False)
    elif type_name == "nav_msgs/msg/Odometry":
        yield from _velocity(Velocity.from_message(TWIST, message["twist"]["twist"]), is_measured=True)
    elif "linear_velocity" in message and "theta" in message:
        velocity = Velocity(vx=message["linear_velocity"], wz=message["angular_velocity"])
        yield from _velocity(velocity, is_measured=True)
    elif type_name in ACKERMANN_TYPES:
        drive = message.get("drive", message)
        yield "speed", "speed", False, drive["speed"]
        yield "steering_angle", "other", False, drive["steering_angle"]
    elif type_name == "sensor_msgs/msg/JointState":
        for name, position in zip(message["name"], message["position"], strict=False):
            yield name, "joint", True, position
    elif type_name in (channels.NEAREST_TYPE, channels.CLEARANCE_TYPE, channels.PROBE_TYPE):
        for name in ("range_m", "free_m", "needed_m", "distance_m"):
            if name in message:
                yield name, "distance", name == "range_m", message[name]
    elif not any(word in type_name for word in _UNPLOTTED):
        for _, (name, value) in zip(range(_MAX_FIELDS), _leaves(message, ""), strict=False):
            yield name, "other", False, value


def _velocity(velocity: Velocity, *, is_measured: bool) -> Iterator[_Number]:
    for axis, value in zip("xyz", velocity, strict=False):
        yield f"linear.{axis}", "speed", is_measured, value
    yield "angular.z", "turn", is_measured, velocity.wz


def _leaves(value: Any, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in ("header", "stamp", "layout", "covariance", "time_step"):
                yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    elif isinstance(value, int | float):
        yield path, value
