"""A file that reports how far it has been read."""

import io
import os
from pathlib import Path
from typing import Any

from reins_mcp.worker import Progress

_STEP = 0.02


class _ReportingFile(io.FileIO):
    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress = progress
        self._message = f"Reading {path.name}"
        self._size = max(os.fstat(self.fileno()).st_size, 1)
        self._reported = -1.0

    def readinto(self, buffer: Any, /) -> int | None:
        done = min(self.tell() / self._size, 1.0)
        if done >= self._reported + _STEP:
            self._reported = done
            self._progress(done, self._message)
        return super().readinto(buffer)


def open_reporting(path: Path, progress: Progress | None) -> io.BufferedReader:
    """Open a file for binary reading. It calls `progress` after about every 2% that is read."""
    return io.BufferedReader(_ReportingFile(path, progress) if progress else io.FileIO(path))
