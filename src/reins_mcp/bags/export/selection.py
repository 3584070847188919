"""What an export is asked to hold. The server imports this, so it needs no numpy."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reins_mcp.errors import InvalidArgumentError, NotFoundError, not_found

TABLE_SUFFIXES = (".csv", ".parquet")
SUFFIXES = (*TABLE_SUFFIXES, ".mcap", ".bag")


@dataclass(frozen=True)
class Selection:
    """The fields, topics or SQL to export. Times are seconds from the recording's start, both included."""

    fields: Sequence[str] = ()
    topics: Sequence[str] = ()
    sql: str | None = None
    start_sec: float = 0
    end_sec: float = math.inf

    def __post_init__(self) -> None:
        if self.sql and (self.fields or self.topics):
            raise InvalidArgumentError(
                "sql cannot be combined with fields or topics.", "Select them in the SQL."
            )
        if self.end_sec < self.start_sec:
            raise InvalidArgumentError(
                f"end_sec ({self.end_sec:g}) is before start_sec ({self.start_sec:g})."
            )

    @property
    def cuts_time(self) -> bool:
        """Whether a start or an end time limits the export."""
        return self.start_sec > 0 or self.end_sec < math.inf

    def topics_among(self, known: Collection[str]) -> list[str]:
        """Return the selected topics as `known` spells them. Raise `NotFoundError` for one that it lacks."""
        by_name = {topic.strip("/"): topic for topic in known}
        for name in self.topics:
            if name.strip().strip("/") not in by_name:
                raise not_found("message on", name, known, "inspect_bag lists the topics.")
        return list(dict.fromkeys(by_name[name.strip().strip("/")] for name in self.topics))

    def nothing_found(self, duration_sec: float) -> NotFoundError:
        """Return the error for an empty export. With a time window, it gives the recording's duration."""
        if not self.cuts_time:
            return NotFoundError("There is nothing to export.", "inspect_bag shows what the recording holds.")
        return NotFoundError(
            f"Nothing lies between start_sec and end_sec. The recording lasts {duration_sec:g} s.",
            "Give them in seconds from the recording's start.",
        )
