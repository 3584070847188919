"""Keeping the folder of recordings within its size, by deleting the oldest files."""

import errno
import math
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from reins_mcp.recorder.folder import MARKER, RecordingFolder, command_of, names_in, remove_file
from reins_mcp.recorder.threads import yielding_gil

MAX_RECORDINGS = 2000
BLOCK_BYTES = 4096
"""What a folder takes on the disk, and the most that a file takes beyond its length."""


class Quota:
    """Tracks the disk space that recordings take, and deletes the oldest files to make room.

    It remembers the sizes of closed recordings, so that checking a full folder takes one listing.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._total = 0
        self._sizes: dict[str, int] = {}
        self._oldest: dict[str, float] = {}
        """When each recording's first file was last written. Infinite if that file is still in use."""
        self._marked: set[str] = set()

    def rescan(self, own: Collection[str]) -> None:
        """Update the sizes for what others have written or deleted. `own` names this server's open
        recordings.
        """
        gone, new = set(self._sizes), set()
        for name in names_in(self._root):
            if name in gone:
                gone.remove(name)
            else:
                new.add(name)
        marked = {name.removesuffix(MARKER) for name in new if name.endswith(MARKER)}
        changed = gone | new | marked | self._marked
        self._marked = marked
        for name in yielding_gil(filter(command_of, changed.difference(own)), 4):
            self.measure(name)

    def measure(self, name: str) -> list[str]:
        """Bring one recording's size up to date, and give its files."""
        folder, stats = RecordingFolder(self._root, name), []
        for file in (files := folder.files()):
            with suppress(FileNotFoundError):
                stats.append(os.stat(file))
        self._total -= self._sizes.pop(name, 0)
        self._oldest.pop(name, None)
        if stats:
            self._sizes[name] = BLOCK_BYTES + sum(stat.st_size + BLOCK_BYTES for stat in stats)
            self._total += self._sizes[name]
            is_in_use = len(stats) == 1 and folder.is_being_written()
            self._oldest[name] = math.inf if is_in_use else stats[0].st_mtime
        return files

    def grow(self, name: str, size: int) -> None:
        """Count `size` more bytes for a recording, without reading the disk."""
        self._sizes[name] = self._sizes.get(name, 0) + size
        self._total += size

    def make_room(self, size: int, limit: int) -> None:
        """Delete the oldest files until `size` more bytes fit within `limit`. Raises OSError if
        they cannot.
        """
        while self._total + size > limit or len(self._sizes) > MAX_RECORDINGS:
            name = min(self._oldest, key=self._oldest.__getitem__, default=None)
            if name is None or (believed := self._oldest[name]) == math.inf or size > limit:
                raise OSError(errno.EDQUOT, "recorder.max_disk_mb leaves no room for it")
            # Another server may have deleted that file already.
            files = self.measure(name)
            if self._oldest.get(name) == believed:
                remove_file(files[0])
                if len(files) == 1:
                    RecordingFolder(self._root, name).remove_if_empty()
                self.measure(name)
