"""The YAML that `rostopic echo` and `ros2 topic echo` print: a row for each message."""

import re
from collections.abc import Iterator, Sequence

import yaml

from reins_mcp.bags.tabular.grid import Record, RecordGrid
from reins_mcp.bags.tabular.lines import is_whole, read_lines
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.nesting import MAX_NESTING
from reins_mcp.worker import Progress

MAX_MESSAGE_CHARS = 2**22

_FIELD = re.compile(r"\w+:(\s|$)")
# What the two commands print between messages.
_NOTICE = re.compile(r"WARNING: |\[(WARN|INFO|ERROR)\]|A message was lost|\ttotal count|\^C")
_NOT_FINITE = {".nan": "nan", ".inf": "inf", "-.inf": "-inf"}
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def is_echo(head: Sequence[str]) -> bool:
    """Whether the lines are YAML messages that end in `---`, and not a table under a `---` or front
    matter.
    """
    filled = [line.rstrip() for line in head if line.strip()]
    fields = sum(bool(_FIELD.match(line.lstrip(" -"))) or line.lstrip().startswith("- ") for line in filled)
    return "---" in filled and (fields + filled.count("---")) * 4 > len(filled) * 3


class Echo(RecordGrid):
    """Saved output of `rostopic echo` or `ros2 topic echo`, with a column for each field path."""

    def records(self, progress: Progress | None) -> Iterator[Record]:
        """Yield each message's first line number and values. One that is not YAML is skipped, with
        a warning.
        """
        unreadable = []
        for first, text in self._messages(progress):
            try:
                yield first, dict(_leaves(text))
            except yaml.YAMLError:
                unreadable.append(first)
        if unreadable:
            self.warnings["damaged_messages"] = (
                f"{len(unreadable)} messages are not YAML and are left out, "
                f"the first on line {unreadable[0]}."
            )

    def _messages(self, progress: Progress | None) -> Iterator[tuple[int, str]]:
        first, size, lines = 0, 0, list[str]()
        for number, line in enumerate(read_lines(self.path, progress), 1):
            if line.rstrip() == "---":
                if lines:
                    yield first, "".join(lines)
                size, lines = 0, []
            elif not _NOTICE.match(line) and (lines or _FIELD.match(line)):
                first = first if lines else number
                lines.append(line)
                if (size := size + len(line)) > MAX_MESSAGE_CHARS:
                    raise InvalidArgumentError(
                        f"The message on line {first} of {self.path.name} is over the limit of "
                        f"{MAX_MESSAGE_CHARS} characters.",
                        "Echo the topic with --no-arr, or record a bag.",
                    )
        if lines and is_whole(lines[-1]):
            yield first, "".join(lines)
        elif lines:
            self.warnings["unfinished_row"] = f"The message on line {first} is unfinished, and is left out."


def _leaves(text: str) -> Iterator[tuple[str, str]]:
    """Each value by its path. Reading events builds no objects, and expands no alias."""
    # For each open list its next index, and for each open mapping its present key or None.
    steps: list[int | str | None] = []
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            if len(steps) >= MAX_NESTING:
                raise yaml.YAMLError
            steps.append(0 if isinstance(event, yaml.SequenceStartEvent) else None)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            steps.pop()
        elif isinstance(event, yaml.ScalarEvent) and steps:
            if steps[-1] is None:
                steps[-1] = event.value
                continue
            path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
            yield path.lstrip("."), _NOT_FINITE.get(event.value, event.value)
        if steps:
            steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else None
