"""What a column's name says about time."""

import enum
import re

UNIT_OF_WORD = {
    word: unit
    for unit, words in {
        "s": "s sec secs second seconds sek",
        "ms": "ms msec msecs milli millis millisec millisecond milliseconds",
        "us": "us μs usec usecs μsec micros microsec microsecond microseconds",
        "ns": "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds",
        "min": "min mins minute minutes",
        "h": "h hr hrs hour hours",
    }.items()
    for word in words.split()
}

EXPORTED_UNITS = {"%time": "ns", "__time": "s"}
"""The time columns of `rostopic echo -p` and of PlotJuggler."""

_TIME = (
    "timestamp|datetime|time|stamp|elapsed|epoch|zeitstempel|uhrzeit|zeit|tiempo|temps|tempo|tijd|czas"
    "|время|时间戳|时间|時間|時刻|시간"
)
_TIME_WORD = re.compile(rf"({_TIME}|t|ts)({'|'.join(UNIT_OF_WORD)})?")
_TIME_INSIDE = re.compile(f"{_TIME}|clock|millis|micros")
_FILLERS = frozenset({"header", "field", "date", "in", "unix", "utc"})
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")


class TimeNameRank(enum.IntEnum):
    """How surely a name is that of a log's time."""

    NONE = 0
    UNIT_ONLY = 1
    """`tick_ms`, but also `speed_ms`."""
    QUALIFIED = 2
    """`sim_time` and `x-axis (s)`, but also `cycle_time`."""
    PLAIN = 3
    """`t`, `Time (ms)`, `millis`, `header.stamp.sec`."""
    EXPORTED = 4


def time_name_rank(name: str) -> TimeNameRank:
    """Rate how surely a column with this name is the log's time."""
    if name in EXPORTED_UNITS:
        return TimeNameRank.EXPORTED
    words = _words(without_unit(name))
    telling = [word for word in words if word not in _FILLERS]
    if telling and all(word in UNIT_OF_WORD or _TIME_WORD.fullmatch(word) for word in telling):
        # Alone, these are as often a distance, a height or a minimum.
        if telling in (["s"], ["h"], ["min"]) or (telling == ["t"] and _has_other_unit(name)):
            return TimeNameRank.UNIT_ONLY if unit_in(name) else TimeNameRank.NONE
        return TimeNameRank.PLAIN
    if any(map(_TIME_INSIDE.search, words)) or (words[:1] == ["t"] and unit_in(name)):
        return TimeNameRank.QUALIFIED
    if _bracketed(name) in UNIT_OF_WORD:
        return TimeNameRank.QUALIFIED
    is_rate = "/" in name or "per" in words or words[-1:] in (["s"], ["h"], ["min"])
    return TimeNameRank.UNIT_ONLY if unit_in(name) and not is_rate else TimeNameRank.NONE


def unit_in(name: str) -> str | None:
    """The unit of time that a name states."""
    if name in EXPORTED_UNITS:
        return EXPORTED_UNITS[name]
    if _has_other_unit(name):
        return None
    joined = (found[2] if (found := _TIME_WORD.fullmatch(word)) else word for word in _words(name))
    # `ts` and `times` are not `t` and `time` in seconds.
    words = [word for word, whole in zip(joined, _words(name), strict=True) if word != "s" or whole == "s"]
    return next((UNIT_OF_WORD[word] for word in reversed(words) if word in UNIT_OF_WORD), None)


def stem(name: str) -> list[str]:
    """Return a name's words without those for units, so that `tv_sec` and `tv_usec` give the same."""
    return [word for word in _words(name) if word not in UNIT_OF_WORD]


def states_unknown_unit(name: str) -> bool:
    """Whether a name states a unit that Reins cannot convert, as in `time (ticks)` or `time [10 ms]`."""
    return _has_other_unit(name) or bool({"ticks", "tick", "days", "samples", "cycles"} & set(_words(name)))


def without_unit(name: str) -> str:
    """Remove a unit in brackets from the end of a name. An array index such as `[0]` stays."""
    return name if (_bracketed(name) or "0").isdigit() else _BRACKETS.sub("", name).strip()


def _has_other_unit(name: str) -> bool:
    inside = _bracketed(name)
    if not inside or inside.isdigit() or inside == "-":
        return False
    return bool(re.search(r"[\d/]", inside)) or not UNIT_OF_WORD.keys() & set(_words(inside))


def _bracketed(name: str) -> str | None:
    found = _BRACKETS.search(name)
    return found[1].strip().casefold() if found else None


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])(?<![\W_][mun])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())
