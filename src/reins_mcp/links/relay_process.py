"""The relay as a child process: shipping its source, and exchanging frames with it."""

import asyncio
import contextlib
import functools
import itertools
import logging
import os
import signal
from collections import deque
from collections.abc import Callable
from importlib import resources
from typing import Any, Self

from reins_mcp.errors import DeadlineError, ReinsError, RobotError, SafetyStopError, UnreachableError
from reins_mcp.links.fairness import LoopYielder
from reins_mcp.links.shell import RUN_PYTHON, Shell
from reins_mcp.relay.frames import LENGTHS, MARKER, Frame, decode, encode, read_lengths, take_whole

logger = logging.getLogger(__name__)

START_TIMEOUT_SEC = 30.0
ANSWER_TIMEOUT_SEC = 15.0
_LOADER = "import sys;exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))"
_REMEDY = (
    "Check that ROS is running, that target.setup names its setup file, and that target.python is the "
    "Python it was built for."
)


@functools.cache
def _program(ros_version: int | None) -> bytes:
    files = resources.files("reins_mcp.relay").iterdir()
    sources = {file.name[:-3]: file.read_text("utf-8") for file in files if file.name.endswith(".py")}
    source = f"{sources.pop('boot')}\nstart({sources!r}, {ros_version!r})\n".encode()
    return b"%d\n%b" % (len(source), source)


class RelayProcess:
    """A running relay, local or over SSH, with the requests that await its answers. Use `start`."""

    hello: Frame

    def __init__(self, shell: Shell, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._shell = shell
        self._process = process
        self._input, self._output = process.stdin, process.stdout
        self._ids = itertools.count()
        self._bulk = bytearray()
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._log: deque[bytes] = deque(maxlen=8)
        self._logging = asyncio.create_task(self._keep_log(process.stderr))
        self.ended: str | None = None
        """Why it takes no more requests."""

    @classmethod
    async def start(cls, shell: Shell, python: str) -> Self:
        """Start the relay with this Python, and wait until it has joined ROS or raise UnreachableError."""
        relay = cls(shell, await shell.start(RUN_PYTHON, python, "-c", _LOADER))
        try:
            async with asyncio.timeout(START_TIMEOUT_SEC):
                await relay._greet()
        except BaseException as error:
            await relay.close(patience_sec=0)
            if isinstance(error, TimeoutError):
                raise relay._failure(f"It was not ready after {START_TIMEOUT_SEC:g} s.") from None
            raise
        return relay

    async def _greet(self) -> None:
        self._input.write(_program(self._shell.ros_version))
        try:
            await self._output.readuntil(MARKER)
            self.hello = await self._read()
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError, ValueError):
            raise await self._explain_exit() from None
        if self.hello["op"] != "hello":
            raise self._failure(self.hello["reason"])

    async def serve(self, on_frame: Callable[[Frame], None]) -> str:
        """Read frames until the relay ends, and return why it did.

        An answer resolves its request's future. Every other frame goes to `on_frame`.
        """
        turns = LoopYielder()
        try:
            while (frame := await self._next())["op"] != "goodbye":
                if frame["op"] == "answer":
                    self._settle(frame)
                else:
                    on_frame(frame)
                await turns.after_frame()
            return str(frame["reason"])
        except asyncio.IncompleteReadError:
            return str(await self._explain_exit())
        except (ValueError, KeyError, TypeError) as error:
            return f"The relay sent a malformed frame: {error!r}"

    def tell(self, op: str, **fields: Any) -> None:
        """Send a frame without waiting for an answer. It is dropped if the relay has ended."""
        if self.ended is None and not self._input.is_closing():
            self._input.write(encode({"op": op, **fields}))

    def send(self, op: str, **fields: Any) -> asyncio.Future[Any]:
        """Send a request, and return the future of its answer. Cancel that to prevent a late start."""
        if self.ended is not None:
            raise UnreachableError(self.ended)
        number = next(self._ids)
        self.tell(op, id=number, **fields)
        answer = self._pending[number] = asyncio.get_running_loop().create_future()
        answer.add_done_callback(functools.partial(self._forget, number))
        return answer

    async def ask(self, op: str, patience_sec: float = ANSWER_TIMEOUT_SEC, /, **fields: Any) -> Any:
        """Send a request and return its answer. Raises DeadlineError after `patience_sec`."""
        try:
            async with asyncio.timeout(patience_sec):
                return await self.send(op, **fields)
        except TimeoutError:
            raise DeadlineError(
                f"{fields.get('name') or 'The relay'} did not answer in {patience_sec:g} s."
            ) from None

    def end(self, reason: str) -> None:
        """Fail every pending request and close the relay's input, which makes it send its stops and exit."""
        self.ended = self.ended or reason
        self._input.close()
        for answer in self._pending.values():
            if not answer.done():
                answer.set_exception(UnreachableError(self.ended))

    async def close(self, patience_sec: float = 5) -> None:
        """End the relay and wait for it. Nothing else may be reading its output."""
        self.end("The connection to the relay was closed.")
        for wait_sec, insistence in ((patience_sec, signal.SIGTERM), (2, signal.SIGKILL)):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait_sec):
                    while await self._output.read(2**16):
                        pass
                    await self._process.wait()
                    break
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, insistence)
        self._logging.cancel()

    async def _next(self) -> Frame:
        while (frame := take_whole(self._bulk)) is None:
            if (frame := await self._read())["op"] != "part":
                break
            self._bulk += frame["data"]
            self.tell("taken")
        return frame

    async def _read(self) -> Frame:
        text_length, blob_length = read_lengths(await self._output.readexactly(LENGTHS.size))
        return decode(
            await self._output.readexactly(text_length), await self._output.readexactly(blob_length)
        )

    def _settle(self, frame: Frame) -> None:
        answer = self._pending.get(frame["id"])
        if answer is None or answer.done():
            return
        if "error" not in frame:
            answer.set_result(frame["value"])
        elif frame.get("lapsed"):
            answer.set_exception(SafetyStopError(frame["error"], stop_reason="lease_lapsed"))
        else:
            answer.set_exception((DeadlineError if frame.get("timeout") else RobotError)(frame["error"]))

    def _forget(self, number: int, answer: asyncio.Future[Any]) -> None:
        del self._pending[number]
        if answer.cancelled():
            self.tell("abandon", request=number)

    async def _keep_log(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(4096):
            self._log.append(chunk)
            logger.debug("relay: %s", chunk.decode(errors="replace").rstrip())

    def _log_end(self) -> str:
        return b"".join(self._log).decode(errors="replace").strip()[-800:]

    async def _explain_exit(self) -> ReinsError:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                await self._process.wait()
                await asyncio.shield(self._logging)
        status = self._process.returncode
        return self._shell.ssh_failure(status, self._log_end()) or self._failure(
            f"It ended with status {status}."
        )

    def _failure(self, reason: str) -> UnreachableError:
        log = f" Its last output: {self._log_end()}" if self._log_end() else ""
        return UnreachableError(f"The relay on {self._shell.label} is not running. {reason}{log}", _REMEDY)
