"""Text with a separator between cells: CSV, and most of what a microcontroller prints."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reins_mcp.bags.tabular import cells
from reins_mcp.bags.tabular.grid import Grid, Row
from reins_mcp.bags.tabular.lines import MONITOR_TIME, is_whole, read_lines, split_stamp
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

# A comma comes late, because beside any other separator it is a decimal mark.
_SEPARATORS = "\t;|, "
_SPACE_BEFORE_UNIT = re.compile(r"(?<=\w) (?=[(\[][^\d\s])")


class Delimited(Grid):
    """A text file split at tabs, semicolons, bars, commas or spaces. The separator is detected from
    `head`.
    """

    def __init__(self, path: Path, head: Sequence[str]) -> None:
        super().__init__(path)
        self._is_stamped = sum(bool(split_stamp(line)[0]) for line in head) * 2 > sum(
            bool(line.strip()) for line in head
        )
        found = {
            mark: [cells.count_numbers(row, 2 + self._is_stamped) for _, row in self._split(head, mark)]
            for mark in _SEPARATORS
        }
        # A line's stamp is a number under every separator, so it does not tell them apart.
        pairs, singles = (
            {mark: sum(count >= least + self._is_stamped for count in found[mark]) for mark in found}
            for least in (2, 1)
        )
        counts = pairs if max(pairs.values()) * 2 > max(singles.values()) else singles
        self.separator = next((mark for mark in counts if counts[mark] * 2 > max(counts.values())), ",")
        self.rows_of_numbers = counts[self.separator]
        """How many of the file's first lines split into numbers at this separator."""
        self.rows_of_several_numbers = pairs[self.separator]
        if self._is_stamped:
            self.first_name = MONITOR_TIME

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        """Yield each line's number and cells. A serial monitor's timestamp becomes the first cell."""
        return self._split(read_lines(self.path, progress), self.separator)

    def _split(self, lines: Iterable[str], separator: str) -> Iterator[Row]:
        stamp = ""

        def bare_lines() -> Iterator[str]:
            nonlocal stamp
            for line in lines:
                self.is_unfinished = not is_whole(line)
                if self._is_stamped:
                    stamp, line = split_stamp(line)
                if separator == " ":
                    line = _SPACE_BEFORE_UNIT.sub("", line.strip().lstrip("# "))
                yield line.replace("\0", "")

        reader = csv.reader(bare_lines(), delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                yield reader.line_num, [stamp, *row] if self._is_stamped and row else row
        except csv.Error as error:
            raise InvalidArgumentError(f"{self.path} is neither a bag nor CSV: {error}.") from error
