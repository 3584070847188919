"""The fields that queries have decoded, kept on disk as Parquet files.

An entry is a folder with `entry.json` and its files. It gets its name only when it is complete, so several
servers can share the cache, and a worker that is killed leaves no entry that is half written.
"""

import contextlib
import hashlib
import importlib.metadata
import json
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

VERSION = 1

_ENTRY, _WORK = "entry.json", "work-"
_ABANDONED_SEC = 3600
_RELEASE = importlib.metadata.version("reins-mcp")


def key_of(*parts: object) -> str:
    """Hash the parts into a cache key. It includes Reins' version, as another release may decode
    differently.
    """
    return hashlib.sha256(ascii((VERSION, _RELEASE, parts)).encode()).hexdigest()[:32]


def work_name() -> str:
    """Return a unique name for a temporary folder, with this process's id in it."""
    return f"{_WORK}{os.getpid()}-{secrets.token_hex(6)}"


class Cache:
    """The cache in one folder, which is created if it is missing. Write an entry with `begin`, then
    `finish`.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._has_grown = False

    def entries(self, key: str) -> Iterator[tuple[Path, dict[str, Any]]]:
        """Yield the folder and the `about` data of each complete entry under a key."""
        for folder in self._folder.glob(f"{key}-*"):
            try:
                stored = json.loads((folder / _ENTRY).read_bytes())
                is_whole = stored["version"] == VERSION and stored["files"] == _sizes(folder)
            except (OSError, ValueError, KeyError, TypeError):
                is_whole = False
            if is_whole:
                yield folder, stored["about"]

    def begin(self) -> Path:
        """A new folder for the files of an entry."""
        self._has_grown = True
        (folder := self._folder / work_name()).mkdir()
        return folder

    def finish(self, work: Path, key: str, about: dict[str, Any]) -> Path:
        """Make a folder from `begin` a complete entry under `key`, store `about` in it, and return its new
        path.
        """
        (work / _ENTRY).write_text(json.dumps({"version": VERSION, "files": _sizes(work), "about": about}))
        return work.rename(self._folder / f"{key}-{secrets.token_hex(4)}")

    def trim(self, most_bytes: int) -> None:
        """If anything was added, remove abandoned work folders and the least recently used entries over the
        limit.
        """
        kept = []
        for folder in list(self._folder.iterdir()) if self._has_grown else ():
            with contextlib.suppress(OSError, ValueError):  # Another server may be trimming too.
                if not folder.name.startswith(_WORK):
                    size = sum(file.stat().st_size for file in folder.iterdir())
                    kept.append((folder.stat().st_mtime_ns, size, folder))
                elif _is_abandoned(folder):
                    shutil.rmtree(folder)
        total = 0
        for _, size, folder in sorted(kept, reverse=True):
            if total + size > most_bytes:
                shutil.rmtree(folder, ignore_errors=True)
            else:
                total += size


def _sizes(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in folder.iterdir() if file.name != _ENTRY}


def _is_abandoned(work: Path) -> bool:
    if sys.platform != "win32":
        try:
            os.kill(int(work.name.split("-")[1]), 0)
        except ProcessLookupError:
            return True
    return time.time() - work.stat().st_mtime > _ABANDONED_SEC
