"""What a caller says about a log's time. The server imports this, so it needs no numpy."""

from dataclasses import dataclass
from typing import Literal

from reins_mcp.errors import InvalidArgumentError

TimeUnit = Literal["s", "ms", "us", "ns", "min", "h"]
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
"""The length of each unit in seconds."""
ROW_NUMBER = "row number"
"""The `time_column` of a log whose samples are counted."""


@dataclass(frozen=True)
class Timing:
    """The arguments `time_field`, `time_unit` and `sample_period_sec`. Those left out are detected."""

    field: str | None = None
    unit: TimeUnit | None = None
    sample_period_sec: float | None = None

    def __post_init__(self) -> None:
        if self.unit and self.sample_period_sec:
            raise InvalidArgumentError("Give time_unit or sample_period_sec, not both.")


AS_LOGGED = Timing()
