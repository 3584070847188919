"""A recording: a command that only listens, and ends with a bag."""

import asyncio
import contextlib
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from reins_mcp.errors import (
    InvalidArgumentError,
    NotReadyError,
    ReinsError,
    SensorStaleError,
    UnreachableError,
)
from reins_mcp.links.relay import RelaySession
from reins_mcp.links.session import BULKY_TYPES
from reins_mcp.messages.definitions import Definition, Definitions
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.commands import Command, State
from reins_mcp.worker import Worker

logger = logging.getLogger(__name__)

_FIRST_MESSAGE_SEC = 30
_BATCH_SEC = 0.1
_LATCHED_SEC = 1.5
_MATCH_SEC = 0.3
"""The time that a new subscription takes to meet its publishers."""
_BACKLOG = 100_000
_BULKY_WEIGHT = 1000
_WRITING = "reins_mcp.bags.writing"


def bag_path(robot: Robot, wanted: str | None, ros_version: int, command_id: str) -> Path:
    """The path for a new bag. Raises InvalidArgumentError if something is already there.

    A relative path is under `bags` in Reins' home. If `wanted` is a folder, the bag gets a new name in it.
    """
    path = robot.home / "bags" / Path(wanted or "").expanduser()
    if not wanted or wanted.endswith("/") or (path.is_dir() and not (path / "metadata.yaml").exists()):
        path /= f"{datetime.now():%Y-%m-%d-%H-%M-%S}-{command_id[-4:]}"
    if ros_version == 1 and path.suffix != ".bag" and not path.exists():
        path = path.with_name(f"{path.name}.bag")
    if path.exists() or path.is_symlink():
        raise InvalidArgumentError(
            f"{path} exists, and nothing is overwritten.", "Choose another output_path."
        )
    return path


class Recording(ABC):
    """One `record_bag` command. `topics` gives each topic's type, and a subclass does the recording."""

    mode: str

    def __init__(self, robot: Robot, topics: Mapping[str, str], duration_sec: float) -> None:
        summary = f"Record {', '.join(topics)} for {duration_sec:g} s."
        self.command = Command("record_bag", summary, self._report)
        self.command.only_listens = True
        self.robot, self.topics, self.duration_sec = robot, topics, duration_sec
        self.path = Path()
        self.outcome: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.worker = Worker()
        """A separate worker, so that a long or cancelled analysis does not affect the recording."""

    @abstractmethod
    async def begin(self) -> None:
        """Start recording, and return once messages are being kept."""

    @abstractmethod
    async def record(self) -> None:
        """Go on until the time is up or the command is ended, and leave the bag at `path`."""

    async def finish(self) -> None:
        """Record to the end, count the bag's messages, and finish the command. An empty bag is a failure."""
        error: ReinsError | None = None
        try:
            await self.record()
            await self._count()
            if self.path.suffix in (".mcap", ".db3"):
                self.warnings.append(
                    f"{self.path} is a folder, as ROS 2 bags are. export_recording writes one file."
                )
            heard = {topic["name"] for topic in self.outcome["topics"] if topic["count"]}
            self.warnings += [f"Nothing came on {topic}." for topic in self.topics if topic not in heard]
            if not heard:
                raise SensorStaleError("The bag is empty: none of the topics was published.")
        except NotReadyError as failure:
            error = NotReadyError(f"{failure} {await self._what_was_kept()}", failure.remediation)
        except ReinsError as failure:
            error = failure
        except Exception as failure:
            logger.exception("A recording failed")
            error = ReinsError(f"The recording failed inside Reins: {failure!r}.")
        await self.worker.close()
        self.command.end(error)
        self.command.finish(error or self.command.ending.result())

    async def _count(self) -> None:
        found = await self.worker.run("reins_mcp.signals.reports:inspect_log", str(self.path))
        topics = [{key: topic[key] for key in ("name", "type", "count")} for topic in found["topics"]]
        self.outcome |= {key: found[key] for key in ("message_count", "duration_sec")} | {"topics": topics}

    async def _what_was_kept(self) -> str:
        await self.worker.close()  # What it has not written is lost, and it may hold a database's lock.
        try:
            await self._count()
        except ReinsError:
            return "Nothing in it can be read."
        return f"It holds the first {self.outcome['message_count']} messages."

    def _report(self) -> dict[str, Any]:
        names = {"bag_handle": self.command.id, "bag_path": str(self.path), "mode": self.mode}
        return names | self.outcome | {"warnings": self.warnings}


class Recordings:
    """The bag recordings that are running for one robot."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._running: dict[asyncio.Task[None], Recording] = {}
        self._starting: list[Recording] = []

    async def start(self, recording: Recording, output_path: str | None) -> Command:
        """Choose the bag's path, begin recording, and return the command, which goes on in the background."""
        robot, command = self._robot, recording.command
        robot.gate.commands.check_free(frozenset())
        recording.path = bag_path(robot, output_path, (await robot.link.reader()).ros_version, command.id)
        if any(other.path == recording.path for other in (*self._running.values(), *self._starting)):
            raise InvalidArgumentError(f"{recording.path} is being recorded.", "Choose another output_path.")
        self._starting.append(recording)
        try:
            await recording.begin()
        except BaseException:
            await recording.worker.close()
            raise
        finally:
            self._starting.remove(recording)
        command.state = State.MONITORING
        robot.gate.commands.add(command)
        robot.gate.audit.record(
            "recording", command_id=command.id, summary=command.summary, mode=recording.mode
        )
        task = asyncio.create_task(recording.finish())
        self._running[task] = recording
        task.add_done_callback(self._running.pop)
        return command

    async def close(self) -> None:
        """End every recording early, and wait until its bag is complete."""
        for recording in self._running.values():
            recording.command.end(None)
        await asyncio.gather(*self._running)


class LinkRecording(Recording):
    """Records a bag on this machine, from the messages that come over the link.

    A relay passes on each message as it was serialized, with the robot's time of its arrival. Messages from
    rosbridge are serialized again, and stamped with the robot's time as they reach Reins.
    """

    mode = "link"

    async def begin(self) -> None:
        """Create the bag in the worker, with the types' definitions, and subscribe to the topics."""
        robot = self.robot
        reader, types = await robot.link.reader(), await robot.link.types()
        definitions: dict[str, Definition] = {}
        for type_name in self.topics.values():
            await types.load(type_name)
            _collect(types.definitions, type_name, definitions)
        await self.worker.run(
            f"{_WRITING}:start",
            str(self.path),
            reader.ros_version,
            reader.distro,
            dict(self.topics),
            definitions,
        )
        self._batch: list[tuple[str, float, Mapping[str, Any] | bytes]] = []
        self._backlog = self._dropped = 0
        self._first_at: float | None = None
        with contextlib.ExitStack() as stack:
            robot.link.on_lost.append(self._on_lost)
            stack.callback(robot.link.on_lost.remove, self._on_lost)
            if isinstance(reader, RelaySession):
                for topic, type_name in self.topics.items():
                    take = partial(self._take, topic)
                    stack.callback(await reader.subscribe_serialized(topic, type_name, take, self._drop))
            else:
                await self._follow_feeds(stack)
            await asyncio.sleep(_MATCH_SEC)
            self._listening = stack.pop_all()

    async def _follow_feeds(self, stack: contextlib.ExitStack) -> None:
        clock = await self.robot.clock()

        def on_reading(topic: str, reading: Reading) -> None:
            self._take(topic, reading.message, clock.now())

        for feed in [await self.robot.feeds.open(*entry) for entry in self.topics.items()]:
            # A latched message came once, on subscribing.
            for reading in feed.recent if feed.period_sec is None else ():
                if reading.received - feed.opened < _LATCHED_SEC:
                    self._batch.append((feed.topic, clock.now(), reading.message))
            stack.enter_context(feed.listening(partial(on_reading, feed.topic)))
            if feed.type in BULKY_TYPES:
                self.warnings.append(
                    f"{feed.topic} may lose messages on the link. Use mode robot to keep all of it."
                )

    def _take(self, topic: str, message: Mapping[str, Any] | bytes, time_sec: float) -> None:
        self._first_at = self._first_at or time.monotonic()
        self._backlog += _BULKY_WEIGHT if self.topics[topic] in BULKY_TYPES else 1
        if self._backlog > _BACKLOG:
            self._drop(1)
        else:
            self._batch.append((topic, time_sec, message))

    def _drop(self, count: int) -> None:
        self._dropped += count

    async def record(self) -> None:
        """Write batches until `duration_sec` after the first message, and close the bag.

        It ends sooner if the command is ended, or if no first message comes in time.
        """
        began = time.monotonic()
        with self._listening:
            while not self.command.ending.done():
                end = self._first_at + self.duration_sec if self._first_at else began + _FIRST_MESSAGE_SEC
                if (left := end - time.monotonic()) <= 0:
                    break
                self.command.progress = 1 - left / self.duration_sec if self._first_at else 0.0
                await asyncio.wait([self.command.ending], timeout=min(left, _BATCH_SEC))
                await self._write()
        await self._write()
        await self.worker.run(f"{_WRITING}:finish")
        if self._dropped:
            self.warnings.append(
                f"{self._dropped} messages were lost on the way, so the bag has gaps. Try mode robot."
            )

    def _on_lost(self, reason: str) -> None:
        self.command.end(UnreachableError(f"{reason} The bag holds what came before."))

    async def _write(self) -> None:
        batch, self._batch, self._backlog = self._batch, [], 0
        if batch:
            await self.worker.run(f"{_WRITING}:append", batch)


def _collect(known: Definitions, type_name: str, found: dict[str, Definition]) -> None:
    if type_name not in found:
        found[type_name] = known[type_name]
        for field in found[type_name].fields:
            if field.is_message:
                _collect(known, field.type, found)
