"""Times and durations, which ROS 1 and ROS 2 spell differently."""

from collections.abc import Mapping
from typing import Any

TIME_TYPES = frozenset({"builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration"})
TIME_KEYS = {1: ("secs", "nsecs"), 2: ("sec", "nanosec")}


def to_seconds(time: Mapping[str, Any]) -> float:
    """A time or a duration in either spelling, in seconds."""
    return float(time.get("sec", time.get("secs", 0)) + time.get("nanosec", time.get("nsecs", 0)) / 1e9)


def from_seconds(seconds: float, ros_version: int) -> dict[str, int]:
    """A time or a duration as that version of ROS spells it."""
    return dict(zip(TIME_KEYS[ros_version], divmod(round(seconds * 1e9), 10**9), strict=True))


def stamp_of(message: Mapping[str, Any]) -> float | None:
    """The time in a message's header, or None if it has none or leaves it at zero."""
    header = message.get("header")
    stamp = header.get("stamp") if isinstance(header, dict) else None
    return (to_seconds(stamp) or None) if isinstance(stamp, dict) else None
