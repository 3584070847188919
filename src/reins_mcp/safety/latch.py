"""The emergency latch: a file, so that it holds across restarts and for every server of one robot."""

import hashlib
import json
import logging
import os
import secrets
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from reins_mcp.errors import NotReadyError, SafetyStopError
from reins_mcp.settings.addresses import may_be_same_robot, scopes_overlap
from reins_mcp.settings.home import locked, write_atomically

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_LOCK_WAIT_SEC = 0.5

Setter = Literal["agent", "person"]


def latched_error() -> SafetyStopError:
    """The error that ends a command when another server sets this robot's emergency stop."""
    return SafetyStopError(
        "The emergency stop was set by another server of this robot.", stop_reason="emergency_stop"
    )


class Latch:
    """Reins' emergency stop for one robot. It is set for as long as its file exists.

    The file says who set it; if it is damaged, a person is assumed. `scope` is the target's, and tells apart
    the robots at one address. A latch with no scope holds for all of them.
    """

    def __init__(self, home: Path, target: str, scope: str = "") -> None:
        self._target, self._scope = target, scope
        name = hashlib.sha256((_spelt(target) + f" {scope}" * bool(scope)).encode()).hexdigest()[:16]
        self._home, self._folder = home, home / "latches"
        self._path = self._folder / f"{name}.json"
        self._of_others: set[str] = set()
        """The files that are known to be other robots'. A file's name follows from its robot."""
        self._unsaved: Setter | None = None
        self.read_problem = ""
        """A sentence, while the latch counts as set because its folder cannot be listed."""

    @property
    def is_set(self) -> bool:
        """Whether this or any other server has set the emergency stop. Reads the disk."""
        return self.set_by is not None

    @property
    def set_by(self) -> Setter | None:
        """Who set the latch: `agent`, `person` (also if both did), or None if it is not set."""
        setters = {self._unsaved, *self._files().values()}
        return "person" if "person" in setters else "agent" if "agent" in setters else None

    @property
    def mark(self) -> str:
        """A text that changes whenever a server saves the latch, even if it was set already."""
        digest = hashlib.sha256()
        for path in sorted(self._files()):
            with suppress(OSError):
                digest.update(path.read_bytes())
        return digest.hexdigest()

    def hold(self, by: Setter = "agent") -> None:
        """Set the latch in this process at once, without waiting for the disk. `save` writes the file."""
        self._unsaved = "person" if self.set_by == "person" else by

    def save(self) -> bool:
        """Make the latch outlast this process. Returns whether that worked."""
        since, by = datetime.now(UTC).isoformat(timespec="seconds"), self.set_by or "agent"
        content = {"format_version": FORMAT_VERSION, "target": self._target, "since": since, "by": by}
        content |= {"id": secrets.token_hex(8), **({"scope": self._scope} if self._scope else {})}
        try:
            with ExitStack() as stack:
                with suppress(OSError):  # A frozen server may hold the lock, and the latch cannot wait.
                    stack.enter_context(locked(self._home, "latches", _LOCK_WAIT_SEC))
                write_atomically(self._path, json.dumps(content).encode())
        except OSError as error:
            logger.error("The emergency latch was not saved: %s", error)
            return False
        # A person may have locked while the file was being written.
        self._unsaved = None if self._unsaved in (by, "agent") else self._unsaved
        return True

    def release(self, check: Callable[[], None] = lambda: None) -> None:
        """Clear the latch for every server. Raises NotReadyError if its files cannot be removed.

        `check` runs under the lock, and should raise if this is no longer the latch that was to be released.
        """
        try:
            with locked(self._home, "latches", 0):
                check()
                for path in {self._path, *self._files()}:
                    path.unlink(missing_ok=True)
        except OSError as error:
            raise NotReadyError(f"The latch {self._path} cannot be removed: {error.strerror}.") from error
        self._unsaved = None

    def _files(self) -> dict[Path, Setter]:
        """This target's file, and those of other addresses that may reach the same robot.

        While the folder cannot be listed, it may hold a person's latch, and so it counts as one.
        """
        self.read_problem = ""
        try:
            names = set(os.listdir(self._folder)) - self._of_others  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            self.read_problem = f"It counts as set while {self._folder} cannot be read: {error.strerror}."
            return {self._path: "person"}
        paths = (self._folder / name for name in names if name.endswith(".json"))
        return {path: by for path in paths if (by := self._read(path))}

    def _read(self, path: Path) -> Setter | None:
        try:
            content = json.loads(path.read_bytes())
            if path != self._path and not self._is_this_robot(content["target"], content.get("scope", "")):
                self._of_others.add(path.name)
                return None
            return "agent" if content.get("by", "agent") == "agent" else "person"
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return "person" if path == self._path else None

    def _is_this_robot(self, target: str, scope: str) -> bool:
        is_here = _spelt(target) == _spelt(self._target) or may_be_same_robot(target, self._target)
        return is_here and scopes_overlap(scope, self._scope)


def _spelt(target: str) -> str:
    return target.lower().rstrip("/")
