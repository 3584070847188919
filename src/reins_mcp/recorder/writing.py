"""Writing recordings to their files. All of this runs in the recorder's thread."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from reins_mcp.recorder.batch import Batch, Written
from reins_mcp.recorder.buffer import entries_of
from reins_mcp.recorder.files import Encoder
from reins_mcp.recorder.folder import RecordingFolder
from reins_mcp.recorder.quota import BLOCK_BYTES, Quota
from reins_mcp.recorder.threads import yielding_gil

logger = logging.getLogger(__name__)

_MAX_FILE_BYTES = 4_000_000
_OPEN_SHARE = 8
"""The files that one server has open take at most the size limit divided by this."""


class FolderWriter:
    """Appends batches to the MCAP files of their recordings, within the folder's size limit."""

    def __init__(self, root: Path) -> None:
        self._root, self._quota = root, Quota(root)
        self._open: dict[str, _RecordingWriter] = {}

    def write(self, batches: Sequence[Batch]) -> list[Written]:
        """Write each batch, and return an outcome for each. A failure ends only that batch's recording."""
        with suppress(OSError):  # Writing meets the same fault, and reports it.
            self._quota.rescan(self._open)
        return [self._write(batch) for batch in batches]

    def _write(self, batch: Batch) -> Written:
        name = batch.recording_id
        try:
            if name not in self._open:
                self._open[name] = _RecordingWriter(RecordingFolder(self._root, name), self._quota)
            writer = self._open[name]
            writer.write(batch, min(batch.limit_bytes // (_OPEN_SHARE * len(self._open)), _MAX_FILE_BYTES))
            written = Written(has_lost_start=writer.has_lost_start())
            if batch.is_last:
                writer.close()
                del self._open[name]
        except Exception as error:
            is_of_disk = isinstance(error, OSError)
            logger.warning("%s cannot be written: %s", name, error, exc_info=not is_of_disk)
            if failed := self._open.pop(name, None):
                failed.abandon()
            return Written(failure=getattr(error, "strerror", None) or repr(error))
        return written


class _RecordingWriter:
    def __init__(self, folder: RecordingFolder, quota: Quota) -> None:
        self._folder, self._quota = folder, quota
        self._marker: IO[bytes] = folder.claim()
        self._encoder: Encoder | None = None
        self._number = self._size = 0
        self._file = folder.file(0)

    def write(self, batch: Batch, file_bytes: int) -> None:
        """Add to the present file, and close it once it has `file_bytes`."""
        for source, block in batch.blocks:
            for at, key, data in yielding_gil(entries_of(block)):
                if at >= batch.since:
                    self._encoder = self._encoder or Encoder(batch.metadata)
                    self._encoder.add(*source.channel(key), round(at * 1e9) + batch.epoch_ns, data)
        if self._encoder is None:
            return
        data = self._encoder.take(is_last=False)
        is_full = self._size + len(data) >= file_bytes
        if is_full or batch.is_last:
            data += self._encoder.take(is_last=True)
        self._append(data, batch.limit_bytes)
        if is_full:
            self._encoder, self._number, self._size = None, self._number + 1, 0
            self._file = self._folder.file(self._number)

    def has_lost_start(self) -> bool:
        return self._number > 0 and not os.path.exists(self._folder.file(0))

    def close(self) -> None:
        self._folder.release(self._marker)
        self._quota.measure(self._folder.name)

    def abandon(self) -> None:
        """The marker stays, so that the last file is given its index once the disk works again."""
        self._marker.close()
        self._folder.remove_if_empty()

    def _append(self, data: bytes, limit_bytes: int) -> None:
        if not data:
            return
        is_new = self._size == 0
        self._quota.make_room(len(data) + 2 * BLOCK_BYTES * is_new, limit_bytes)
        with open(self._file, "xb" if is_new else "r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(data)
        self._size += len(data)
        if is_new:
            self._quota.measure(self._folder.name)
        else:
            self._quota.grow(self._folder.name, len(data))
