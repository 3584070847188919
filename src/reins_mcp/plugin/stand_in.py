"""A fake device for a plug-in's tests, served through the simulator's rosbridge on loopback."""

import argparse
import asyncio
import functools
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from reins_mcp.links.writes import Message
from reins_mcp.messages.names import canonical_type
from reins_mcp.sim import main
from reins_mcp.sim.parts import PARTS
from reins_mcp.sim.simulation import Simulation

T = TypeVar("T")

_RATE_HZ = 40


class StandIn(ABC):
    """A fake of the device that a kind drives. Give it no limit and no timeout, so that only Reins
    stops it.
    """

    node: ClassVar[str] = "/machine"
    commands: ClassVar[Mapping[str, str]] = {}
    """The type of each topic that it subscribes to."""
    services: ClassVar[Mapping[str, str]] = {}
    """The type of each service that it offers."""
    sensors: ClassVar[Mapping[str, str]] = {}
    """The type of each topic that it publishes."""
    definitions: ClassVar[Mapping[str, str]] = {}
    """The text of each of its types that is not one of ROS's own."""

    @abstractmethod
    def receive(self, name: str, message: Message) -> Message | None:
        """Handle a message on a command topic, or a service request. Return the response to a request."""

    @abstractmethod
    def read(self, topic: str) -> Message:
        """A sensor's next message. Fields that are left out are zero, and a header is stamped."""

    @abstractmethod
    def is_moving(self) -> bool:
        """Whether the device really moves, whatever its sensors report."""

    def advance(self, seconds: float) -> None:  # noqa: B027
        """Advance the device's state by this many seconds. Called before each `receive` and `read`."""


class Rig:
    """A stand-in that is running, and the faults that a test can give it."""

    def __init__(self, machine: StandIn, loop: asyncio.AbstractEventLoop) -> None:
        self.machine, self._loop = machine, loop
        self.url = ""
        self.received: list[tuple[str, Message]] = []
        self.ignores_writes = False
        """Whether it ignores what it receives."""
        self.is_silent = False
        """Whether its sensors publish nothing."""
        self._moved = time.monotonic()

    def cut(self, is_cut: bool) -> None:
        """With True, drop every connection and refuse new ones. With False, accept connections again."""

        def order() -> None:
            self._control_commands["refuse"](is_cut)
            if is_cut:
                self._control_commands["drop"]()

        self._on_loop(order)

    def _on_loop(self, function: Callable[[], T]) -> T:
        async def run() -> T:
            return function()

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def _advance(self) -> None:
        before, self._moved = self._moved, time.monotonic()
        self.machine.advance(self._moved - before)

    def _receive(self, name: str, message: Message) -> Message:
        self._advance()
        self.received.append((name, message))
        return (None if self.ignores_writes else self.machine.receive(name, message)) or {}

    def _read(self, sim: Simulation, topic: str, has_header: bool) -> Message | None:
        self._advance()
        message = self.machine.read(topic)
        header = {"header": {**message.get("header", {}), "stamp": sim.clock.now()}} if has_header else {}
        return None if self.is_silent else {**message, **header}

    async def _start(self) -> asyncio.Task[None]:
        main.add_arguments(parser := argparse.ArgumentParser())
        options = parser.parse_args(["--port", "0"])
        options.without = [name for name in PARTS if name not in ("rosapi", "rosbridge")]
        sim, machine = Simulation(options), self.machine
        for name, text in machine.definitions.items():
            sim.graph.definitions.add(name, text)
        node = sim.node(machine.node)
        for topic, kind in machine.commands.items():
            node.subscribe(topic, canonical_type(kind), functools.partial(self._receive, topic))
        for service, kind in machine.services.items():
            node.service(service, canonical_type(kind, "srv"), functools.partial(self._receive, service))
        for topic, kind in machine.sensors.items():
            has_header = "header" in sim.graph.payloads.complete(canonical_type(kind), {})
            node.stream(
                topic, canonical_type(kind), _RATE_HZ, functools.partial(self._read, sim, topic, has_header)
            )
        self._control_commands: dict[str, Callable[..., Any]] = sim.control_commands()
        self.url = await sim.listen()
        return asyncio.create_task(sim.clock.run())


@contextmanager
def running(machine: StandIn) -> Iterator[Rig]:
    """Run a stand-in on its own thread, and yield its `Rig`. Pass `rig.url` to `reins_mcp.sync.connect`."""
    loop, ending = asyncio.new_event_loop(), asyncio.Event()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(ending.wait())

    thread = threading.Thread(target=serve, name="stand-in", daemon=True)
    thread.start()
    try:
        rig = Rig(machine, loop)
        _clock = asyncio.run_coroutine_threadsafe(rig._start(), loop).result()
        yield rig
    finally:
        loop.call_soon_threadsafe(ending.set)
        thread.join()
