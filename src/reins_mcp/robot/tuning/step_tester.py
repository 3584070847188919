"""Stepping a loop's setpoint while its response is captured and watched."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

from reins_mcp.bags.capture import Capture
from reins_mcp.errors import SafetyStopError
from reins_mcp.messages.paths import AbsentItemError, get_path
from reins_mcp.robot.clock import Clock
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.injection import Template
from reins_mcp.robot.loop_wiring import split_field
from reins_mcp.robot.tuning.captures import Listener
from reins_mcp.robot.tuning.divergence import Divergence
from reins_mcp.safety.handle import Handle
from reins_mcp.signals.trial import Schedule, Signals

T = TypeVar("T")

_REPEAT_SEC = 0.05
_LATE_SEC = 0.25


class StepTester:
    """Publishes a loop's setpoint steps during tuning, and watches the response.

    The setpoint is repeated all the time, for a controller that has a command timeout.
    """

    def __init__(
        self,
        handle: Handle,
        template: Template,
        listener: Listener,
        clock: Clock,
        divergence: Divergence,
        stale_sec: float,
    ) -> None:
        self._handle, self._template, self._listener = handle, template, listener
        self._clock, self._divergence, self._stale_sec = clock, divergence, stale_sec
        self._setpoint = divergence.centre

    @contextmanager
    def watching(self, signals: Signals) -> Iterator[None]:
        """End the command on the first sample that shows divergence."""
        judges = {signals.feedback: self._divergence.feedback, signals.output: self._divergence.output}
        with ExitStack() as stack:
            for name, judge in judges.items():
                topic, path = split_field(name)
                stack.enter_context(self._listener.feeds[topic].listening(partial(self._judge, judge, path)))
            yield

    async def play(self, schedule: Schedule, step_sec: float) -> Capture:
        """Send the schedule's setpoint steps, and return a copy of everything captured up to their end."""
        until = self._clock.now()
        for level, hold in schedule:
            # A new step needs feedback now. Without it, the loop stays where it is until that is stale.
            while self._silent(_LATE_SEC):
                await self._send()
                await self._handle.sleep(_REPEAT_SEC)
            self._setpoint = self._divergence.centre + level * self._divergence.amplitude
            self._divergence.step_to(self._setpoint)
            until = max(until, self._clock.now() - _REPEAT_SEC) + hold * step_sec
            await self._send()
            while (left := until - self._clock.now()) > 0:
                await self._handle.sleep(min(max(left, 0.002), _REPEAT_SEC))
                if left > _REPEAT_SEC:
                    await self._send()
        return copy.deepcopy(self._listener.capture)

    async def hold_during(self, work: Awaitable[T]) -> T:
        """Await `work` while repeating the current setpoint, and return its result."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=_REPEAT_SEC))[0]:
                await self._send()
            return task.result()
        finally:
            task.cancel()

    async def _send(self) -> None:
        self._clock.check(0.8 * self._stale_sec)
        if stale := self._silent(self._stale_sec):
            topic, silence = next(iter(stale.items()))
            raise SafetyStopError(
                f"{topic} has been silent for {silence:.1f} s, so the loop cannot be watched.",
                "Check that its controller runs. preflight looks for the usual causes.",
                stop_reason="feedback_stale",
            )
        await self._handle.publish(self._template.write(self._setpoint, self._clock.now()))

    def _silent(self, limit_sec: float) -> dict[str, float]:
        """The topics that have been silent for longer than this and than three periods, and for how long."""
        return {
            topic: silence
            for topic, feed in self._listener.feeds.items()
            if (silence := self._listener.silence_sec(topic)) > max(limit_sec, 3 * (feed.period_sec or 0))
        }

    def _judge(self, judge: Callable[[float], str | None], path: str, reading: Reading) -> None:
        try:
            value = get_path(reading.message, path)
        except AbsentItemError:  # Another publisher's joints. If this one's never come, `_send` stops.
            return
        if reason := judge(float("nan") if value is None else value):
            remediation = (
                "Try a lower max_sensitivity or a smaller amplitude."
                if self._divergence.has_new_gains
                else "The loop is unstable as it is. Lower its p with set_dynamic_param, then tune it."
            )
            self._handle.command.end(SafetyStopError(reason, remediation, stop_reason="divergence"))
