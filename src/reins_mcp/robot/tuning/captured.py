"""An injection with its response captured in memory."""

import asyncio
import bisect
import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reins_mcp.bags.capture import CapturedTopic
from reins_mcp.errors import ReinsError, RobotError, SensorStaleError
from reins_mcp.robot.injection import SignalJob
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.captures import Captures, Listener, stats_of
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job

_LEAD_SEC = 0.3


class Captured(Job):
    """Wraps a signal job, and captures topics from before the signal until `quiet_sec` after it ends."""

    def __init__(self, robot: Robot, inner: SignalJob, listener: Listener, quiet_sec: float) -> None:
        self.step = inner.step
        self.timeout_sec = inner.timeout_sec + quiet_sec
        self._robot, self._inner, self._listener, self._quiet_sec = robot, inner, listener, quiet_sec
        self._outcome: dict[str, Any] = {}
        self._is_quiet = False

    async def check(self) -> None:
        """Check that the first captured topic is being published, and then check the signal job."""
        await self._listener.prepare()
        await self._inner.check()
        self.step = self._inner.step

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep the signal job's subscriptions. The captured topics are listened to in `run`."""
        with self._inner.following():
            yield

    async def run(self, handle: Handle) -> None:
        """Capture a short lead, send the signal and its finishing writes, and capture the quiet time."""
        with self._listener.listening():
            await asyncio.sleep(_LEAD_SEC)
            if not self._first.times:
                await self._listener.prepare()
            self._inner.note_lead(_LEAD_SEC)
            await self._inner.run(handle)
            self._is_quiet = True
            await handle.finish()
            await handle.sleep(self._inner.injection.ended + self._quiet_sec - time.monotonic())

    def monitor(self) -> None:
        """Run the signal job's monitors, but only until the signal has ended."""
        if not self._is_quiet:
            self._inner.monitor()

    async def measure_rest(self) -> bool | None:
        """Measure rest as the signal job does, and store the answer there for its report."""
        self._inner.stopped = await self._inner.measure_rest()
        return self._inner.stopped

    @property
    def _first(self) -> CapturedTopic:
        return next(iter(self._listener.capture.values()))

    async def settle(self, error: ReinsError | None) -> None:
        """Store the capture, even after a failure. Raises if it overflowed, or a phase had no message."""
        counts = await self._keep() if self._listener.capture else {}
        await self._inner.settle(error)
        topic = next(iter(self._listener.feeds))
        if error:
            return
        if self._listener.truncated:
            raise RobotError(
                "The capture was full before its end.", "Raise max_messages, or name fewer fields."
            )
        for phase, when in (("during", "during the signal"), ("after", "in the quiet window")):
            if not counts[phase] and (phase == "during" or self._quiet_sec):
                raise SensorStaleError(f"Nothing came on {topic} {when}, so the capture is partial.")

    async def _keep(self) -> dict[str, int]:
        capture, injection = dict(self._listener.capture), self._inner.injection
        if injection.sent.times:
            sent = dataclasses.replace(
                injection.sent, columns={injection.template.path: injection.sent.columns["value"]}
            )
            capture.setdefault(injection.template.topic, sent)
        began, ended = (
            bisect.bisect(self._first.times, moment) for moment in (injection.began, injection.ended)
        )
        counts = {"before": began, "during": ended - began, "after": len(self._first.times) - ended}
        self._outcome = {
            "capture_id": self._robot.part(Captures).add(capture),
            "message_count": len(self._first.times),
            "samples": counts,
            "truncated": self._listener.truncated,
            "captured": {topic: list(captured.columns) for topic, captured in capture.items()},
            "stats": await asyncio.to_thread(stats_of, self._first),
        }
        return counts

    def report(self) -> dict[str, Any]:
        """The signal job's report, with the `capture_id`, statistics, and warnings of lost messages."""
        report = self._inner.report() | self._outcome
        gaps = [
            f"{count} messages on {topic} were lost on the way, so the capture has gaps."
            for topic, count in self._listener.dropped.items()
        ]
        return report | {"warnings": [*report["warnings"], *gaps]}
