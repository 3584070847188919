"""The lines of a text log, without what a terminal or a serial monitor adds to them."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from reins_mcp.bags.reporting_file import open_reporting
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.worker import Progress

MAX_LINE_CHARS = 2**20
MONITOR_TIME = "monitor_time"
"""The name of the time that a serial monitor puts before each line."""
SAVE_AS_UTF8 = "Save the log as UTF-8; in a spreadsheet, that is the format CSV UTF-8."

_COLOUR = re.compile(r"\x1b\[[\d;?]{0,20}[A-Za-z]")
_MOMENT = r"(?:[\d./-]{8,10}[ T])?\d{1,2}:\d\d:\d\d(?:[.,:]\d{1,9})?"
_STAMP = re.compile(rf"\s*(?:({_MOMENT}) ?-?>|\[ *({_MOMENT}|\d+\.\d+)\](?![,;]))[ \t]?")


def read_lines(path: Path, progress: Progress | None = None) -> Iterator[str]:
    """Yield a UTF-8 file's lines with their endings, without colour codes or NUL padding.

    Raises `InvalidArgumentError` for a line longer than `MAX_LINE_CHARS`.
    """
    with io.TextIOWrapper(open_reporting(path, progress), "utf-8-sig", "replace", newline="") as file:
        has_begun = False
        while raw := file.readline(MAX_LINE_CHARS + 1):
            # A serial port sends NULs when its board resets, and a logger's file may be padded with them.
            line = raw.strip("\0")
            if len(line if has_begun else raw) > MAX_LINE_CHARS:
                raise InvalidArgumentError(
                    f"{path} is not a bag, and has a line over the limit of {MAX_LINE_CHARS} characters."
                )
            if line:
                has_begun = True
                yield _COLOUR.sub("", line) if "\x1b" in line else line


def is_whole(line: str) -> bool:
    """Whether a line ends in a line break, so that it was written completely."""
    return line.endswith(("\n", "\r"))


def split_stamp(line: str) -> tuple[str, str]:
    """The time in `09:41:10.025 -> rest` or `[09:41:10.025] rest`, if there is one, and the rest."""
    found = _STAMP.match(line)
    return (found[1] or found[2], line[found.end() :]) if found else ("", line)
