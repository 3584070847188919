"""Tell the format of a table file from what is in it. Its name does not matter."""

import itertools
from pathlib import Path

from reins_mcp.bags.tabular.delimited import Delimited
from reins_mcp.bags.tabular.echo import Echo, is_echo
from reins_mcp.bags.tabular.grid import HEAD_ROWS, Grid
from reins_mcp.bags.tabular.labelled import Labelled, count_labelled
from reins_mcp.bags.tabular.lines import SAVE_AS_UTF8, read_lines
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_MAGIC = b"PAR1\x15"


def open_grid(path: Path, sheet: str | None, progress: Progress | None) -> Grid:
    """Open a table file with the reader that suits its content. `sheet` applies only to a workbook."""
    with path.open("rb") as file:
        start = file.read(8)
    # These two import their libraries, which a text log does not need.
    if start.startswith(_WORKBOOK_MAGIC):
        from reins_mcp.bags.tabular.spreadsheet import Spreadsheet

        return Spreadsheet(path, sheet)
    if start.startswith(_PARQUET_MAGIC):
        from reins_mcp.bags.tabular.parquet import Parquet

        return Parquet(path)
    head = list(itertools.islice(read_lines(path), HEAD_ROWS))
    if sum("\0" in line for line in head) * 2 > sum(bool(line.strip()) for line in head):
        raise InvalidArgumentError(
            f"{path} is neither a bag nor UTF-8 text: it may be UTF-16, or binary.", SAVE_AS_UTF8
        )
    if is_echo(head):
        return Echo(path, progress)
    delimited = Delimited(path, head)
    # Split at its spaces, `a: 1 b: 2` has two numbers too.
    delimited_rows = delimited.rows_of_numbers // 2
    if delimited.separator != " ":
        delimited_rows = max(delimited_rows, delimited.rows_of_several_numbers)
    return Labelled(path, progress) if count_labelled(head) > delimited_rows else delimited
