"""What the gate needs to know of anything that a command moves."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, NamedTuple

from reins_mcp.errors import ReinsError
from reins_mcp.links.writes import StopStep, Write

Occasion = Literal["stop", "finish", "emergency"]


class FixedStop(NamedTuple):
    writes: tuple[StopStep, ...]
    refusals: tuple[ReinsError, ...]
    """Why they are not the whole stop."""


class Actuator(ABC):
    """The gate's view of a component. Its limits, its stop and its measurement all come from here."""

    name: str
    grant_class: str
    """The class of command that a grant covers, as words that follow "approve all"."""
    commands: tuple[str, ...] = ()
    """The topics, services and actions that command it."""
    measured_by: tuple[str, ...] = ()
    """The topics that tell whether it moves."""
    is_own = True
    """False for a part of another robot in the same graph, which `stop` leaves alone."""
    can_move = True
    """False for something that is only put back when a command ends, such as a loop's gains."""
    has_listed_subscribers = True
    """False if the graph does not show who receives its commands. A stop is then delivered once sent."""
    fixed_stops: Mapping[Occasion, FixedStop] | None = None
    """For a plug-in's component, its stops as it gave them when it was discovered. Reins sets this."""
    rest_timeout_sec = 10.0
    """How long a plug-in's `measure_rest` may take. After that its rest is unknown."""

    @property
    def resources(self) -> frozenset[str]:
        """What a command holds while it moves this. Two commands never hold the same thing."""
        return frozenset({self.name})

    @abstractmethod
    def claims(self, write: Write) -> bool:
        """Whether this write moves it. The name is resolved, and the type is canonical."""

    def check(self, write: Write) -> None:  # noqa: B027
        """Raise if a write that it claims breaks its limits. It must not wait, or change anything."""

    def following(self) -> AbstractContextManager[object]:
        """The subscriptions that `monitor` and the stop read. They are kept while a command moves it."""
        return nullcontext()

    def monitor(self) -> None:  # noqa: B027
        """Raise if it must stop now. Called about 20 times a second while a command moves it."""

    @abstractmethod
    def stop_writes(self) -> Sequence[StopStep]:
        """What halts it, whoever drives it, in the robot's spelling. Empty if nothing is known to."""

    async def sense_for_stop(self) -> "Actuator":
        """Itself, with the measurements that its stop depends on, such as the position to hold."""
        return self

    def finish_writes(self) -> Sequence[StopStep]:
        """What is sent after a motion that came to its own end. By default the stop."""
        return self.stop_writes()

    def emergency_writes(self) -> Sequence[StopStep]:
        """What sets an emergency stop of its own, if it has one."""
        return ()

    async def measure_rest(self) -> bool | None:
        """Wait for new readings to show it at rest in every axis. False if it moves on; None if none tell."""
        return None

    async def is_reporting(self) -> bool:
        """Whether the topics of `measured_by` are arriving now."""
        return False


def all_at_rest(verdicts: Collection[bool | None]) -> bool | None:
    """False if anything moves, True if everything is measured at rest, and otherwise None."""
    return False if False in verdicts else None if None in verdicts or not verdicts else True
