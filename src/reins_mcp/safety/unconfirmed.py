"""Stops that were sent, but that no measurement confirmed.

A subscriber that has died can stay in the graph for many seconds, so a stop may seem delivered when it was
not. It is sent again whenever the component's subscribers or sensors change, until rest is measured.
"""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import ExitStack, suppress
from typing import TypeVar

from reins_mcp.errors import ReinsError
from reins_mcp.links.writer import Writer
from reins_mcp.links.writes import Publish
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.stop import Stop, deliver, repeating_stop

logger = logging.getLogger(__name__)

T = TypeVar("T")

_LOOK_SEC = 0.25
# A node that has just started may be listed seconds before it is connected.
_SENDS_PER_CHANGE = 8
_REPEAT_STOP_SEC = 60
"""How long a stop is repeated against a node that keeps driving. After that a person may have taken over."""


class UnconfirmedStops:
    """Sends a component's stop again, in the background, until the component is measured at rest."""

    def __init__(self, writer: Writer, audit: Audit) -> None:
        self._writer, self._audit = writer, audit
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self.unmeasured: dict[str, Actuator] = {}
        """By name, all that Reins has written to and has not seen at rest since."""

    def note(self, component: Actuator, at_rest: bool | None, *, was_written: bool) -> None:
        """Record whether a component was measured at rest after a stop.

        If it was not, and it has sensors, start resending its stop in the background.
        """
        self.stop_resending(component)
        if at_rest or not component.can_move:
            self.unmeasured.pop(component.name, None)
            return
        if was_written:
            self.unmeasured[component.name] = component
        if component.measured_by:
            self._tasks[component.name] = asyncio.create_task(self._confirm(component, at_rest))

    def stop_resending(self, component: Actuator) -> None:
        """Stop resending a component's stop, as when a new command takes it over and will send its own."""
        if task := self._tasks.pop(component.name, None):
            task.cancel()

    def close(self) -> None:
        """Stop resending for all components."""
        for task in self._tasks.values():
            task.cancel()

    async def _confirm(self, component: Actuator, at_rest: bool | None) -> None:
        with ExitStack() as stack:
            if at_rest is False:
                stack.enter_context(repeating_stop(self._writer, Stop(component).writes))
                stack.callback(asyncio.get_running_loop().call_later(_REPEAT_STOP_SEC, stack.close).cancel)
            await self._send_until_at_rest(component)

    async def _send_until_at_rest(self, component: Actuator) -> None:
        before, sends_left = await self._observe(component), 1
        measuring: asyncio.Future[bool | None] = asyncio.get_running_loop().create_future()
        measuring.set_result(None)
        try:
            while not (measuring.done() and measuring.result()):
                now = await self._observe(component)
                if now != before:
                    before, sends_left = now, _SENDS_PER_CHANGE
                if now and sends_left:
                    sends_left -= 1
                    await self._send(component)
                if now and now[0] and measuring.done() and not measuring.result():
                    measuring = asyncio.create_task(measure(component))
                await asyncio.sleep(_LOOK_SEC)
        finally:
            measuring.cancel()
        self.unmeasured.pop(component.name, None)
        self._audit.record("stop_confirmed", component=component.name)

    async def _observe(self, component: Actuator) -> tuple[object, ...] | None:
        """Whether its sensors report, the session, and who subscribes to its stop. None while cut off."""
        if self._writer.link.connected:
            with suppress(ReinsError):
                reader = await self._writer.link.reader()
                topics = [write.name for write in Stop(component).writes if isinstance(write, Publish)]
                subscribers = [sides.subscribers for sides in await reader.endpoints_of(topics)]
                return await component.is_reporting(), reader, subscribers
        return None

    async def _send(self, component: Actuator) -> None:
        try:
            await deliver(self._writer, Stop(component))
        except ReinsError as error:
            logger.warning("The stop of %s was not delivered: %s", component.name, error)


async def with_plugin_timeout(component: Actuator, work: Awaitable[T]) -> T:
    """Await a call of a component. For a plug-in's, raise TimeoutError after its `rest_timeout_sec`."""
    return await (
        work if component.cached_stops is None else asyncio.wait_for(work, component.rest_timeout_sec)
    )


async def measure(component: Actuator) -> bool | None:
    """Return the component's `measure_rest`, or None (unknown) if that fails or times out."""
    try:
        return await with_plugin_timeout(component, component.measure_rest())
    except Exception as error:  # One component's fault must not cost the others their measurement.
        logger.warning("%s could not be measured: %r", component.name, error)
        return None
