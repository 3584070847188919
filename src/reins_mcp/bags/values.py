"""Values of decoded messages as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from reins_mcp.bags.decoding import ARRAYS, fields_of, is_message, time_parts
from reins_mcp.messages.plain import plain


@dataclass
class Column:
    """One field's value in each of many messages, as a numpy array.

    A value is a number, a boolean, a text, an array of numbers or a list of texts.
    """

    values: NDArray[Any]
    present: NDArray[np.bool_] | None = None
    """Which messages have the field. None if all do."""


def cell_of(value: Any) -> Any:
    """Convert a decoded value for a column. A time becomes seconds, and any other message becomes None."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, ARRAYS):
        if isinstance(value, list) and not (value and all(isinstance(item, int | float) for item in value)):
            return [_text(item) for item in value]
        return np.array(np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value, np.float64)
    if (parts := time_parts(value)) and all(isinstance(part, int | float) for part in parts):
        return parts[0] + parts[1] * 1e-9
    return None if is_message(value) else _text(value)


def _text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return str(plain(value)) if isinstance(value, str) else orjson.dumps(plain(_dicts(value))).decode()


def _dicts(value: Any) -> Any:
    if is_message(value):
        return {name: _dicts(item) for name, item in fields_of(value).items()}
    return [_dicts(item) for item in value] if isinstance(value, list) else value


def size_of(value: Any) -> int:
    """Estimate the memory, in bytes, of a cell that holds a text, an array or a list."""
    if isinstance(value, list):
        return 64 + sum(map(size_of, value))
    return 112 + value.nbytes if isinstance(value, np.ndarray) else 64 + len(value or "")


def column_of(cells: list[Any]) -> Column | None:
    """Build a column of a type that holds all cells, where None is a missing one. Return None if all are."""
    kinds = set(map(type, cells))
    present = np.array([cell is not None for cell in cells]) if type(None) in kinds else None
    kinds.discard(type(None))
    if not kinds:
        return None
    if not kinds <= {bool, int, float}:
        return Column(_objects(cells), present)
    numbers = [cell or 0 for cell in cells] if present is not None and float not in kinds else cells
    if kinds == {bool}:
        return Column(np.array(numbers, bool), present)
    if float not in kinds and min(numbers) >= -(2**63) and max(numbers) < 2**63:
        return Column(np.array(numbers, np.int64), present)
    if float not in kinds and min(numbers) >= 0 and max(numbers) < 2**64:
        return Column(np.array(numbers, np.uint64), present)
    try:
        return Column(np.array(cells, np.float64), present)
    except OverflowError:  # JSON's integers have no limit.
        return Column(_objects(cells), present)


def _objects(cells: Sequence[Any]) -> NDArray[Any]:
    """The cells, with numbers as text: only JSON can have both in one field."""
    values = np.empty(len(cells), object)
    for index, cell in enumerate(cells):
        values[index] = _text(cell) if isinstance(cell, int | float) else cell
    return values


def joined(pieces: list[tuple[int, Column | None]]) -> Column | None:
    """Concatenate (row count, column) pieces. A piece whose column is None counts as missing values."""
    dtypes = {column.values.dtype for _, column in pieces if column}
    if not dtypes:
        return None
    # Unsigned 64-bit numbers are held as signed ones in the pieces where they fit.
    is_unsigned = {dtype.kind for dtype in dtypes} == {"i", "u"} and all(
        column.values.min() >= 0 for _, column in pieces if column
    )
    dtype = np.dtype(np.uint64) if is_unsigned else np.result_type(*dtypes)
    parts = [column.values if column else np.zeros(size, dtype) for size, column in pieces]
    values = np.concatenate(parts, dtype=dtype, casting="unsafe")
    if dtype.kind == "O" and len(dtypes) > 1:
        values = _objects(values.tolist())
    if all(column and column.present is None for _, column in pieces):
        return Column(values)
    masks = [
        np.full(size, bool(column)) if column is None or column.present is None else column.present
        for size, column in pieces
    ]
    return Column(values, np.concatenate(masks))
