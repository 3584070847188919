"""Delivering a stop. One that could not be delivered is "owed": it is retried until it arrives."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from reins_mcp.errors import ReinsError, RobotError, UnreachableError
from reins_mcp.links.session import Session
from reins_mcp.links.writes import Publish, StopStep, UnretriedStop, is_cancel
from reins_mcp.relay.lease import REPEAT_PAUSES_SEC

logger = logging.getLogger(__name__)

_RETRY_SEC = 0.25
_LISTING_SEC = 1.0


async def deliver(session: Session, steps: Sequence[StopStep], unlisted: Collection[str] = ()) -> None:
    """Send a stop, then repeat its messages, since one can be missed or overtaken.

    Raises if a step failed, or if one of its topics has no subscriber. That check skips cancel topics, and
    the `unlisted` topics, whose subscribers the graph does not show.
    """
    messages = [step for step in steps if isinstance(step, Publish)]
    topics = sorted({message.name for message in messages if not is_cancel(message)} - set(unlisted))
    unheard = None
    try:
        await session.send_stop(steps)
        unheard = asyncio.ensure_future(_without_subscribers(session, topics))
    finally:
        for pause in REPEAT_PAUSES_SEC if messages and not session.lost.done() else ():
            await asyncio.sleep(pause)
            await session.send_stop(messages)
    if names := await unheard:
        raise RobotError(f"No node subscribes to {names[0]}, so the stop reached nobody there.")


async def _without_subscribers(session: Session, topics: Sequence[str]) -> list[str]:
    """If the graph cannot be read, none: the measurement that follows a stop then has the last word."""
    with suppress(ReinsError, TimeoutError):
        sides = await asyncio.wait_for(session.endpoints_of(topics), _LISTING_SEC) if topics else []
        return [topic for topic, side in zip(topics, sides, strict=True) if not side.subscribers]
    return []


class OwedStops:
    """The steps of undelivered stops. A new session sends them first, and retries until they arrive."""

    def __init__(self) -> None:
        self._steps: list[StopStep] = []
        self._unlisted: set[str] = set()
        self._in_use: Counter[str] = Counter()
        self._added = asyncio.Event()
        self._failures: deque[str] = deque(maxlen=16)

    @property
    def names(self) -> list[str]:
        """The topics and services that an undelivered step is for."""
        return list(dict.fromkeys(step.name for step in self._steps))

    def add(self, steps: Sequence[StopStep], unlisted: Collection[str]) -> None:
        """Keep these steps for retrying, except `UnretriedStop` ones. `unlisted` is as in `deliver`."""
        for step in steps:
            if step not in self._steps and not isinstance(step, UnretriedStop):
                self._steps.append(step)
        self._unlisted.update(unlisted)
        self._added.set()

    def remove(self, steps: Sequence[StopStep]) -> None:
        """Forget these steps, because they have been delivered."""
        self._steps = [step for step in self._steps if step not in steps]

    @contextmanager
    def held_back(self, names: Collection[str]) -> Iterator[None]:
        """Pause the retries for these topics and services inside the block, while a new command uses them."""
        self._in_use.update(names)
        try:
            yield
        finally:
            self._in_use.subtract(names)

    async def send_all(self, session: Session) -> None:
        """Try once to send every owed step, in order. Raises only if the session is lost."""
        if self._steps:
            await self._try(session, list(self._steps))

    async def keep_trying(self, session: Session) -> None:
        """Retry the owed steps four times a second, until cancelled.

        Each topic or service is retried separately, so that a dead node holds back no other.
        """
        tries: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                if not self._steps:
                    self._added.clear()
                    await self._added.wait()
                for name in self.names:
                    if not self._in_use[name] and (name not in tries or tries[name].done()):
                        tries[name] = asyncio.create_task(self._retry(session, name))
                await asyncio.sleep(_RETRY_SEC)
        finally:
            for task in tries.values():
                task.cancel()

    async def _retry(self, session: Session, name: str) -> None:
        with suppress(UnreachableError):
            await self._try(session, [step for step in self._steps if step.name == name])

    async def _try(self, session: Session, steps: Sequence[StopStep]) -> None:
        try:
            await deliver(session, steps, self._unlisted)
        except ReinsError as error:
            # Another sending may have begun before this one, arrived, and taken the steps off the list.
            # A second zero velocity does no harm, but a cancel or an old gain could undo a later command.
            self.add([step for step in steps if isinstance(step, Publish) and not is_cancel(step)], ())
            # It is tried four times a second, so a failure that repeats is logged once.
            level = logging.INFO if str(error) in self._failures else logging.WARNING
            self._failures.append(str(error))
            logger.log(level, "A stop is still pending: %s", error)
            if isinstance(error, UnreachableError):
                raise
        else:
            self.remove(steps)
