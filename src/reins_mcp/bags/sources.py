"""Open whatever a `bag_path` names. Files that have not changed keep what was already read from them."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reins_mcp.bags.bag import Bag, reader_of
from reins_mcp.bags.capture import Capture
from reins_mcp.bags.log import Log, Series, missing_field
from reins_mcp.bags.table import Table
from reins_mcp.errors import InvalidArgumentError, NotFoundError, did_you_mean
from reins_mcp.worker import Progress

Source = str | Capture

_STORAGE = (".db3", ".mcap", ".bag", ".db3.zstd", ".mcap.zstd", ".bag.active")


def open_log(source: Source, progress: Progress | None = None) -> Log:
    if not isinstance(source, str):
        return CaptureLog(source)
    try:
        files = _files(Path(source).expanduser().absolute())
        log = _open(tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in files))
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidArgumentError(f"{source} cannot be read: {error}.") from error
    if isinstance(log, Bag):
        log.progress = progress or (lambda fraction, text: None)
    return log


def _files(path: Path) -> list[Path]:
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_file():
        return [path]
    if not path.is_dir():
        beside = [str(other) for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise NotFoundError(
            f"There is no bag or log {path}.{did_you_mean(str(path), beside)}",
            "Give a path on the machine that runs Reins, or a capture_id of this session.",
        )
    names = {file.name for file in path.iterdir() if file.name.lower().endswith(_STORAGE)}
    # Playing a compressed bag leaves its plain copy beside it, and macOS leaves ._ files on foreign disks.
    names -= {name for name in names if name.startswith(".") or f"{name}.zstd" in names}
    recordings = {re.sub(r"_\d+$", "", name.partition(".")[0]) for name in names}
    if len(recordings) != 1:
        raise InvalidArgumentError(
            f"{path} holds {len(recordings) or 'no'} recordings, not one.",
            f"Name one of: {', '.join(sorted(file.name for file in path.iterdir())[:20])}.",
        )
    return [path / name for name in sorted(names, key=lambda name: (len(name), name))]


@functools.lru_cache(maxsize=4)
def _open(versions: tuple[tuple[Path, int, int], ...]) -> Log:
    files = [file for file, _, _ in versions]
    if any(reader_of(file) for file in files):
        return Bag(files)
    if files[0].name.lower().endswith(_STORAGE):
        raise InvalidArgumentError(
            f"{files[0]} does not start as a bag does.", "It may be empty, or a pointer left by Git LFS."
        )
    return Table(files[0])


class CaptureLog(Log):
    def __init__(self, capture: Capture) -> None:
        super().__init__()
        self._tracks = {topic: track for topic, track in capture.items() if track.times}
        self._start = min((track.times[0] for track in self._tracks.values()), default=0.0)

    def overview(self) -> dict[str, Any]:
        tracks = self._tracks
        return {
            "message_count": sum(len(track.times) for track in tracks.values()),
            "duration_sec": max((track.times[-1] - self._start for track in tracks.values()), default=0.0),
            "topics": [
                {"name": topic, "type": track.type, "count": len(track.times), "fields": list(track.columns)}
                for topic, track in tracks.items()
            ],
        }

    def topics(self) -> list[str]:
        return list(self._tracks)

    def fields(self, topic: str) -> list[str]:
        return list(self._tracks[topic].columns) if topic in self._tracks else []

    def read(self, names: Sequence[str], topic_filter: str | None = None) -> list[Series]:
        return [self._series(*self.qualify(name, topic_filter)) for name in names]

    def _series(self, topic: str, path: str) -> Series:
        if path not in self.fields(topic):
            known = [f"{other}.{field}" for other in self._tracks for field in self.fields(other)]
            raise missing_field(f"{topic}.{path}", known)
        track = self._tracks[topic]
        time = np.array(track.times) - self._start
        return Series(f"{topic}.{path}", time, np.array(track.columns[path]), np.array(track.stamps))
