"""A stop: the only thing that reaches the robot without passing the policy."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import final

from reins_mcp.errors import ReinsError, RobotError, SafetyRejectedError
from reins_mcp.links.writer import Writer
from reins_mcp.links.writes import RepeatedStop, StopStep
from reins_mcp.safety.actuator import Actuator, Occasion
from reins_mcp.safety.limits import check_finite

logger = logging.getLogger(__name__)

USE_HARDWARE_STOP = "Tell the person at once: they may need the robot's hardware stop."
_REPEAT_PAUSE_SEC = 0.01


@final
class Stop:
    """The writes that some components give for halting themselves. A caller cannot supply any.

    A write that breaks its own component's limits is left out, and `require_whole` then raises.
    """

    __slots__ = ("_has_listed_subscribers", "_refusals", "_writes")

    def __init__(self, *components: Actuator, occasion: Occasion = "stop") -> None:
        if not all(isinstance(component, Actuator) for component in components):
            raise SafetyRejectedError("A stop is made from components, never from writes.", rule="stop")
        self._has_listed_subscribers = all(component.has_listed_subscribers for component in components)
        self._refusals: list[ReinsError] = []
        self._writes: tuple[StopStep, ...] = ()
        for component in components:
            self._writes += tuple(w for w in self._ask(component, occasion) if w not in self._writes)

    @property
    def writes(self) -> tuple[StopStep, ...]:
        """The messages and requests to send, in order and without duplicates."""
        return self._writes

    @property
    def has_listed_subscribers(self) -> bool:
        """Whether the graph shows who receives the commands of every one of the components."""
        return self._has_listed_subscribers

    @property
    def refusals(self) -> tuple[ReinsError, ...]:
        """An error for each write that was left out, and for each component that failed to give its stop."""
        return tuple(self._refusals)

    def require_whole(self) -> None:
        """Raise the first of `refusals`, if any part of the stop is missing."""
        if self._refusals:
            raise self._refusals[0]

    def _ask(self, component: Actuator, occasion: Occasion) -> Sequence[StopStep]:
        if component.cached_stops is not None:
            self._refusals += component.cached_stops[occasion].refusals
            return component.cached_stops[occasion].writes
        ask = {
            "stop": component.stop_writes,
            "finish": component.finish_writes,
            "emergency": component.emergency_writes,
        }
        try:
            return [write for write in ask[occasion]() if self._passes(component, write)]
        except Exception as error:  # One component's fault must not cost the others their stop.
            logger.exception("The %s returned no stop commands", component.name)
            self._refusals.append(
                RobotError(f"The {component.name} failed to return its stop commands: {error!r:.200}.")
            )
            return ()

    def _passes(self, component: Actuator, write: StopStep) -> bool:
        try:
            check_finite(write)
            if component.claims(write):
                component.check(write)
        except ReinsError as error:
            text = f"The stop of {component.name} breaks a limit, so it cannot be sent. {error}"
            self._refusals.append(SafetyRejectedError(text, error.remediation, **error.data))
            return False
        return True


async def deliver(writer: Writer, stop: Stop, cancels: Sequence[StopStep] = ()) -> None:
    """Send a stop, and after it the cancels of a command's own goals. Raises unless all of it arrived."""
    if writes := (*stop.writes, *cancels):
        await writer.send_stop(writes, has_listed_subscribers=stop.has_listed_subscribers)
    stop.require_whole()


@contextmanager
def repeating_stop(writer: Writer, writes: Sequence[StopStep]) -> Iterator[None]:
    """Inside the block, repeat those writes of a stop that the robot may lose or overwrite."""

    async def repeat() -> None:
        while insistent:
            await asyncio.sleep(_REPEAT_PAUSE_SEC)
            try:
                await writer.repeat_stop(insistent)
            except ReinsError as error:
                logger.info("A repeat of a stop failed: %s", error)

    insistent = [write for write in writes if isinstance(write, RepeatedStop)]
    repeating = asyncio.create_task(repeat())
    try:
        yield
    finally:
        repeating.cancel()
