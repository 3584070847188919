"""What an export is asked to hold. The server imports this, so it needs no numpy."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reins_mcp.errors import InvalidArgumentError, NotFoundError, not_found

TABLE_SUFFIXES = (".csv", ".parquet")
SUFFIXES = (*TABLE_SUFFIXES, ".mcap", ".bag")


@dataclass(frozen=True)
class Selection:
    """Times are seconds from the recording's start, and both ends are included."""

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
        return self.start_sec > 0 or self.end_sec < math.inf

    def topics_among(self, known: Collection[str]) -> list[str]:
        """The named topics as the recording spells them, with or without a leading slash."""
        by_name = {topic.strip("/"): topic for topic in known}
        for name in self.topics:
            if name.strip().strip("/") not in by_name:
                raise not_found("message on", name, known, "inspect_bag lists the topics.")
        return list(dict.fromkeys(by_name[name.strip().strip("/")] for name in self.topics))

    def nothing_found(self, duration_sec: float) -> NotFoundError:
        if not self.cuts_time:
            return NotFoundError("There is nothing to export.", "inspect_bag shows what the recording holds.")
        return NotFoundError(
            f"Nothing lies between start_sec and end_sec. The recording lasts {duration_sec:g} s.",
            "Give them in seconds from the recording's start.",
        )
