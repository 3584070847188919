"""What every source of recorded signals offers: a bag, a table file or a capture."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.bags.timing import ROW_NUMBER, SECONDS, Timing
from reins_mcp.errors import InvalidArgumentError, NotFoundError, did_you_mean, nearest
from reins_mcp.worker import Progress

Array = NDArray[np.float64]
Column = Array | list[str | None]
"""A value for each row: numbers with NaN for a blank, or texts with None."""

ARRIVAL, HEADER_STAMP = "arrival", "header.stamp"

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
        """Return the count, the first and last value and time, and the statistics of the finite values."""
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
        stats["time_weighted_mean"] = self._time_weighted_mean()
        if self.time.size:
            stats |= {"first_sec": float(self.time[0]), "last_sec": float(self.time[-1])}
        if not self.text and finite.size < self.values.size:
            stats["non_finite"] = self.values.size - finite.size
        return stats

    def _time_weighted_mean(self) -> float | None:
        """Average from the first sample to the last, with each value held until the next."""
        known = np.isfinite(self.values[:-1])
        held = np.diff(self.time)[known]
        return float(self.values[:-1][known] @ held / held.sum()) if held.sum() > 0 else None


class Log(ABC):
    """A recording whose fields can be read as time series, whatever its format."""

    def __init__(self) -> None:
        self.warnings: dict[str, str] = {}
        """What was wrong with the source, by code."""
        self.progress: Progress = lambda fraction, text: None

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
        """Return a series for each named field. Raise `NotFoundError` for a field that the log lacks.

        `topic_filter` is a part of the topic's name, for a field that is given without its topic.
        """

    def tables(self) -> dict[str, list[str]]:
        """The column names of each table: one for each topic, or only `log` in a table file."""
        return {topic: self.fields(topic) for topic in self.topics()}

    def rows(self, table: str, columns: Sequence[str]) -> tuple[Array, list[Column]]:
        """Return the times (s) of the rows of one of `tables`, in order, and the named columns, text
        included.
        """
        series = self.read([f"{table}.{path}" for path in columns or self.fields(table)[:1]])
        return series[0].time, [one.values for one in series[: len(columns)]]

    def time_report(self) -> dict[str, Any]:
        """Return `time_column` and `time_unit`, which tell the caller what was used as the time."""
        return {"time_column": ARRIVAL, "time_unit": "s"}

    def read_timed(
        self, names: Sequence[str], timing: Timing, topic_filter: str | None = None, *, stamps: bool = True
    ) -> tuple[list[Series], dict[str, Any]]:
        """Read fields on the time axis that `timing` asks for. Return them with a report like `time_report`.

        If `timing` names no field, `stamps` allows header stamps in place of the times of arrival.
        """
        own = self.time_report()
        if timing.field not in (None, own["time_column"], HEADER_STAMP, "header_stamp"):
            return self._on_field(names, timing, topic_filter)
        series = self.read(names, topic_filter)
        if period := timing.sample_period_sec:
            counted = [
                replace(one, time=np.arange(one.time.size, dtype=np.float64) * period) for one in series
            ]
            return counted, {"time_column": ROW_NUMBER, "time_unit": "sample", "sample_period_sec": period}
        if timing.unit not in (None, own["time_unit"]):
            raise InvalidArgumentError(
                f"This recording states the unit of its times, so time_unit cannot be {timing.unit}.",
                "Leave time_unit out, or give a field of the messages as time_field.",
            )
        if not series or timing.field == own["time_column"] or not (stamps or timing.field):
            return series, own
        series, clock = on_best_clock(series, demanded=timing.field is not None)
        return series, own if clock == ARRIVAL else {"time_column": HEADER_STAMP, "time_unit": "s"}

    def _on_field(
        self, names: Sequence[str], timing: Timing, topic_filter: str | None
    ) -> tuple[list[Series], dict[str, Any]]:
        """On the time in `timing.field`, which the topic of each of the fields must have."""
        if not names:
            return [], self.time_report()
        topics = [self.qualify(name, topic_filter)[0] for name in names]
        path = self.qualify(timing.field or "", topics[0])[1]
        if not (timing.unit or timing.sample_period_sec):
            raise InvalidArgumentError(f"The unit of {path} is not known.", "Give time_unit too.")
        both = self.read([*names, *(f"{topic}.{path}" for topic in topics)], topic_filter)
        series, clocks = both[: len(names)], both[len(names) :]
        for one, clock in zip(series, clocks, strict=True):
            if clock.values.size != one.values.size or not _are_usable(clock.values, 0.2):
                raise InvalidArgumentError(
                    f"{clock.name} does not rise from message to message.",
                    "Give another time_field, or none.",
                )
        origin = min(clock.values[0] for clock in clocks)
        scale = timing.sample_period_sec or SECONDS[timing.unit or "s"]
        timed = [replace(s, time=(c.values - origin) * scale) for s, c in zip(series, clocks, strict=True)]
        return timed, {"time_column": path, "time_unit": timing.unit or "sample"}

    def qualify(self, name: str, topic_filter: str | None) -> tuple[str, str]:
        """Split `/topic.a.b`, `/topic/a/b`, or an `a.b` that only one topic has, into its topic and field
        path.
        """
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
    """Normalize a field's name, so that `/a.b[0]`, `/a/b/0` and `A/B.0` compare equal."""
    return "/".join(name.casefold().translate(str.maketrans("/.[]", "    ")).split())


def missing_field(name: str, known: list[str]) -> NotFoundError:
    """Return the error for an unknown field, with the most similar of the `known` names."""
    return NotFoundError(
        f"The log has no field {name}.{did_you_mean(name, known)}",
        f"Its fields include: {', '.join(known[:30]) or 'none'}. inspect_bag lists them all.",
        suggestions=nearest(name, known),
    )


def on_best_clock(series: Sequence[Series], demanded: bool = False) -> tuple[list[Series], str]:
    """Put the series on their header stamps if all have rising stamps from one clock.

    Return the series and the time that they are on: `HEADER_STAMP` or `ARRIVAL`. A stamp says when a value
    was measured; the time of arrival adds the network's jitter to that. If stamps are `demanded`, they need
    only rise, and `InvalidArgumentError` is raised if they do not.
    """
    stamped = [(one, one.stamps) for one in series if one.stamps is not None and _are_usable(one.stamps)]
    if len(stamped) == len(series):
        offsets = [float(np.median(stamps - one.time)) for one, stamps in stamped]
        if demanded or max(offsets) - min(offsets) < _SAME_CLOCK_SEC:
            origin = stamped[0][1][0] - stamped[0][0].time[0]
            return [replace(one, time=stamps - origin) for one, stamps in stamped], HEADER_STAMP
    if demanded:
        raise InvalidArgumentError(
            "Not all of these fields are in messages whose header stamps rise.", "Leave time_field out."
        )
    return list(series), ARRIVAL


def _are_usable(stamps: Array, rising: float = 0.9) -> bool:
    steps = np.diff(stamps)
    return bool(steps.size and steps.min() >= 0 and np.mean(steps > 0) > rising)
