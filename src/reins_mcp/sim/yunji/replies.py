"""What the chassis' parts share: the shape of a request and of a refusal."""

import math
from typing import Any

Parameters = dict[str, str]
Reply = dict[str, Any]


class RefusedError(Exception):
    """A reply whose status is not OK."""

    def __init__(self, status: str, message: str = "") -> None:
        super().__init__(message)
        self.status = status


def number(text: str | None) -> float:
    """Parse a request's parameter as a finite number, or raise `RefusedError`."""
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise RefusedError("INVALID_REQUEST", "A number is missing or malformed")
    return value
