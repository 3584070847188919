"""The log of what the robot received."""

import base64
import json
import time
from pathlib import Path
from typing import Any

from reins_mcp.errors import InvalidArgumentError


def plain(value: Any) -> Any:
    """Convert a value that JSON cannot encode: bytes to base64, and an array to a list."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value.tolist()


class Journal:
    """The `--log` file, with one JSON line for each message or request. Without a path it does nothing."""

    def __init__(self, path: Path | None) -> None:
        try:
            self._file = path.open("ab", buffering=0) if path else None
        except OSError as error:
            raise InvalidArgumentError(
                f"The log {path} cannot be written: {error.strerror}.", "Give --log another file."
            ) from error

    def record(self, name: str, message: Any) -> None:
        """Append a message with the wall time and the name of its topic, service or action."""
        if self._file:
            entry = {"t": time.time(), "name": name, "message": message}
            self._file.write(json.dumps(entry, default=plain).encode() + b"\n")

    def clear(self) -> None:
        """Empty the file, unless it is a pipe or another stream that cannot seek."""
        if self._file and self._file.seekable():
            self._file.truncate(0)
