"""Text in which each value follows its label, such as `ms:25,target:100` or `t = 25 ms  speed = 3 rpm`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reins_mcp.bags.tabular.grid import Record, RecordGrid
from reins_mcp.bags.tabular.lines import MONITOR_TIME, is_whole, read_lines, split_stamp
from reins_mcp.bags.tabular.time_names import UNIT_OF_WORD
from reins_mcp.worker import Progress

_NUMBER = r"[-+]?\.?\d[\d.]*(?:[,:]\d[\d.]*(?![\w.]*=))*(?:[eE][-+]?\d+)?"
_VALUE = re.compile(rf'[:=][ \t]*"?(0x[\da-fA-F]+|{_NUMBER}|[-+]?[^\W\d]\w*+(?![ \t]*[:=]))')
_LEADING = re.compile(rf"\s*({_NUMBER})[\s,;|]")
_BETWEEN = re.compile(r"[,;|\t]|  ")
_UNIT = re.compile(r"([^\s,;|]+)| (\w+)\b")
_MAX_CHARS = 4096


class Labelled(RecordGrid):
    """A text log of `label: value` or `label = value` pairs, with a column for each label."""

    def records(self, progress: Progress | None) -> Iterator[Record]:
        """Yield rows that each last until a label repeats, so each value may be on a line of its own."""
        first, record = 0, dict[str, str]()
        for number, line in enumerate(read_lines(self.path, progress), 1):
            values = _values(line)
            if record.keys() & values.keys():
                yield first, record
                record = {}
            first = first if record else number
            record |= values
            self.is_unfinished = not is_whole(line)
        if record:
            yield first, record


def count_labelled(head: Sequence[str]) -> int:
    """Count the lines that have a labelled number whose label also appears on another line."""
    lines = [
        {label for label, value in _values(line).items() if value[-1].isdigit()} - {MONITOR_TIME, "column_0"}
        for line in head
    ]
    counts = Counter(label for labels in lines for label in labels)
    return sum(any(counts[label] > 1 for label in labels) for labels in lines)


def _values(line: str) -> dict[str, str]:
    stamp, line = split_stamp(line[:_MAX_CHARS].replace("\0", ""))
    values = {MONITOR_TIME: stamp} if stamp else {}
    position = 0
    if leading := _LEADING.match(line):
        values["column_0"], position = leading[1], leading.end()
    unlabelled = len(values)
    for found in _VALUE.finditer(line, position):
        label = _BETWEEN.split(line[position : found.start()].rstrip())[-1].strip(" \"'{}>#")
        position = found.end()
        if after := _UNIT.match(line, position):
            unit = (after[1] or after[2]).casefold()
            is_label = line[after.end() :].lstrip().startswith((":", "=")) or bool({":", "="} & set(unit))
            if not is_label and (after[1] or unit in UNIT_OF_WORD):
                position = after.end()
                label += f" ({unit})" if unit in UNIT_OF_WORD else ""
        if any(map(str.isalpha, label)):
            values[f"{label}_{len(values)}" if label in values else label] = found[1]
    return values if len(values) > unlabelled else {}
