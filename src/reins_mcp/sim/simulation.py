"""Builds a simulation from its parts and runs it."""

import asyncio
import gc
import os
import pkgutil
import random
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.sim.clock import Clock
from reins_mcp.sim.control import serve_control
from reins_mcp.sim.journal import Journal
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts import PARTS
from reins_mcp.sim.physics import Physics
from reins_mcp.sim.ros.node import Node, NodeGraph

_P = TypeVar("_P", bound=Part)
_ROSBRIDGE_PORT, _YUNJI_PORT = 9090, 31001


class Simulation:
    """One robot in its room. With `beside`, it joins that simulation's graph, clock and log."""

    def __init__(
        self, options: Namespace, more_parts: Sequence[type[Part]] = (), beside: "Simulation | None" = None
    ) -> None:
        self.options = options
        self.ros_version = 1 if options.dialect == "ros1" else 2
        self.random = random.Random(options.seed)
        self.journal: Journal = beside.journal if beside else Journal(options.log)
        listed = [pkgutil.resolve_name(path) for name, path in PARTS.items() if name not in options.without]
        self.parts: list[Part] = [kind(self) for kind in (*listed, *more_parts) if kind.wanted(options)]
        self.physics = Physics(self.parts)
        self.clock: Clock = beside.clock if beside else Clock(options.sim_time, self.integrate)
        self.graph: NodeGraph = (
            beside.graph.under(options.namespace)
            if beside
            else NodeGraph(self.ros_version, self.clock, self.journal, options.namespace)
        )
        for part in self.parts:
            part.start()
        self.reset()

    def integrate(self, start: int, end: int) -> None:
        """Advance the physics from tick `start` to tick `end`."""
        self.physics.integrate(start, end)

    def node(self, name: str) -> Node:
        """The node of that name, made on first use. A relative name is in the robot's namespace."""
        resolved = self.graph.resolve(name)
        return self.graph.nodes.get(resolved) or Node(self.graph, resolved)

    def part(self, kind: type[_P]) -> _P:
        """Return the part of that class. Raise `InvalidArgumentError` if it was left out."""
        for part in self.parts:
            if isinstance(part, kind):
                return part
        raise InvalidArgumentError(
            f"Other parts need the part {kind.__name__}.", "Do not leave it out, or leave them out too."
        )

    def reset(self) -> None:
        """Return the graph, the physics and every part to the start, and empty the log. Time is not reset."""
        self.clock.pause(False)
        self.graph.reset()
        self.physics.reset()
        for part in self.parts:
            part.reset()
        self.physics.refresh()
        self.journal.clear()

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return every order that `--control` accepts: the simulation's own and those of its parts."""
        own: dict[str, Callable[..., dict[str, Any] | None]] = {
            "reset": self.reset,
            "state": lambda: {key: value for part in self.parts for key, value in part.state().items()},
            "freeze": self.graph.freeze,
            "pause": self.clock.pause,
            "clock_jump": self.clock.jump,
        }
        return own | {name: order for part in self.parts for name, order in part.control_commands().items()}

    async def listen(self) -> str:
        """Open the robot's port and return its URL. Raise `InvalidArgumentError` if that is not possible."""
        usual = _YUNJI_PORT if self.options.dialect == "yunji" else _ROSBRIDGE_PORT
        port = usual if self.options.port is None else self.options.port
        try:
            urls = [url for part in self.parts if (url := await part.listen(port))]
        except (OSError, OverflowError) as error:
            reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
            raise InvalidArgumentError(
                f"The simulator cannot listen on port {port}: {reason}.", "Choose another with --port."
            ) from error
        if not urls:
            raise InvalidArgumentError("No part is left to speak the protocol.", "Leave fewer parts out.")
        return urls[0]


async def simulate(kind: type[Simulation], options: Namespace, more_parts: Sequence[type[Part]] = ()) -> None:
    """Build the simulation, print its URL, and run until cancelled or, with `--control`, until stdin ends."""
    sim = kind(options, more_parts)
    print(await sim.listen(), flush=True)
    gc.freeze()
    gc.enable()
    jobs = [asyncio.create_task(sim.clock.run())]
    if options.control:
        jobs.append(asyncio.create_task(serve_control(sim.control_commands(), sim.clock)))
    done, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
    done.pop().result()
