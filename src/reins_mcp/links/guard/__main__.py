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
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from reins_mcp.errors import ReinsError, UnreachableError
from reins_mcp.links.guard.stopper import Stopper
from reins_mcp.links.writes import Message, Publish, StopStep, frame_step
from reins_mcp.relay.lease import Lease

_RETRY_FOR_SEC = 20
_RETRY_PAUSE_SEC = 0.2
_MOST_LOOKUPS = 512


class GuardedSession:
    """One session's lease, and a connection to its robot. `loop` runs on another thread."""

    def __init__(self, greeting: Message, loop: asyncio.AbstractEventLoop) -> None:
        module, self._client = importlib.import_module(greeting["module"]), greeting["client"]
        self._open_stopper: Callable[[], Awaitable[Stopper]] = lambda: module.open_stopper(
            **greeting["arguments"]
        )
        self._stopper: Stopper | None = None
        self._opening = asyncio.Lock()
        self._loop = loop
        self._lease = Lease(self._send, lambda commands: self._say({"op": "lapsed", "commands": commands}))
        self._wanted: set[str] = set()

    def leave(self) -> threading.Thread:
        """Send the stops that are still registered, disconnect, and return the thread that does so.

        It is a separate thread, so that an unreachable robot delays no other.
        """

        def finish() -> None:
            self._lease.close()
            if self._stopper:
                self._loop.call_soon_threadsafe(self._stopper.close)

        thread = threading.Thread(target=finish, daemon=True)
        thread.start()
        return thread

    def handle_request(self, frame: Message) -> None:
        """Handle a `renew`, `clear_stop` or `set_stop` request from Reins, without blocking."""
        if frame["op"] == "renew":
            self._lease.renew()
        elif frame["op"] == "clear_stop":
            self._wanted.discard(frame["command"])
            self._lease.clear_stop(frame["command"])
        else:
            # Connecting takes time, and other commands' renewals must be read meanwhile.
            self._wanted.add(frame["command"])
            asyncio.run_coroutine_threadsafe(self._set_stop(frame), self._loop)

    async def _set_stop(self, frame: Message) -> None:
        command, steps = frame["command"], [frame_step(step) for step in frame["steps"]]
        try:
            await (await self._connection()).prepare(steps)
            armed = command in self._wanted and self._lease.set_stop(
                command, frame["steps"], frame["seconds"]
            )
            problem = None if armed else "the command's lease has lapsed."
        except ReinsError as error:
            problem = str(error)
        self._say({"op": "armed", "command": command, "problem": problem})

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

    def _say(self, frame: Message) -> None:
        with suppress(OSError):  # Reins may be dead.
            os.write(1, json.dumps({**frame, "client": self._client}).encode() + b"\n")


def main() -> None:
    """Serve requests from standard input until it ends, then send every stop that is still registered."""
    # A service manager signals every process at once; leave through `finally`, which stops the robots.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    loop, sessions_by_client, leaving = (
        asyncio.new_event_loop(),
        dict[int, GuardedSession](),
        list[threading.Thread](),
    )
    # One robot's slow name lookup must not make another's wait.
    loop.set_default_executor(ThreadPoolExecutor(_MOST_LOOKUPS))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        for frame in map(json.loads, sys.stdin.buffer):
            if frame["op"] == "join":
                sessions_by_client[frame["client"]] = GuardedSession(frame, loop)
            elif frame["op"] == "leave":
                leaving = [
                    *filter(threading.Thread.is_alive, leaving),
                    sessions_by_client.pop(frame["client"]).leave(),
                ]
            else:
                sessions_by_client[frame["client"]].handle_request(frame)
    finally:
        for thread in [*leaving, *map(GuardedSession.leave, sessions_by_client.values())]:
            thread.join()


if __name__ == "__main__":
    main()
