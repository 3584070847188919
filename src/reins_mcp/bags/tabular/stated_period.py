"""The time between samples, where an instrument writes it above its data instead of in a column."""

import re

from reins_mcp.bags.tabular import cells
from reins_mcp.bags.tabular.layout import Layout
from reins_mcp.bags.tabular.time_names import UNIT_OF_WORD
from reins_mcp.bags.timing import SECONDS

_SETTING = re.compile(
    r"(?:# ?)?(?:(?P<period>(?:x ?|time )?increment|[tx]inc|delta[ _]?[tx]"
    r"|sampl(?:e|ing)[ _]?(?:interval|period))|sampl(?:e|ing)[ _]?(?:rate|frequency))"
    r" ?(?:[(\[](?P<before>[^)\]]*)[)\]])?[ :=]*(?P<value>[-+]?\d[\d.,]*(?:e[-+]?\d+)?) ?(?P<after>\S*)",
    re.IGNORECASE,
)
_RATE = re.compile(r"([kKMG]?)(?i:hz|sa?/s|sps)?")
_TIMES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


def stated_period(layout: Layout) -> float | None:
    """Return the sample period (s) that the rows above the data state, or None.

    It reads forms such as `Sample Interval,1e-3`, `Sample rate: 2 kHz`, or `Increment` with its value beneath
    it.
    """
    for row, below in zip(layout.heading, [*layout.heading[1:], []], strict=False):
        for column, cell in enumerate(row):
            beside = " ".join(other.strip() for other in row[column : column + 3])
            for text in (cell, beside, f"{cell.strip()} {cells.cell_at(below, column)}"):
                if (found := _SETTING.match(text.strip()[:100])) and (period := _seconds(found, layout)):
                    return period
    return None


def _seconds(found: re.Match[str], layout: Layout) -> float | None:
    value, unit = cells.number(found["value"], layout.decimal_mark), found["before"] or found["after"]
    if value is None or not 0 < value < 1e12:
        return None
    if found["period"]:
        # Instruments write seconds. A bare 10 is more likely a board's milliseconds.
        known = UNIT_OF_WORD.get(unit.casefold()) if unit else "s" if value < 1 else None
        return value * SECONDS[known] if known else None
    rate = _RATE.fullmatch(unit)
    return 1 / (value * _TIMES[rate[1]]) if rate else None
