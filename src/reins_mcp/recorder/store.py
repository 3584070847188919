"""The recordings of one server. The event loop hands their blocks to a thread, and never touches the disk."""

import asyncio
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from reins_mcp.errors import NotFoundError
from reins_mcp.recorder.batch import Batch, Written
from reins_mcp.recorder.folder import MARKER, RecordingFolder, command_of, names_in, recordings_folder
from reins_mcp.recorder.recording import Recording
from reins_mcp.recorder.threads import DiskThread

if TYPE_CHECKING:
    from reins_mcp.recorder.writing import FolderWriter

logger = logging.getLogger(__name__)

WRITE_SEC = 0.5
WRITE_TIMEOUT_SEC = 2.0
"""How long a result waits for its recording. A write that takes longer counts as a stalled disk."""
MAX_BACKLOG = 32

_stores: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, Path], "Store"] = WeakValueDictionary()


def store_in(home: Path) -> "Store":
    """The store for a home folder on this event loop. The robots of a fleet share it, and so one thread."""
    key = (asyncio.get_running_loop(), home)
    store = _stores[key] = _stores.get(key) or Store(recordings_folder(home))
    return store


class Store:
    """Writes the open recordings to disk every `WRITE_SEC`, in a thread, and finds finished ones."""

    def __init__(self, root: Path) -> None:
        self.open: dict[str, Recording] = {}
        """By command_id, the recordings that are not yet wholly written."""
        self._root = root
        self._writing_thread, self._closing_thread = DiskThread(), DiskThread()
        self._writer: FolderWriter | None = None
        self._writing: asyncio.Task[None] | None = None
        self._closing: asyncio.Future[None] | None = None
        self._hurry = asyncio.Event()
        self._is_stalled = False

    def close_abandoned(self) -> None:
        """In the background and once only, close the recordings of servers that died."""
        loop = asyncio.get_running_loop()
        self._closing = self._closing or loop.run_in_executor(self._closing_thread, self._close_all_abandoned)

    def add(self, command_id: str, recording: Recording) -> None:
        """Start writing a recording. It fails at once if the disk has stalled and too many others wait."""
        if self._is_stalled and sum(each.is_ended for each in self.open.values()) >= MAX_BACKLOG:
            recording.fail("the disk has stalled")
            return
        if self._is_stalled:
            recording.warn_of_delay()
        self.open[command_id] = recording
        self.write_soon()

    def write_soon(self) -> None:
        """Start writing the recordings that have just begun or ended, without waiting for the next period."""
        self._hurry.set()
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._keep_writing())

    async def flush(self, command_ids: Iterable[str]) -> None:
        """Wait briefly until all that these recordings hold is written. One that is late gets a warning."""
        waits = {self.open[name].written(): self.open[name] for name in command_ids if name in self.open}
        if waits and not self._is_stalled:
            self.write_soon()
            await asyncio.wait(waits, timeout=WRITE_TIMEOUT_SEC)
        for wait, recording in waits.items():
            if not wait.done():
                recording.warn_of_delay()

    async def find(self, name: str) -> Path:
        """The folder of the recording with this recording_id or command_id, whichever server made it."""
        command_id = command_of(name) or name
        await self.flush([command_id])
        loop = asyncio.get_running_loop()
        if folder := await loop.run_in_executor(self._closing_thread, self._find, command_id):
            return folder
        raise NotFoundError(
            f"There is no recording of {name:.100}.",
            "It could not be written, or was deleted to keep within recorder.max_disk_mb. The recordings "
            f"that are kept are in {self._root}.",
        )

    async def _keep_writing(self) -> None:
        due = time.monotonic() + WRITE_SEC
        while self.open:
            self._hurry.clear()
            if is_due := time.monotonic() >= due - 0.01:
                due = time.monotonic() + WRITE_SEC
            await self._write({name: each for name, each in self.open.items() if is_due or each.is_urgent})
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurry.wait(), due - time.monotonic() if self.open else 0)

    async def _write(self, recordings: dict[str, Recording]) -> None:
        batches = [recording.take() for recording in recordings.values()]
        try:
            writing = asyncio.get_running_loop().run_in_executor(self._writing_thread, self._save, batches)
            if not (await asyncio.wait([writing], timeout=WRITE_TIMEOUT_SEC))[0]:
                self._is_stalled = True
                for recording in self.open.values():
                    recording.warn_of_delay()
            outcomes = await writing
        except Exception as error:
            logger.exception("The flight recorder failed")
            outcomes = [Written(failure=repr(error))] * len(batches)
        self._is_stalled = False
        for (name, recording), batch, written in zip(recordings.items(), batches, outcomes, strict=True):
            recording.note(batch, written)
            if recording.is_closed:
                del self.open[name]

    # These run in the threads, and import the MCAP library there when it is first needed.

    def _save(self, batches: Sequence[Batch]) -> list[Written]:
        from reins_mcp.recorder.writing import FolderWriter

        self._writer = self._writer or FolderWriter(self._root)
        return self._writer.write(batches)

    def _find(self, command_id: str) -> Path | None:
        for name in names_in(self._root):
            if name.endswith(command_id) and command_of(name) == command_id:
                _close_if_abandoned(folder := RecordingFolder(self._root, name))
                return Path(folder.path) if folder.files() else None
        return None

    def _close_all_abandoned(self) -> None:
        with suppress(OSError):
            for name in list(names_in(self._root)):
                if name.endswith(MARKER) and command_of(recording_id := name.removesuffix(MARKER)):
                    _close_if_abandoned(RecordingFolder(self._root, recording_id))


def _close_if_abandoned(folder: RecordingFolder) -> None:
    if marker := folder.claim_abandoned():
        from reins_mcp.recorder.files import close_abandoned

        try:
            close_abandoned(folder, marker)
        except Exception as error:  # Reins still reads the file as it is.
            logger.warning("%s could not be closed: %r", folder.path, error)
