"""What every source of recorded signals offers: a bag, a CSV file or a capture."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.errors import InvalidArgumentError, NotFoundError, did_you_mean, nearest

Array = NDArray[np.float64]

_SAME_CLOCK_SEC = 0.25


@dataclass(frozen=True)
class Series:
    """One field in time order. Times are seconds from the log's first message."""

    name: str
    time: Array
    values: Array
    stamps: Array | None = None
    """The times in the messages' headers, on the publisher's clock."""
    text: tuple[str, str] | None = None
    """The first and last value of a field that is not a number. Its `values` are NaN."""

    def stats(self) -> dict[str, Any]:
        finite = self.values[np.isfinite(self.values)]
        ends = self.text or (self.values[[0, -1]].tolist() if self.values.size else (None, None))
        figures: dict[str, Callable[[Array], Any]] = {
            "min": np.min,
            "max": np.max,
            "mean": np.mean,
            "std": np.std,
        }
        stats = {"count": self.values.size, "first": ends[0], "last": ends[1]}
        stats |= {name: float(figure(finite)) if finite.size else None for name, figure in figures.items()}
        if not self.text and finite.size < self.values.size:
            stats["non_finite"] = self.values.size - finite.size
        return stats


class Log(ABC):
    def __init__(self) -> None:
        self.warnings: dict[str, str] = {}
        """What was wrong with the source, by code."""

    @abstractmethod
    def overview(self) -> dict[str, Any]:
        """The counts, the duration and the topics with their fields."""

    @abstractmethod
    def topics(self) -> list[str]:
        """The topics that have messages."""

    @abstractmethod
    def fields(self, topic: str) -> list[str]:
        """The paths of a topic's plain values."""

    @abstractmethod
    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        """The named fields. `topic_filter` is a part of the topic's name, for a field given without one."""

    def qualify(self, name: str, topic_filter: str | None) -> tuple[str, str]:
        """The topic and path of `/topic.a.b`, of `/topic/a/b`, or of an `a.b` that only one topic has."""
        if name.startswith("/") and "." in name:
            topic, _, path = name.partition(".")
            return topic, path
        topics = self.topics()
        if topic_filter:
            topics = [topic_filter] if topic_filter in topics else [t for t in topics if topic_filter in t]
        known = {f"{topic}.{path}": (topic, path) for topic in topics for path in self.fields(topic)}
        spelt = spelling(name)
        found = [full for full, (_, path) in known.items() if spelt in (spelling(full), spelling(path))]
        if len(found) > 1:
            raise InvalidArgumentError(
                f"{name} could be {' or '.join(found[:6])}.", "Give it as /topic.field, or give topic_filter."
            )
        if not found:
            raise missing_field(name, list(known))
        return known[found[0]]


def spelling(name: str) -> str:
    """One spelling for `/a.b[0]`, `/a/b/0` and `A/B.0`."""
    return "/".join(name.casefold().translate(str.maketrans("/.[]", "    ")).split())


def missing_field(name: str, known: list[str]) -> NotFoundError:
    return NotFoundError(
        f"The log has no field {name}.{did_you_mean(name, known)}",
        f"Its fields include: {', '.join(known[:30]) or 'none'}. inspect_bag lists them all.",
        suggestions=nearest(name, known),
    )


def on_best_clock(series: Sequence[Series]) -> tuple[list[Series], str]:
    """The series on their header stamps if all have sound ones from one clock, and which time that is.

    A stamp says when a value was measured; the time of arrival adds the network's jitter to that.
    """
    stamped = [(one, one.stamps) for one in series if one.stamps is not None and _sound(one.stamps)]
    if len(stamped) == len(series):
        offsets = [float(np.median(stamps - one.time)) for one, stamps in stamped]
        if max(offsets) - min(offsets) < _SAME_CLOCK_SEC:
            origin = stamped[0][1][0] - stamped[0][0].time[0]
            return [replace(one, time=stamps - origin) for one, stamps in stamped], "header_stamp"
    return list(series), "arrival"


def _sound(stamps: Array) -> bool:
    steps = np.diff(stamps)
    return bool(steps.size and steps.min() >= 0 and np.mean(steps > 0) > 0.9)
