"""Where the values lie in a ROS payload, so that numpy can gather them from many payloads at once.

Two payloads of one length have their values in the same places if their strings and arrays have the same
lengths. A `Layout` is made from one payload, and `fits` compares those bytes of the others.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins_mcp.bags.decoding import RosDecoder
from reins_mcp.bags.scan import Integers
from reins_mcp.messages.picking import ITEM_NAMES, NAME_LISTS

_MAX_COMPARED_BYTES = 4096
_MAX_FIELDS = 4096
_FORMATS = {"bool": "?", "byte": "i1", "char": "u1"}
_NAMING = frozenset({*ITEM_NAMES, *NAME_LISTS})
_ALL_BITS, _NOT_ASCII = 0xFF, 0x80


class UnsuitableError(Exception):
    """No `Layout` can be made for this payload, so it must be deserialized in the ordinary way."""


@dataclass(slots=True)
class Number:
    """The byte offset and the type of one number in a payload."""

    at: int
    dtype: np.dtype[Any]


class Text(str):
    """A string from the payload that the layout was made from, with its byte offset and size."""

    __slots__ = ("at", "size")
    at: int
    size: int


@dataclass(slots=True)
class Numbers:
    """The byte offset, the item type and the length of an array of numbers in a payload."""

    at: int
    dtype: np.dtype[Any]
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Number:
        return Number(self.at + range(self.count)[index] * self.dtype.itemsize, self.dtype)


class Layout:
    """The byte offsets of all values in a payload that the decoder accepts.

    The decoder would also accept every payload that `fits`. With `by_name`, payloads fit only if their joints
    and frames have the same names.
    """

    def __init__(self, decoder: RosDecoder, payload: bytes, by_name: bool) -> None:
        self._store, self._is_cdr, self._payload = decoder.store, decoder.is_cdr, payload
        self._by_name = by_name
        self._masks: dict[int, int] = {}
        self._fields = 0
        self._origin = self._at = 4 if self._is_cdr else 0
        if self._is_cdr:
            if payload[0]:
                raise UnsuitableError  # It is compressed.
            self._compare(0, 2)
        self._is_big_endian = self._is_cdr and not payload[1]
        self.tree = self._message(decoder.name)
        """The message, with a `Number`, `Numbers` or `Text` in place of each value."""
        if self._is_cdr and len(payload) - self._at > 3:
            self._compare(self._at, len(payload) - self._at)
        self._places = np.array(list(self._masks), np.int64)
        self._bits = np.array(list(self._masks.values()), np.uint8)
        self._expected = np.frombuffer(payload, np.uint8)[self._places] & self._bits
        self._payload = b""

    def fits(self, data: bytes, starts: Integers) -> NDArray[np.bool_]:
        """Return a mask of the payloads at `starts` that have this layout. All must be as long as
        the first.
        """
        found = np.frombuffer(data, np.uint8).take(self._places[:, None] + starts)
        return ~((found & self._bits[:, None]) != self._expected[:, None]).any(axis=0)  # type: ignore[no-any-return]

    def _compare(self, at: int, size: int, bits: int = _ALL_BITS) -> None:
        if len(self._masks) + size > _MAX_COMPARED_BYTES:
            raise UnsuitableError
        self._masks |= dict.fromkeys(range(at, at + size), bits)

    def _take(self, size: int, count: int = 1) -> int:
        """The place of the next values, which CDR aligns to their size."""
        at = self._at + (-(self._at - self._origin) % size if self._is_cdr and count else 0)
        self._at = at + size * count
        self._fields += 1
        if self._at > len(self._payload) or self._fields > _MAX_FIELDS:
            raise UnsuitableError
        return at

    def _length(self) -> int:
        self._compare(at := self._take(4), 4)
        return int.from_bytes(self._payload[at : at + 4], "big" if self._is_big_endian else "little")

    def _message(self, name: str) -> dict[str, Any]:
        fields = self._store.get_msgdef(name).fields
        if not self._is_cdr and fields[0][0] == "structure_needs_at_least_one_member":
            return {}
        return {field: self._value(field, *description) for field, description in fields}

    def _value(self, field: str, kind: Any, detail: Any) -> Any:
        if kind.name == "NAME":
            return self._message(detail)
        if kind.name == "BASE":
            if detail[0] == "string":
                return self._text(field)
            dtype = self._dtype(detail[0])
            return Number(self._take(dtype.itemsize), dtype)
        (item_kind, item), count = detail
        count = self._length() if kind.name == "SEQUENCE" else count
        if item_kind.name == "BASE" and item[0] != "string":
            dtype = self._dtype(item[0])
            return Numbers(self._take(dtype.itemsize, count), dtype, count)
        if count > _MAX_FIELDS:
            raise UnsuitableError
        return [self._value(field, item_kind, item) for _ in range(count)]

    def _dtype(self, name: str) -> np.dtype[Any]:
        return np.dtype(_FORMATS.get(name, name)).newbyteorder(">" if self._is_big_endian else "<")

    def _text(self, field: str) -> Text:
        length = self._length()
        at, size = self._take(1, length), length - self._is_cdr
        spelt = self._payload[at : at + size]
        # Any other ASCII is valid text too. Beyond ASCII, only the same bytes are known to be.
        may_differ = spelt.isascii() and not (self._by_name and field in _NAMING)
        self._compare(at, size, _NOT_ASCII if may_differ else _ALL_BITS)
        self._compare(at + size, length - size)
        text = Text(spelt.decode(errors="replace"))
        text.at, text.size = at, size
        return text


def gather(place: Number | Text, data: bytes, starts: Integers) -> NDArray[Any]:
    """Read the value at `place` from each payload in `data`. `starts` has the payloads' byte offsets."""
    if isinstance(place, Number):
        dtype = np.dtype("u1") if place.dtype.kind == "b" else place.dtype
        everywhere = np.ndarray((len(data) - dtype.itemsize + 1,), dtype, data, strides=(1,))
        values: NDArray[Any] = everywhere[starts + place.at]
        return values != 0 if place.dtype.kind == "b" else values
    spelt = [data[at : at + place.size] for at in (starts + place.at).tolist()]
    texts = {each: each.decode() for each in set(spelt)}
    return np.array([texts[each] for each in spelt], object)
