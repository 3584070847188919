"""Messages made short enough for a model to read."""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.paths import get_path, leaves
from reins_mcp.messages.stamps import stamp_of

_SCALARS = (float, int, str)
_LONG_ARRAY = 32
_LONG_BYTES = 256
_MAX_FIELDS = 200


def _short(number: float) -> float:
    return float(f"{number:.6g}")


def abridge(value: Any, *, whole_arrays: bool = False) -> Any:
    """Copy a message, replacing long byte strings and long arrays of numbers by short descriptions.

    With `whole_arrays`, lists of numbers are kept whole.
    """
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, Mapping):
        return {key: abridge(item, whole_arrays=whole_arrays) for key, item in value.items()}
    if isinstance(value, bytes) and len(value) > _LONG_BYTES:
        return {"bytes": len(value), "first": list(value[:8])}
    if isinstance(value, array):  # A map's cells, too many to go through.
        return {"length": len(value), "first": value[:4].tolist()}
    if not isinstance(value, list):
        return value
    if whole_arrays or len(value) <= _LONG_ARRAY or not isinstance(value[0], int | float | None):
        return [abridge(item, whole_arrays=whole_arrays) for item in value]
    finite = [item for item in value if item is not None and math.isfinite(item)]
    described = {"length": len(value), "first": value[:4]}
    if finite:
        described |= {"min": min(finite), "max": max(finite), "mean": _short(math.fsum(finite) / len(finite))}
    return described | ({"non_finite": len(value) - len(finite)} if len(finite) < len(value) else {})


@dataclass
class _Moments:
    """Welford's running mean and variance."""

    count: int = 0
    non_finite: int = 0
    low: float = math.inf
    high: float = -math.inf
    mean: float = 0.0
    squares: float = 0.0

    def add(self, value: float | None) -> None:
        if value is None or not math.isfinite(value):
            self.non_finite += 1
            return
        self.count += 1
        self.low, self.high = min(self.low, value), max(self.high, value)
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)

    def describe(self) -> dict[str, float]:
        figures = {}
        if self.count:
            spread = math.sqrt(max(self.squares, 0) / self.count)
            figures = {"min": self.low, "max": self.high, "mean": self.mean, "std": spread}
        described = {name: _short(figure) for name, figure in figures.items()}
        return described | ({"non_finite": self.non_finite} if self.non_finite else {})


class Series:
    """The rate of a topic and the statistics of its numbers, in constant memory."""

    def __init__(self, fields: Sequence[str] | None = None) -> None:
        self._fields = fields
        self._moments: dict[str, _Moments] = {}
        self._count = 0
        self._first: tuple[float, float | None] = (0, None)
        self._last: tuple[float, float | None] = (0, None)

    def add(self, message: Mapping[str, Any], received_sec: float) -> None:
        """Count a message that arrived at `received_sec`, and add its numbers to the statistics."""
        self._last = (received_sec, stamp_of(message))
        self._first = self._first if self._count else self._last
        self._count += 1
        for path, value in self._numbers(message):
            if path in self._moments or len(self._moments) < _MAX_FIELDS:
                self._moments.setdefault(path, _Moments()).add(value)

    def describe(self) -> dict[str, Any]:
        """Return `rate_hz`, and under `stats` each field's minimum, maximum, mean and standard deviation.

        The rate comes from the messages' stamps where they have any, since a network delivers in bursts.
        """
        (first_at, first_stamp), (last_at, last_stamp) = self._first, self._last
        span = last_stamp - first_stamp if first_stamp and last_stamp else 0
        span = span if span > 0 else last_at - first_at
        return {
            "rate_hz": round((self._count - 1) / span, 2) if span > 0 else None,
            "stats": {path: moments.describe() for path, moments in self._moments.items()},
        }

    def _numbers(self, message: Mapping[str, Any]) -> Iterator[tuple[str, float | None]]:
        found = (
            []
            if self._fields
            else [p for p in leaves(message, max_items=16) if not p[0].startswith("header.")]
        )
        for path in self._fields or ():
            with suppress(InvalidArgumentError):  # An array may be shorter in some messages.
                found += leaves(get_path(message, path), path, max_items=_MAX_FIELDS)
        return ((path, value) for path, value in found if isinstance(value, int | float | None))
