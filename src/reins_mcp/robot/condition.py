"""Waiting until a field of a topic meets a condition."""

import math
import time
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.paths import AbsentItemError, get_path, read_steps
from reins_mcp.robot.feeds import Feed, Reading

# A float32 field does not hold 0.1 exactly.
_SAME = 1e-6


@dataclass(frozen=True)
class Condition:
    """A test of one field of a message: equal to a value, or strictly above and/or below a number."""

    field: str
    above: float | None = None
    below: float | None = None
    equals: str | float | bool | None = None

    def __post_init__(self) -> None:
        read_steps(self.field)
        if (self.equals is None) == (self.above is None and self.below is None):
            raise InvalidArgumentError("Give either equals, or one or both of above and below.")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise InvalidArgumentError(f"No value is above {self.above:g} and below {self.below:g}.")

    def __str__(self) -> str:
        limits = (("above", self.above), ("below", self.below))
        return " and ".join(f"{word} {at:g}" for word, at in limits if at is not None) or repr(self.equals)

    def is_met_by(self, value: Any) -> bool:
        """Whether a value passes. Raises InvalidArgumentError if the test does not suit the value's type.

        A number that is not finite, which a carrier may give as None, never passes.
        """
        if isinstance(value, dict | list | bytes):
            raise InvalidArgumentError(
                f"{self.field} is not a single value.", "Name a field or an item of it."
            )
        if isinstance(value, str):
            if self.equals is None:
                raise InvalidArgumentError(f"{self.field} is text, so it takes only equals.")
            return value == self.equals if isinstance(self.equals, str) else _number(value) == self.equals
        if value is None or not math.isfinite(value):
            return False
        if self.equals is None:
            return (self.above is None or value > self.above) and (self.below is None or value < self.below)
        if (wanted := _number(self.equals)) is None:
            raise InvalidArgumentError(f"{self.field} is not text, so it never equals {self.equals!r:.60}.")
        return value == wanted if isinstance(value, int) else math.isclose(value, wanted, rel_tol=_SAME)


def _number(given: str | float | bool) -> float | None:
    """Clients often send a number or a truth value as text."""
    try:
        return float({"true": 1, "false": 0}.get(str(given).strip().lower(), given))
    except ValueError:
        return None


class Watch:
    """Measures for how long a topic has met a condition.

    The time starts again when a message fails the condition, or a periodic topic goes silent.
    """

    def __init__(self, feed: Feed, condition: Condition, stale_sec: float) -> None:
        self._feed, self._condition, self._stale_sec = feed, condition, stale_sec
        self._since: float | None = None
        self._fault: InvalidArgumentError | None = None
        self._longest_sec = -1.0
        self.latest: Reading | None = None
        self.value: Any = None
        self.met_by: Any = None
        """The value at which the condition last held."""
        self.absent: AbsentItemError | None = None
        """Why the last message that was passed over is about other joints or frames."""

    @property
    def is_stale(self) -> bool:
        """Whether a periodic topic's last message is too old. A latched or occasional one's never is."""
        period = self._feed.period_sec
        return bool(self.latest and period and self.latest.age_sec > max(self._stale_sec, 2 * period))

    def take(self, reading: Reading) -> None:
        """Test a new message. One that lacks the named joint or frame is skipped."""
        was_stale, before, self.latest = self.is_stale, self.latest, reading
        try:
            self.value = get_path(reading.message, self._condition.field)
            is_met = self._condition.is_met_by(self.value) and not self.is_stale
        except AbsentItemError as error:
            self.absent, self.latest = error, before
            return
        except InvalidArgumentError as error:
            self._fault, is_met = error, False
        if not is_met:
            self._since = None
            return
        self._since = time.monotonic() if was_stale or self._since is None else self._since
        self._longest_sec, self.met_by = max(self._longest_sec, time.monotonic() - self._since), self.value

    def has_held(self, seconds: float) -> bool:
        """Whether the condition has held for this long. Raises if the condition does not fit the field.

        For a periodic topic, a message must confirm it. Another topic's last message counts until the next.
        """
        if self._fault:
            raise self._fault
        if self._feed.latest is None:  # The link was lost.
            self._since = None
        is_standing = self._since is not None and self._feed.period_sec is None
        return self._longest_sec >= seconds or (
            is_standing and time.monotonic() - (self._since or 0) >= seconds
        )
