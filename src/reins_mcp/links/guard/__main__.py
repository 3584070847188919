"""The guard's program."""

import asyncio
import importlib
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from reins_mcp.errors import ReinsError, UnreachableError
from reins_mcp.links.writes import Message, Publish, StopStep, frame_step
from reins_mcp.relay.lease import Lease

_RETRY_FOR_SEC = 20
_RETRY_PAUSE_SEC = 0.2


class Stopper(Protocol):
    @property
    def closed(self) -> asyncio.Future[Any]: ...

    async def prepare(self, steps: Sequence[StopStep]) -> None: ...

    async def send_stop(self, steps: Sequence[StopStep]) -> None: ...


class Watchman:
    """Reads Reins on the main thread, and keeps the robot's connection on another."""

    def __init__(self, open_stopper: Callable[[], Awaitable[Stopper]]) -> None:
        self._open_stopper = open_stopper
        self._stopper: Stopper | None = None
        self._opening = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._lease = Lease(self._send, lambda commands: _say({"op": "lapsed", "commands": commands}))
        self._wanted: set[str] = set()

    def serve(self) -> None:
        try:
            for line in sys.stdin.buffer:
                self._obey(json.loads(line))
        finally:
            self._lease.close()

    def _obey(self, frame: Message) -> None:
        if frame["op"] == "renew":
            self._lease.renew()
        elif frame["op"] == "disarm":
            self._wanted.discard(frame["command"])
            self._lease.disarm(frame["command"])
        else:
            # Connecting takes time, and other commands' renewals must be read meanwhile.
            self._wanted.add(frame["command"])
            asyncio.run_coroutine_threadsafe(self._arm(frame), self._loop)

    async def _arm(self, frame: Message) -> None:
        command, steps = frame["command"], [frame_step(step) for step in frame["steps"]]
        try:
            await (await self._connection()).prepare(steps)
            armed = command in self._wanted and self._lease.arm(command, frame["steps"], frame["seconds"])
            problem = None if armed else "the command's lease has lapsed."
        except ReinsError as error:
            problem = str(error)
        _say({"op": "armed", "command": command, "problem": problem})

    async def _connection(self) -> Stopper:
        async with self._opening:
            if self._stopper is None or self._stopper.closed.done():
                self._stopper = await self._open_stopper()
            return self._stopper

    def _send(self, frames: Sequence[Message], is_repeat: bool) -> None:
        steps = [frame_step(frame) for frame in frames]
        if is_repeat:
            steps = [step for step in steps if isinstance(step, Publish)]
        asyncio.run_coroutine_threadsafe(
            self._deliver(steps, 0 if is_repeat else _RETRY_FOR_SEC), self._loop
        ).result()

    async def _deliver(self, steps: Sequence[StopStep], retry_for_sec: float) -> None:
        give_up = time.monotonic() + retry_for_sec
        while True:
            try:
                return await (await self._connection()).send_stop(steps)
            except UnreachableError:
                if time.monotonic() >= give_up:
                    raise
            await asyncio.sleep(_RETRY_PAUSE_SEC)


def _say(frame: Message) -> None:
    with suppress(OSError):  # Reins may be dead.
        os.write(1, json.dumps(frame).encode() + b"\n")


def main() -> None:
    # A service manager signals every process at once; leave through `finally`, which stops the robot.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    greeting = json.loads(sys.stdin.buffer.readline())
    module = importlib.import_module(greeting["module"])
    Watchman(lambda: module.open_stopper(**greeting["arguments"])).serve()


if __name__ == "__main__":
    main()
