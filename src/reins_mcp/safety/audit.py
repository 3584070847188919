"""The audit log: one JSON object on each line, in one file for each run of the server."""

import logging
import os
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from reins_mcp.errors import NotReadyError
from reins_mcp.messages.plain import plain

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


def new_audit_path(home: Path) -> Path:
    """The path for a new log in `home/audit`, named by the UTC time and the process id."""
    return home / "audit" / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%f}Z-{os.getpid()}.jsonl"


class Audit:
    """Appends one robot's entries to the audit log, and keeps the latest in `recent`.

    The robots of a fleet share a `path`. Each value of `more` that is not None goes into every entry.
    """

    def __init__(
        self, home: Path, target: str, mode: str, path: Path | None = None, **more: str | None
    ) -> None:
        self.path = path or new_audit_path(home)
        self.recent: deque[dict[str, Any]] = deque(maxlen=200)
        self.on_entry: Callable[[dict[str, Any]], None] = lambda entry: None
        self._context = {"target": target, "mode": mode} | {key: v for key, v in more.items() if v}

    def require(self, event: str, **fields: Any) -> None:
        """Write an entry, or raise NotReadyError: an action that cannot be audited must not be done."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        entry = plain(
            {"format_version": FORMAT_VERSION, "time": now, "event": event, **self._context, **fields}
        )
        try:
            self._append(orjson.dumps(entry) + b"\n")
        except OSError as error:
            raise NotReadyError(
                f"The audit log {self.path} cannot be written ({error.strerror}), so the write is refused.",
                "Free some disk space, or point REINS_HOME at a writable folder. Stopping still works.",
            ) from error
        self.recent.append(entry)
        self.on_entry(entry)

    def record(self, event: str, **fields: Any) -> None:
        """Write an entry, and only log a failure. For actions that must go on anyway, such as a stop."""
        try:
            self.require(event, **fields)
        except NotReadyError as error:
            logger.error("%s was not audited: %s", event, error.__cause__)

    def _append(self, line: bytes) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.path.open("ab", buffering=0) as file:
            end = file.tell()
            if file.write(line) != len(line):
                # Half a line would spoil the next one too.
                file.truncate(end)
                raise OSError(0, "the disk is full")
