"""JSON objects out of a byte stream that has no delimiter."""

import re
from collections.abc import Callable

import orjson

from reins_mcp.links.writes import Message

MAX_OBJECT_BYTES = 4 * 2**20
# No byte of a longer UTF-8 character is ASCII, so nothing needs decoding before an object is whole.
_STRUCTURE = re.compile(rb'[{}"]')
_IN_STRING = re.compile(rb'["\\]')


class ObjectStream:
    """Splits a byte stream into JSON objects, wherever its chunks are cut. It scans each byte once."""

    def __init__(self, on_malformed: Callable[[str], None], max_bytes: int = MAX_OBJECT_BYTES) -> None:
        self._on_malformed = on_malformed
        self._max_bytes = max_bytes
        self._buffer = bytearray()
        self._scanned = self._depth = 0
        self._in_string = self._in_junk = False

    def feed(self, data: bytes) -> list[Message]:
        """The objects that these bytes complete. Raises OverflowError at one that is too long."""
        self._buffer += data
        objects = []
        while self._find_start():
            is_whole = self._find_end()
            if (self._scanned if is_whole else len(self._buffer)) > self._max_bytes:
                self._buffer.clear()
                raise OverflowError(f"an object is longer than {self._max_bytes} bytes")
            if not is_whole:
                break
            try:
                objects.append(orjson.loads(self._buffer[: self._scanned]))
            except orjson.JSONDecodeError as error:
                self._on_malformed(f"an object is not JSON: {error}")
            del self._buffer[: self._scanned]
            self._scanned = 0
        return objects

    def _find_start(self) -> bool:
        if self._depth:
            return True
        start = self._buffer.find(b"{")
        between = slice(start if start >= 0 else None)
        if self._buffer[between].strip(b" \t\r\n\0") and not self._in_junk:
            self._in_junk = True
            self._on_malformed("there is text between objects")
        del self._buffer[between]
        self._in_junk &= start < 0
        return start >= 0

    def _find_end(self) -> bool:
        while match := (_IN_STRING if self._in_string else _STRUCTURE).search(self._buffer, self._scanned):
            mark, self._scanned = bytes(match[0]), match.end()
            if mark == b"\\":
                self._scanned += 1  # The escaped byte may be yet to come.
            elif mark == b'"':
                self._in_string = not self._in_string
            else:
                self._depth += 1 if mark == b"{" else -1
                if not self._depth:
                    return True
        self._scanned = max(self._scanned, len(self._buffer))
        return False
