"""The folder of recordings, which several servers may share.

A recording is the folder `ID`, with the files `ID_0.mcap`, `ID_1.mcap` and so on. Beside it lies `ID.open`
until its last file is closed. The server that writes the recording holds a lock on that marker.
"""

import os
import re
import sys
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


def names_in(folder: Path) -> list[str]:
    """The names of a folder's entries. Empty if the folder does not exist."""
    try:
        return os.listdir(folder)  # noqa: PTH208 - A Path for each name would cost ten times as much.
    except (FileNotFoundError, NotADirectoryError):
        return []


def marker_of(folder: Path) -> Path:
    """The path of the `.open` file that marks a recording as not yet closed."""
    return folder.with_name(folder.name + MARKER)


def file_of(folder: Path, number: int) -> Path:
    """The path of a recording's MCAP file with this number, counted from 0."""
    return folder / f"{folder.name}_{number}.mcap"


def files_of(folder: Path) -> list[Path]:
    """A recording's files, oldest first."""
    matches = (re.fullmatch(r"(.+)_(\d+)\.mcap", name) for name in names_in(folder))
    numbers = sorted(int(match[2]) for match in matches if match and match[1] == folder.name)
    return [file_of(folder, number) for number in numbers]


def claim(folder: Path) -> IO[bytes]:
    """Create a new recording's folder, and return its marker file, open and locked.

    The recording counts as being written until that file is closed.
    """
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker = marker_of(folder).open("xb")
    try:
        # On a file system without locks, other servers cannot take the marker either.
        _try_lock(marker)
        folder.mkdir(mode=0o700)
    except OSError:
        release(folder, marker)
        raise
    return marker


def claim_abandoned(folder: Path) -> IO[bytes] | None:
    """Lock and return the marker of a recording that was never closed and has no writer. Otherwise None."""
    # The folder is made once its writer has the lock, so this cannot take the lock before the writer does.
    with suppress(OSError):
        if folder.is_dir():
            marker = marker_of(folder).open("r+b")
            if _try_lock(marker):
                return marker
            marker.close()
    return None


def release(folder: Path, marker: IO[bytes]) -> None:
    """Mark a recording as closed."""
    marker.close()
    marker_of(folder).unlink(missing_ok=True)


def is_being_written(folder: Path) -> bool:
    """Whether a running server holds the lock on a recording's marker."""
    if abandoned := claim_abandoned(folder):
        abandoned.close()
    return not abandoned and marker_of(folder).exists()


def remove_if_empty(folder: Path) -> None:
    """Delete a recording's leftover draft, and then its folder and marker if no other file remains."""
    with suppress(OSError):
        draft_of(folder).unlink(missing_ok=True)
        folder.rmdir()
        marker_of(folder).unlink(missing_ok=True)


def draft_of(folder: Path) -> Path:
    """The path of the temporary file that is used while a cut-off file is rewritten."""
    return folder / ".draft"


def _try_lock(file: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
