"""Reins' end of the guard."""

import asyncio
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from reins_mcp.errors import NotReadyError
from reins_mcp.links.children import start_apart
from reins_mcp.links.writes import Message, StopStep, step_frame

_ARM_TIMEOUT_SEC = 15


class Guard:
    """Starts the guard when a command first needs it.

    `module` has an `open_stopper(**arguments)` that the guard calls to reach the robot.
    """

    def __init__(self, module: str, arguments: Message, on_lapse: Callable[[Sequence[str]], None]) -> None:
        self._greeting = {"module": module, "arguments": arguments}
        self._on_lapse = on_lapse
        self._process: subprocess.Popen[bytes] | None = None
        self.armed: set[str] = set()
        self._answers: dict[str, asyncio.Future[str | None]] = {}

    async def arm(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        if self._process is None:
            self._start()
        answer = self._answers[command] = asyncio.get_running_loop().create_future()
        self.armed.add(command)
        frames = [step_frame(step) for step in steps]
        self._send({"op": "arm", "command": command, "steps": frames, "seconds": lease_sec})
        try:
            problem = await asyncio.wait_for(answer, _ARM_TIMEOUT_SEC)
        except TimeoutError:
            problem = "it gave no answer"
        finally:
            del self._answers[command]
        if problem:
            raise NotReadyError(f"The guard, which stops the robot if Reins dies, is not ready: {problem}")

    def renew(self) -> None:
        self._send({"op": "renew"})

    def disarm(self, command: str) -> None:
        self.armed.discard(command)
        self._send({"op": "disarm", "command": command})

    def close(self) -> None:
        """End the guard's input. It sends what is still armed, and exits."""
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()

    def _start(self) -> None:
        self._process = start_apart([sys.executable, "-P", "-m", "reins_mcp.links.guard"])
        arguments = (self._process, asyncio.get_running_loop())
        threading.Thread(target=self._listen, args=arguments, name="guard", daemon=True).start()
        self._send(self._greeting)

    def _send(self, frame: Message) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError, ValueError):  # The listener reports a guard that is gone.
                self._process.stdin.write(json.dumps(frame).encode() + b"\n")
                self._process.stdin.flush()

    def _listen(self, process: subprocess.Popen[bytes], loop: asyncio.AbstractEventLoop) -> None:
        assert process.stdout
        with suppress(RuntimeError):  # The loop has closed.
            with process.stdout:
                for line in process.stdout:
                    loop.call_soon_threadsafe(self._hear, json.loads(line))
            process.wait()
            loop.call_soon_threadsafe(self._on_exit)

    def _hear(self, frame: Message) -> None:
        if frame["op"] == "lapsed":
            self._on_lapse(frame["commands"])
        elif (answer := self._answers.get(frame["command"])) and not answer.done():
            answer.set_result(frame["problem"])

    def _on_exit(self) -> None:
        self.close()
        self._process = None
        for command in self._answers:
            self._hear({"op": "armed", "command": command, "problem": "it exited."})
        armed, self.armed = self.armed, set()
        self._on_lapse(list(armed))
