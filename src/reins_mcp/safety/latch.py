"""The emergency latch: a file, so that it holds across restarts and for every server of one target."""

import hashlib
import json
import logging
from datetime import UTC, datetime
from pathlib import Path

from reins_mcp.errors import NotReadyError
from reins_mcp.settings.home import write_atomically

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


class Latch:
    """The file's presence is the latch; what it holds is for people, so a damaged one still latches."""

    def __init__(self, home: Path, target: str) -> None:
        self._target = target
        name = hashlib.sha256(target.lower().rstrip("/").encode()).hexdigest()[:16]
        self._path = home / "latches" / f"{name}.json"
        self._unsaved = False

    @property
    def is_set(self) -> bool:
        return self._unsaved or self._path.exists()

    def hold(self) -> None:
        """Latch at once, without waiting for the disk."""
        self._unsaved = True

    def save(self) -> bool:
        """Make the latch outlast this process. Returns whether that worked."""
        since = datetime.now(UTC).isoformat(timespec="seconds")
        content = {"format_version": FORMAT_VERSION, "target": self._target, "since": since}
        try:
            write_atomically(self._path, json.dumps(content).encode())
        except OSError as error:
            logger.error("The emergency latch was not saved: %s", error)
            return False
        self._unsaved = False
        return True

    def release(self) -> None:
        try:
            self._path.unlink(missing_ok=True)
        except OSError as error:
            raise NotReadyError(f"The latch {self._path} cannot be removed: {error.strerror}.") from error
        self._unsaved = False
