"""One relay process and the sessions that use it. The robots of a fleet that are in one graph share it."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Callable
from weakref import WeakKeyDictionary

from reins_mcp.errors import DeadlineError, ReinsError
from reins_mcp.links.relay_process import RelayProcess
from reins_mcp.links.session import Session
from reins_mcp.links.shell import Shell
from reins_mcp.relay.frames import Frame
from reins_mcp.settings.sections import Target

logger = logging.getLogger(__name__)

PING_SEC = 5.0

_running: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, "SharedRelay"]] = WeakKeyDictionary()


class SharedRelay:
    """A relay process that several sessions use. Each has its own lease, under its key in `sessions`."""

    process: RelayProcess

    def __init__(self, target: Target) -> None:
        self.ids = itertools.count()
        """The source of ids for sessions and for streams."""
        self.sessions: dict[int, Session] = {}
        self.streams: dict[int, Callable[[Frame], None]] = {}
        self._users = 0
        self._is_over = False
        self._tasks: list[asyncio.Task[None]] = []
        self._starting = asyncio.create_task(self._start(target))

    @classmethod
    async def join(cls, target: Target) -> "SharedRelay":
        """Return the target's relay once it has joined ROS, starting it if need be. The caller must
        `leave`.
        """
        relays = _running.setdefault(asyncio.get_running_loop(), {}) if target.name else {}
        key = target.model_dump_json(include={"url", "setup", "python", "ssh_config", "env"})
        if key not in relays or relays[key]._is_over:
            relays[key] = cls(target)
        relay = relays[key]
        relay._users += 1
        try:
            await asyncio.shield(relay._starting)
        except BaseException:
            await relay.leave()
            raise
        return relay

    async def leave(self) -> None:
        """Give up one use of the relay. The last user ends the process, and waits for it to exit."""
        self._users -= 1
        if self._users:
            return
        self._is_over = True
        for task in (tasks := [self._starting, *self._tasks]):
            task.cancel()
        await asyncio.wait(tasks)
        if self._tasks:
            await self.process.close()

    def lose(self, reason: str) -> None:
        """Mark every session as lost, and close the relay's input so that it sends its stops."""
        self._is_over = True
        self.process.end(reason)
        for session in self.sessions.values():
            session.lose(reason)

    async def _start(self, target: Target) -> None:
        try:
            self.process = await RelayProcess.start(Shell.of(target), target.python)
        except BaseException:
            self._is_over = True
            raise
        self._tasks = [asyncio.create_task(self._serve()), asyncio.create_task(self._ping())]

    def _on_frame(self, frame: Frame) -> None:
        try:
            if frame["op"] == "lapsed":
                if session := self.sessions.get(frame["client"]):
                    session.on_lapse(frame["commands"])
            elif frame["op"] == "oversize":
                for session in self.sessions.values():
                    session.on_malformed(frame["reason"])
            elif on_frame := self.streams.get(frame["stream"]):
                on_frame(frame)
        except Exception:  # One listener's fault must not end the connection of all.
            logger.exception("A listener of the relay failed")

    async def _serve(self) -> None:
        self.lose(await self.process.serve(self._on_frame))

    async def _ping(self) -> None:
        with contextlib.suppress(ReinsError):
            while True:
                await asyncio.sleep(PING_SEC)
                try:
                    await self.process.ask("ping")
                except DeadlineError as error:
                    self.lose(str(error))
