"""One robot, and everything that Reins keeps for it."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from reins_mcp.errors import ReinsError
from reins_mcp.links.link import Link
from reins_mcp.robot.clock import Clock, SimulatedClock
from reins_mcp.robot.discovery.discoverer import Discoverer
from reins_mcp.robot.feeds import Feeds
from reins_mcp.robot.flight.recorder import FlightRecorder
from reins_mcp.robot.transforms import TransformTree
from reins_mcp.safety.gate import Gate
from reins_mcp.safety.stop import Stop
from reins_mcp.settings.sections import Settings
from reins_mcp.worker import WorkerPool

logger = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_MESSAGE_SEC = 3
_MAINTENANCE_SEC = 2
_REDISCOVER_SEC = 20


class Robot:
    """One robot's link, discovery, subscriptions, flight recorder, gate and workers."""

    def __init__(self, settings: Settings, home: Path, audit_path: Path | None = None) -> None:
        self.settings = settings
        self.home = home
        self.link = Link(settings.target)
        self.discovery = Discoverer(self.link, settings, self)
        self.feeds = Feeds(self.link)
        self.recorder = FlightRecorder(settings, home, self.link, self.feeds, self.discovery)
        self.gate = Gate(settings, self.link, home, self.discovery.owner, audit_path, self.recorder)
        self.worker = WorkerPool()
        self._parts: dict[object, Any] = {}
        self._upkeep: asyncio.Task[None] | None = None

    @property
    def is_simulated(self) -> bool:
        """Whether this is Reins' own simulator, started as a child or reached at an address."""
        return self.settings.target.is_simulator or self.link.is_simulator

    def start(self) -> None:
        """Connect and discover in the background."""
        self.link.start()
        self.recorder.start()
        self._upkeep = asyncio.create_task(self._keep_up())

    async def close(self) -> None:
        """Stop what Reins is driving, then close the parts, the workers, the link and the recorder."""
        await self.gate.close()
        if self._upkeep:
            self._upkeep.cancel()
        for part in self._parts.values():
            if hasattr(part, "close"):
                await part.close()
        await self.worker.close()
        await self.link.close()
        await self.recorder.close()

    def part(self, make: Callable[["Robot"], T]) -> T:
        """Return this robot's one instance of a class that keeps state between calls, making it if needed.

        If it has a `close` method, that is awaited when the robot is closed.
        """
        if make not in self._parts:
            self._parts[make] = make(self)
        part: T = self._parts[make]
        return part

    async def clock(self) -> Clock:
        """The robot's clock, for one command. Raises while a simulation is paused."""
        if simulated := (await self.discovery.current(math.inf)).usable("simulated_time"):
            await self.feeds.read(simulated.topic, FIRST_MESSAGE_SEC, simulated.type)
            clock = SimulatedClock(await self.feeds.open(simulated.topic, simulated.type))
            await clock.require_running(self.settings.safety.sensor_stale_sec)
            return clock
        reader = await self.link.reader()
        asked = time.monotonic()
        told = await reader.now()
        return Clock(told - (asked + time.monotonic()) / 2)

    async def transform_tree(self) -> TransformTree:
        """Subscribe to the robot's TF topics, and return a tree that fills once `following` is entered."""
        found = await self.discovery.current(math.inf)
        tf = found.usable("tf") or (found := await self.discovery.current()).usable("tf")
        topics = tf.details["topics"] if tf else ()
        feeds = [await self.feeds.open(topic, found.survey.topics[topic]) for topic in topics]
        return TransformTree(feeds, self.settings.target.namespace)

    @asynccontextmanager
    async def transforms(self) -> AsyncIterator[TransformTree]:
        """The TF tree, kept current inside the block."""
        with (await self.transform_tree()).following() as tree:
            yield tree

    async def _keep_up(self) -> None:
        while True:
            try:
                with suppress(ReinsError):  # The next call that needs the robot reports it.
                    await self._rediscover()
            except Exception:
                logger.exception("Discovery failed")
            await asyncio.sleep(_MAINTENANCE_SEC)

    async def _rediscover(self) -> None:
        await self.feeds.drop_idle()
        last = self.discovery.last
        if self.link.connected or self.link.problem is None:
            unchanged = last and last.survey.topics == await self.link.topics()
            found = await self.discovery.current(_REDISCOVER_SEC if unchanged else 0)
            for component in found.survey.components:
                if component.is_own:
                    await self.gate.prepare_stop(Stop(component))
