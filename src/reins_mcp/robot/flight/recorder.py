"""One robot's flight recorder: it hears the gate and the feeds, and gives each motion a recording."""

import asyncio
import functools
import logging
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from reins_mcp.errors import ReinsError
from reins_mcp.links.link import Link
from reins_mcp.links.writes import Message, StopStep, Write
from reins_mcp.messages.geometry import Point
from reins_mcp.recorder import channels
from reins_mcp.recorder.buffer import MAX_MESSAGE_BYTES, Buffer
from reins_mcp.recorder.channels import channel_key, split_key
from reins_mcp.recorder.recording import Recording
from reins_mcp.recorder.store import Store, store_in
from reins_mcp.robot.discovery.discoverer import Discoverer
from reins_mcp.robot.feeds import Feed, Feeds
from reins_mcp.robot.flight import events
from reins_mcp.robot.flight.topics import RecordedTopics
from reins_mcp.safety.commands import Command
from reins_mcp.safety.observer import Observer
from reins_mcp.safety.step import Step
from reins_mcp.settings.sections import Settings

logger = logging.getLogger(__name__)

P = ParamSpec("P")

_EVENTS = channel_key(channels.EVENTS, channels.EVENT_TYPE)
_CLEARANCE = channel_key(channels.CLEARANCE, channels.CLEARANCE_TYPE)
_PROBES = channel_key(channels.PROBES, channels.PROBE_TYPE)
_NOTICES = channel_key(channels.NOTICES, channels.NOTICE_TYPE)
_FLOODED = "/rosout was flooded, so log lines are missing from the recording."
_FLOOD_PAUSE_SEC = 60


@dataclass
class _Motion:
    recording: Recording
    held: ExitStack = field(default_factory=ExitStack)
    """Keeps the feeds open that only the recorder reads."""
    has_written: bool = False
    """Whether the current step has written anything yet."""
    has_ending: bool = False


def _hook(
    method: Callable[Concatenate["FlightRecorder", P], None],
) -> Callable[Concatenate["FlightRecorder", P], None]:
    """The method does nothing while the recorder is off, and its faults never reach a motion or a stop."""

    @functools.wraps(method)
    def guarded(self: "FlightRecorder", /, *args: P.args, **kwargs: P.kwargs) -> None:
        try:
            if self._is_on:
                method(self, *args, **kwargs)
        except Exception:
            logger.exception("The flight recorder failed")
            self._warn("The recorder failed inside Reins, so the recording may be incomplete.")

    return guarded


class FlightRecorder(Observer):
    """Buffers one robot's messages and gate events, and saves them for each command that moves the robot.

    It is off in `readonly` mode, and when `recorder.enabled` is false.
    """

    def __init__(self, settings: Settings, home: Path, link: Link, feeds: Feeds, discovery: Discoverer):
        self._settings, self._target, self._home = settings.recorder, settings.target, home
        self._is_on = settings.recorder.enabled and settings.mode != "readonly"
        self._feeds, self._discovery = feeds, discovery
        self._buffer = Buffer(settings.recorder.before_sec)
        self._taps = RecordedTopics(link, self._keep, self._on_log_flood)
        self._motions: dict[Command, _Motion] = {}
        self._opening: set[asyncio.Task[None]] = set()
        self._log_hold = ExitStack()
        self._log_flooded_at = -math.inf
        feeds.on_open, link.on_notice = self._on_open, self._on_notice
        link.on_lost.append(self._on_lost)

    @functools.cached_property
    def store(self) -> Store:
        """The store that writes the recordings. Robots with the same home folder share it."""
        return store_in(self._home)

    def start(self) -> None:
        """Begin repairing, in the background, the recordings that crashed servers left open."""
        if self._settings.enabled:
            self.store.close_abandoned()

    async def close(self) -> None:
        """Cancel pending subscriptions, and wait briefly for the ended recordings to be written."""
        for task in self._opening:
            task.cancel()
        await self.store.flush([name for name, each in self.store.open.items() if each.is_ended])

    async def wait_until_closed(self, command: Command) -> None:
        """Wait briefly for the recording of a command that is done."""
        if command.done.is_set():
            await self.store.flush([command.id])

    # What components add

    @_hook
    def note_clearance(self, component: str, free_m: float, needed_m: float) -> None:
        """Record how far a component can move before contact, and the clearance at which it is stopped."""
        message = {"free_m": free_m, "needed_m": needed_m, "component": component}
        self._keep(time.monotonic(), _CLEARANCE, message)

    @_hook
    def note_warning(self, text: str) -> None:
        """Record a `warning` event with this text."""
        self._event(events.event("warning", text))

    @_hook
    def note_probe(self, point: Point, distance_m: float) -> None:
        """Record the distance from a point in the robot's frame to the nearest obstacle, if there
        is no scan.
        """
        self._keep(time.monotonic(), _PROBES, {"distance_m": distance_m, "x": point[0], "y": point[1]})

    # What the gate tells

    @_hook
    def command_began(self, command: Command, steps: Sequence[Step], gate_count: int) -> None:
        """If any step moves, start the command's recording or join another robot's, and follow /rosout."""
        if not any(step.moves for step in steps):
            return
        settings, name = self._settings, self._target.name or ""
        about = {"tool": command.tool, "target": self._target.label, "robot": name}
        recording = self.store.open.get(command.id) or Recording(
            command.id, command.recording, about, settings.before_sec, round(settings.max_disk_mb * 1e6)
        )
        recording.follow(self._buffer, f"/{name}" if gate_count > 1 else "")
        self._motions[command] = _Motion(recording)
        self.store.add(command.id, recording)
        command.ending.add_done_callback(lambda _: self._note_ending(command))
        if time.monotonic() - self._log_flooded_at < _FLOOD_PAUSE_SEC:
            recording.warn(_FLOODED)
        else:
            self._open(command, [channels.LOG])

    @_hook
    def step_began(self, command: Command, step: Step) -> None:
        """For a step that moves, record a `start` event and subscribe to its components' sensors."""
        if step.moves and command in self._motions:
            self._motions[command].has_written = False
            self._event(events.event("start", step.summary, command.id))
            self._open(command, [topic for component in step.components for topic in component.measured_by])

    @_hook
    def writing(self, command: Command, step: Step, write: Write) -> None:
        """Record a moving step's write under /reins/sent. After its first, record the topics it
        watches too.
        """
        if step.moves and (motion := self._motions.get(command)):
            self._keep_sent(time.monotonic(), write)
            if not motion.has_written:
                motion.has_written = True
                asyncio.get_running_loop().call_soon(self._tap_watched, step)

    @_hook
    def stopping(self, steps: Sequence[StopStep]) -> None:
        """Record a `stop` event and the stop's writes, without delaying the stop."""
        # Encoding waits until the stops of this pass of the event loop have been sent.
        asyncio.get_running_loop().call_soon(self._note_stop, time.monotonic(), steps)

    @_hook
    def stop_failed(self, error: ReinsError) -> None:
        """Record a `stop_failed` event with the error."""
        self._event(events.event("stop_failed", f"A stop was not delivered, and is still pending: {error}"))

    @_hook
    def audited(self, entry: Mapping[str, Any]) -> None:
        """Record an audit entry as an event, if it concerns a motion. Its token is left out."""
        if message := events.of_audit_entry(entry):
            self._event(message)

    @_hook
    def command_finished(self, command: Command) -> None:
        """Record the outcome, release the subscriptions, and end this robot's part of the recording."""
        if motion := self._motions.get(command):
            try:
                self._note_ending(command)
                self._event(events.outcome(command.result()))
            finally:
                del self._motions[command]
                motion.held.close()
                motion.recording.unfollow(self._buffer)
                self.store.write_soon()
                if not self._motions:
                    self._log_hold.close()

    @_hook
    def _note_ending(self, command: Command) -> None:
        if (motion := self._motions.get(command)) and not motion.has_ending:
            motion.has_ending = True
            self._event(events.ending(command.id, command.ending.result()))

    @_hook
    def _note_stop(self, at: float, steps: Sequence[StopStep]) -> None:
        names = ", ".join(dict.fromkeys(step.name for step in steps))
        self._keep(at, _EVENTS, events.event("stop", f"A stop was sent to {names}."))
        for step in steps:
            self._keep_sent(at, step)

    # The robot's topics

    @_hook
    def _on_open(self, feed: Feed) -> None:
        self._taps.tap(feed, {topic for each in self._discovery.components for topic in each.measured_by})

    @_hook
    def _tap_watched(self, step: Step) -> None:
        """By its first write, a job listens to all that it watches, such as the feedback of a signal."""
        feeds = self._feeds.all_opened()
        wanted = {*step.names, *(feed.topic for feed in feeds if feed.listeners)}
        wanted.update(*(component.measured_by for component in step.components))
        for feed in feeds:
            self._taps.tap(feed, wanted)

    def _open(self, command: Command, topics: Collection[str]) -> None:
        """Subscribe in the background to those that exist, for as long as the motion lasts."""
        types = self._discovery.last.survey.topics if self._discovery.last else {}
        # When an action's status was first subscribed to tells whether its server lives, so that is left be.
        for topic in {t for t in topics if t in types and not types[t].endswith("/GoalStatusArray")}:
            task = asyncio.create_task(self._hold(command, topic, types[topic]))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)

    async def _hold(self, command: Command, topic: str, type_name: str) -> None:
        try:
            feed = await self._feeds.open(topic, type_name)
        except ReinsError as error:
            self._event(events.event("note", f"{topic} is not recorded: {error}", command.id))
            return
        if motion := self._motions.get(command):
            self._taps.tap(feed, [topic])
            held = self._log_hold if topic == channels.LOG else motion.held
            held.enter_context(feed.listening(lambda _: None))

    def _on_log_flood(self) -> None:
        """Over rosbridge a flood would delay the odometry, so the recorder gives up its subscription."""
        self._log_flooded_at = time.monotonic()
        self._warn(_FLOODED)
        self._log_hold.close()
        if feed := self._feeds.opened(channels.LOG):
            feed.used = -math.inf

    @_hook
    def _on_notice(self, notice: Message) -> None:
        self._keep(time.monotonic(), _NOTICES, notice)

    @_hook
    def _on_lost(self, reason: str) -> None:
        self._event(events.event("link_lost", reason))

    # Keeping

    def _keep(self, at: float, key: bytes, message: Message) -> None:
        if not self._buffer.add(at, key, message):
            topic = split_key(key)[0]
            self._warn(f"A message of over {MAX_MESSAGE_BYTES // 1024} KiB on {topic} was not recorded.")

    def _keep_sent(self, at: float, write: Write) -> None:
        self._keep(at, channel_key(f"{channels.SENT}/{write.name.lstrip('/')}", write.type), write.message)

    def _event(self, message: Message) -> None:
        self._keep(time.monotonic(), _EVENTS, message)

    def _warn(self, warning: str) -> None:
        for motion in self._motions.values():
            motion.recording.warn(warning)
