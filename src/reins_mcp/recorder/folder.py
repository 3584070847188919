"""The folder of recordings, which several servers may share.

A recording is the folder `ID`, with the files `ID_0.mcap`, `ID_1.mcap` and so on. Beside it lies `ID.open`
until its last file is closed. The server that writes the recording holds a lock on that marker.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

MARKER = ".open"
_ID = re.compile(r"rec-\d{8}T\d{6}-([\w-]+)")


def recordings_folder(home: Path) -> Path:
    """The folder under Reins' home that holds all flight recordings."""
    return home / "recordings"


def new_id(command_id: str) -> str:
    """A recording_id, made of the current UTC time and the command's id."""
    return f"rec-{datetime.now(UTC):%Y%m%dT%H%M%S}-{command_id}"


def command_of(name: str) -> str | None:
    """The command_id within a recording_id. None for any other text."""
    return match[1] if (match := _ID.fullmatch(name)) else None


def names_in(folder: Path | str) -> Iterator[str]:
    """The names of a folder's entries. There are none if the folder does not exist."""
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        yield from (entry.name for entry in entries)


class RecordingFolder:
    """One recording's folder, with its files and its marker.

    Its paths are strings. pathlib interns every name that it sees, and each recording has new ones. That
    grows Python's table of interned strings, and Python 3.12 never frees them.
    """

    def __init__(self, root: Path, name: str) -> None:
        self.name, self._root = name, root
        self.path = os.path.join(root, name)
        self._marker = self.path + MARKER
        self.draft = os.path.join(self.path, ".draft")
        """The temporary file that is used while a cut-off file is rewritten."""

    def file(self, number: int) -> str:
        """The path of the MCAP file with this number, counted from 0."""
        return os.path.join(self.path, f"{self.name}_{number}.mcap")

    def files(self) -> list[str]:
        """The paths of the MCAP files, oldest first."""
        matches = (re.fullmatch(r"(.+)_(\d+)\.mcap", name) for name in names_in(self.path))
        numbers = sorted(int(match[2]) for match in matches if match and match[1] == self.name)
        return [self.file(number) for number in numbers]

    def claim(self) -> IO[bytes]:
        """Create the folder, and return its marker file, open and locked.

        The recording counts as being written until that file is closed.
        """
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = open(self._marker, "xb")  # noqa: SIM115
        try:
            # On a file system without locks, other servers cannot take the marker either.
            _try_lock(marker)
            os.mkdir(self.path, mode=0o700)
        except OSError:
            self.release(marker)
            raise
        return marker

    def claim_abandoned(self) -> IO[bytes] | None:
        """Lock and return the marker if the recording was never closed and has no writer. Otherwise None."""
        # The folder is made once its writer has the lock, so this cannot take the lock before the writer.
        with suppress(OSError):
            if os.path.isdir(self.path):
                marker = open(self._marker, "r+b")  # noqa: SIM115
                if _try_lock(marker):
                    return marker
                marker.close()
        return None

    def release(self, marker: IO[bytes]) -> None:
        """Mark the recording as closed."""
        marker.close()
        remove_file(self._marker)

    def is_being_written(self) -> bool:
        """Whether a running server holds the lock on the marker."""
        if abandoned := self.claim_abandoned():
            abandoned.close()
        return not abandoned and os.path.exists(self._marker)

    def remove_if_empty(self) -> None:
        """Delete a leftover draft, and then the folder and the marker if no other file remains."""
        with suppress(OSError):
            remove_file(self.draft)
            os.rmdir(self.path)
            remove_file(self._marker)


def remove_file(path: str) -> None:
    """Delete a file, unless it has gone already."""
    with suppress(FileNotFoundError):
        os.unlink(path)


def _try_lock(file: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
