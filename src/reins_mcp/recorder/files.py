"""One MCAP file of a recording: encoding it, reading it, and closing one that was cut off."""

import io
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import orjson
from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from reins_mcp.recorder.channels import FORMAT_VERSION, METADATA
from reins_mcp.recorder.folder import RecordingFolder
from reins_mcp.recorder.threads import yielding_gil

logger = logging.getLogger(__name__)

_CHUNK_BYTES = 256 * 1024


class Recorded(NamedTuple):
    """One message read from a file, with its Unix time in nanoseconds and its JSON as `data`."""

    topic: str
    type: str
    time_ns: int
    data: bytes


class _Output(io.BytesIO):
    """Holds what the MCAP writer gives until it is taken. Its position is that in the whole file."""

    _taken = 0

    def tell(self) -> int:
        return self._taken + super().tell()

    def take(self) -> bytes:
        data = self.getvalue()
        self._taken += len(data)
        self.seek(0)
        self.truncate()
        return data


class Encoder:
    """Turns messages into the bytes of one file. Each channel is JSON, with a JSON schema."""

    def __init__(self, metadata: Mapping[str, str]) -> None:
        self._output = _Output()
        self._writer = Writer(self._output, chunk_size=_CHUNK_BYTES)
        self._writer.start()
        self._writer.add_metadata(METADATA, {"format_version": str(FORMAT_VERSION), **metadata})
        self._channels: dict[tuple[str, str], int] = {}

    def add(self, topic: str, type_name: str, time_ns: int, data: bytes) -> None:
        """Add a JSON message at a Unix time in nanoseconds. A channel's schema comes from its first
        message.
        """
        if (channel := self._channels.get((topic, type_name))) is None:
            schema = orjson.dumps({"title": type_name, **schema_of(orjson.loads(data))})
            schema_id = self._writer.register_schema(type_name, "jsonschema", schema)
            channel = self._writer.register_channel(topic, "json", schema_id)
            self._channels[topic, type_name] = channel
        self._writer.add_message(channel, time_ns, data, time_ns)

    def take(self, *, is_last: bool) -> bytes:
        """Return the bytes encoded since the last call. They end with a whole chunk, or if last,
        the index.
        """
        if is_last:
            self._writer.finish()  # type: ignore[no-untyped-call]
        else:
            self._writer.flush()  # type: ignore[no-untyped-call]
        return self._output.take()


def schema_of(value: Any) -> dict[str, Any]:
    """A JSON schema that describes a value. An empty list is left out, since its items are not known."""
    if isinstance(value, dict):
        properties = {key: schema_of(item) for key, item in value.items() if item != []}
        return {"type": "object", "properties": properties}
    if isinstance(value, list):
        return {"type": "array", "items": schema_of(value[0] if value else None)}
    return {
        "type": "string" if isinstance(value, str) else "boolean" if isinstance(value, bool) else "number"
    }


class FileReader:
    """Iterates over a file's messages, up to the point where it is cut off.

    `metadata` and `is_whole` are filled in during the iteration.
    """

    def __init__(self, path: Path) -> None:
        self.metadata: dict[str, str] = {}
        self.is_whole = False
        self._path = path

    @property
    def is_newer(self) -> bool:
        """Whether a later version of Reins wrote it in a format that this one does not know."""
        return int(self.metadata.get("format_version", 0)) > FORMAT_VERSION

    def __iter__(self) -> Iterator[Recorded]:
        types: dict[int, str] = {}
        channels: dict[int, tuple[str, str]] = {}
        content = io.BytesIO(self._path.read_bytes())
        try:
            for record in StreamReader(content, validate_crcs=True).records:
                if isinstance(record, records.Message):
                    yield Recorded(*channels[record.channel_id], record.log_time, record.data)
                elif isinstance(record, records.Schema):
                    types[record.id] = record.name
                elif isinstance(record, records.Channel):
                    channels[record.id] = (record.topic, types[record.schema_id])
                elif isinstance(record, records.Metadata) and record.name == METADATA:
                    self.metadata = record.metadata
            self.is_whole = True
        except Exception as error:  # The error depends on where the cut is: in a length, a name or a chunk.
            logger.debug("%s is cut off: %r", self._path, error)


def close_abandoned(folder: RecordingFolder, marker: IO[bytes]) -> None:
    """Repair a recording whose server died, by rewriting its last file with an index.

    `marker` comes from `claim_abandoned`, and is closed here.
    """
    with marker:
        for file in map(Path, folder.files()[-1:]):
            reader, encoder = FileReader(file), None
            for message in yielding_gil(reader):
                if reader.is_newer:
                    return
                encoder = encoder or Encoder(reader.metadata)
                encoder.add(*message)
            if encoder is None:
                file.unlink()
            elif not reader.is_whole:
                _replace(file, Path(folder.draft), encoder.take(is_last=True))
        folder.release(marker)
        folder.remove_if_empty()


def _replace(file: Path, draft: Path, content: bytes) -> None:
    """Replace a file's content, keeping its modification time, by which old files are chosen for deletion."""
    before = file.stat()
    try:
        draft.write_bytes(content)
        os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
