"""Columns that hold the items of a message's array, whose joints or frames other columns name.

`rostopic echo -p` writes `field.name0` and `field.position0`; a YAML echo has `name[0]` and `position[0]`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reins_mcp.bags.tabular.cells import cell_at

_INDEX = re.compile(r"\[(\d+)\]|(?<=[a-z_])(\d+)(?=\.|$)")
_BY_NAME = re.compile(r"(.*)\[\s*['\"]?([^\[\]'\"]*[^\[\]\d'\"][^\[\]'\"]*)['\"]?\s*\](.*)")
_NAME_LISTS = ("name", "joint_names")
_NAME_FIELDS = ("child_frame_id", "name")


@dataclass(frozen=True)
class Items:
    """The columns that hold one field of an array's items, such as `position0` and `position1`."""

    columns: dict[int, int]
    """For each column of values, the column that names its item."""

    def find(self, row: Sequence[str], name: str) -> int | None:
        """The column that has the item of that name in this row."""
        for column, naming in self.columns.items():
            if cell_at(row, naming).lstrip("/") == name.lstrip("/"):
                return column
        return None


def items_of(column: int, names: Mapping[int, str]) -> Items | None:
    """Find the array that `column` belongs to, and the columns that name its items.

    Returns None if the column is not an item of an array, or if the items have no names.
    """
    columns = {name: index for index, name in names.items()}
    name = names[column]
    for found in reversed(list(_INDEX.finditer(name))):
        array, rest = name[: found.start()], name[found.end() :]
        parent = array[: array.rfind(".") + 1]
        form = "[{}]" if found[1] else "{}"
        namings = [(array, f".{field}") for field in _NAME_FIELDS]
        namings += [(start + field, "") for start in (parent, "field.", "") for field in _NAME_LISTS]
        for before, after in namings:
            pairs: dict[int, int] = {}
            while (value := array + form.format(len(pairs)) + rest) in columns and (
                naming := before + form.format(len(pairs)) + after
            ) in columns:
                pairs[columns[value]] = columns[naming]
            if pairs.get(column, column) != column:
                return Items(pairs)
    return None


def by_name(path: str) -> tuple[str, list[str]] | None:
    """Split a path that picks an item by name, or return None for any other path.

    `position[elbow]` gives `elbow` and the possible names of the array's first column: `position[0]` and
    `position0`.
    """
    found = _BY_NAME.fullmatch(path[:500])
    return (found[2], [f"{found[1]}{index}{found[3]}" for index in ("[0]", "0")]) if found else None
