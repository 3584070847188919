"""Dates and times of day in a log's cells, as people and programs spell them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

DAY_SEC = 86400.0

Moment = tuple[str, float]
"""A date as it is spelt, or "" for none, and the seconds from that date's start."""

_CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)")
_MONTH = r"[^\W\d_]{3,9}\.?"
_DATE = (
    rf"\d{{1,4}}[-/. ]{{1,2}}(?:\d\d?|{_MONTH})[-/., ]{{1,2}}\d{{1,4}}|{_MONTH} +\d\d?,? \d{{4}}|\d{{8}}"
    r"|\d{4}年\d\d?月\d\d?日"
)
_ONLY_DATE = re.compile(_DATE)
_DATE_AND_TIME = re.compile(
    rf"(?:(?:[^\W\d_]{{2,9}},? )??(?P<date>{_DATE})[ ,T_/-]{{1,3}})?"
    r"(?P<h>\d\d?)(?(date)[:.-]|:)(?P<m>\d\d)(?:[:.-](?P<s>\d\d)(?:(?P<mark>[.,:_])(?P<part>\d{1,9}))?)?"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?\s?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?",
    re.IGNORECASE,
)
_ORDERS = [
    order.format(month=month, year=year)
    for order in ("{year} {month} %d", "%d {month} {year}", "{month} %d {year}")
    for month in ("%m", "%b", "%B")
    for year in ("%Y", "%y")
] + ["%Y%m%d"]


def moment(cell: str) -> Moment | None:
    """Parse a date with a time, a time of day, or a duration such as `1:02:03.5`. Return None for
    other text.
    """
    text = cell.strip()
    if len(text) > 60:
        return None
    if clock := _CLOCK.fullmatch(text):
        return "", int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    with suppress(ValueError):
        parsed = datetime.fromisoformat(text.replace("/", "-"))
        return "", parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    if not (found := _DATE_AND_TIME.fullmatch(text)):
        return None
    hours = int(found["h"]) % 12 + 12 * (found["half"] in "pP") if found["half"] else int(found["h"])
    part = found["part"] or "0"
    # After a colon come whole milliseconds, which may lack their leading zeros.
    fraction = int(part) / 10 ** max(len(part), 3 if found["mark"] == ":" else 0)
    zone = (int(found["zh"] or 0) * 3600 + int(found["zm"] or 0) * 60) * (-1 if found["sign"] == "-" else 1)
    return found["date"] or "", hours * 3600 + int(found["m"]) * 60 + int(found["s"] or 0) + fraction - zone


def is_date(cell: str) -> bool:
    """Whether a cell has the form of a date with no time of day."""
    return bool(_ONLY_DATE.fullmatch(cell.strip()))


def readings(dates: Sequence[str]) -> set[tuple[int, ...]]:
    """Return each date's days since the first, for every order of day, month and year that fits all dates."""
    if len(dates) == 1:
        return {(0,)}
    spaced = [" ".join(re.findall(r"\d+|[A-Za-z]+", date)) for date in dates]
    found = set()
    for order in _ORDERS:
        with suppress(ValueError):
            days = [datetime.strptime(date, order).toordinal() for date in spaced]
            found.add(tuple(day - days[0] for day in days))
    return found
