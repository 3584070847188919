"""Reins' client of the guard. One guard process serves every session of an event loop, with a lease each."""

import asyncio
import itertools
import json
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from reins_mcp.errors import NotReadyError
from reins_mcp.links.children import start_detached
from reins_mcp.links.writes import Message, StopStep, step_frame

_ARM_TIMEOUT_SEC = 15

_running: WeakKeyDictionary[asyncio.AbstractEventLoop, "_Process"] = WeakKeyDictionary()
_ids = itertools.count()


class Guard:
    """One session's lease. The process starts when a command first needs it.

    `module` has an `open_stopper(**arguments)` that the guard calls to reach the robot.
    """

    def __init__(self, module: str, arguments: Message, on_lapse: Callable[[Sequence[str]], None]) -> None:
        self._greeting = {"op": "join", "module": module, "arguments": arguments}
        self._on_lapse = on_lapse
        self._id = next(_ids)
        self._process: _Process | None = None
        self._is_closed = False
        self.armed: set[str] = set()
        self._answers: dict[str, asyncio.Future[str | None]] = {}

    async def set_stop(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        """Register or replace a command's stop. Raises NotReadyError unless the guard is able to send it."""
        answer = self._answers[command] = asyncio.get_running_loop().create_future()
        if self._is_closed:
            answer.set_result("the connection has ended.")
        elif self._process is None:
            self._process = _Process.current()
            self._process.guards[self._id] = self
            self._send(self._greeting)
        self.armed.add(command)
        frames = [step_frame(step) for step in steps]
        self._send({"op": "set_stop", "command": command, "steps": frames, "seconds": lease_sec})
        try:
            problem = await asyncio.wait_for(answer, _ARM_TIMEOUT_SEC)
        except TimeoutError:
            problem = "it gave no answer"
        finally:
            del self._answers[command]
        if problem:
            raise NotReadyError(f"The guard, which stops the robot if Reins dies, is not ready: {problem}")

    def renew(self) -> None:
        """Renew this session's lease, without waiting."""
        if self._process:
            self._process.renew(self._id)

    def clear_stop(self, command: str) -> None:
        """Remove a command's stop, so that the guard does not send it."""
        self.armed.discard(command)
        self._send({"op": "clear_stop", "command": command})

    def close(self) -> None:
        """End this session's lease. The guard sends its remaining stops, and exits after the last session."""
        self._is_closed = True
        if self._process:
            self._send({"op": "leave"})
            self._process.release(self._id)
            self.on_exit()

    def handle_frame(self, frame: Message) -> None:
        """Handle a frame from the guard: a report that the lease lapsed, or the answer to `set_stop`."""
        if frame["op"] == "lapsed":
            self._on_lapse(frame["commands"])
        elif (answer := self._answers.get(frame["command"])) and not answer.done():
            answer.set_result(frame["problem"])

    def on_exit(self) -> None:
        """The guard has gone: fail the pending `set_stop` calls, and report every command as lapsed."""
        self._process = None
        for command in self._answers:
            self.handle_frame({"op": "armed", "command": command, "problem": "it exited."})
        armed, self.armed = self.armed, set()
        self._on_lapse(list(armed))

    def _send(self, frame: Message) -> None:
        if self._process:
            self._process.send({**frame, "client": self._id})


class _Process:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.guards: dict[int, Guard] = {}
        self._is_over = False
        self._loop, self._renewing = loop, list[int]()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._child = start_detached([sys.executable, "-P", "-m", "reins_mcp.links.guard"])
        threading.Thread(target=self._listen, args=(loop,), name="guard", daemon=True).start()
        threading.Thread(target=self._write, name="guard input", daemon=True).start()

    @classmethod
    def current(cls) -> "_Process":
        loop = asyncio.get_running_loop()
        if loop not in _running or _running[loop]._is_over:
            _running[loop] = cls(loop)
        return _running[loop]

    def send(self, frame: Message) -> None:
        """This never waits: a guard that does not read must not hold up Reins' own stops."""
        self._lines.put(json.dumps(frame).encode() + b"\n")

    def renew(self, client: int) -> None:
        """The renewals of one pass of the loop go together: waking the thread costs more than writing."""
        if not self._renewing:
            self._loop.call_soon(self._send_renewals)
        self._renewing.append(client)

    def _send_renewals(self) -> None:
        clients, self._renewing = self._renewing, []
        for client in clients:
            if client in self.guards:
                self.send({"op": "renew", "client": client})

    def release(self, client: int) -> None:
        del self.guards[client]
        if not self.guards:
            self._end()

    def _end(self) -> None:
        self._is_over = True
        self._lines.put(b"")

    def _write(self) -> None:
        assert self._child.stdin
        with suppress(OSError), self._child.stdin as pipe:  # The listener reports a guard that is gone.
            while line := self._lines.get():
                pipe.write(line)
                if self._lines.empty():
                    pipe.flush()

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        assert self._child.stdout
        with suppress(RuntimeError):  # The loop has closed.
            with self._child.stdout:
                for line in self._child.stdout:
                    loop.call_soon_threadsafe(self._handle_frame, json.loads(line))
            self._child.wait()
            loop.call_soon_threadsafe(self._on_exit)

    def _handle_frame(self, frame: Message) -> None:
        if guard := self.guards.get(frame["client"]):
            guard.handle_frame(frame)

    def _on_exit(self) -> None:
        self._end()
        guards, self.guards = self.guards, {}
        for guard in guards.values():
            guard.on_exit()
