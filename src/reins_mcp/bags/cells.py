"""The numbers and times in the cells of a CSV log."""

import math
import re
import unicodedata
from datetime import UTC, datetime

_BLANK = frozenset({"", "-", "--", "na", "n/a", "#n/a", "null", "none"})
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+(\{mark}\d*)?")
    for mark, separators in {".": ", '", ",": ". '"}.items()
}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)")
_TIME_NAME = re.compile(r"time|stamp|zeit|elapsed|millis|micros|^(t|ms|us|sec|secs|seconds)$")
_UNITS = {
    1.0: ("s", "sec", "secs", "second", "seconds"),
    1e-3: ("ms", "msec", "millis", "milliseconds"),
    1e-6: ("us", "μs", "usec", "micros", "microseconds"),
    1e-9: ("ns", "nsec", "nanos", "nanoseconds"),
    60.0: ("min", "minutes"),
    3600.0: ("h", "hours"),
}


def number(cell: str, decimal_mark: str) -> float | None:
    """A cell's number, NaN if it is blank, or None if it is text."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip().lower()
    if text in _BLANK or text in _TRUTH:
        return _TRUTH.get(text, math.nan)
    if _GROUPED[decimal_mark].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal_mark}]", "", text)
    elif decimal_mark == "," and "." in text:
        return None
    try:
        return float(text.replace(decimal_mark, "."))
    except ValueError:
        return None


def decimal_mark_of(cell: str) -> str | None:
    """The decimal mark that a cell proves. `1,234` proves none."""
    text = cell.strip()
    marks = [mark for mark in ".," if mark in text and number(text, mark) is not None]
    return None if not marks or _EITHER.fullmatch(text) else max(marks, key=text.rindex)


def moment(cell: str) -> float | None:
    """The seconds of an ISO date and time or of a time of day, or None if the cell is neither."""
    if clock := _CLOCK.fullmatch(cell.strip()):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    try:
        parsed = datetime.fromisoformat(cell.strip().replace("/", "-"))
    except ValueError:
        return None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def names_time(name: str) -> bool:
    words = _words(name)
    return bool(words) and bool(_TIME_NAME.search(words[0]) or words[-1] in ("time", "timestamp", "stamp"))


def time_unit(name: str, first: float) -> float | None:
    """The seconds in one unit of a time column, from its name or from its size as a Unix time."""
    if name == "%time":  # rostopic echo -p
        return 1e-9
    for unit, spellings in _UNITS.items():
        if set(_words(name)) & set(spellings):
            return unit
    if name == "__time":  # PlotJuggler
        return 1.0
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if 1e9 < first * unit < 4e9), None)
