"""The interface through which the gate limits, stops and measures anything that a command moves."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, NamedTuple

from reins_mcp.errors import ReinsError
from reins_mcp.links.writes import StopStep, Write

Occasion = Literal["stop", "finish", "emergency"]


class CachedStop(NamedTuple):
    """A plug-in component's stop, computed at discovery so that sending it runs none of the
    plug-in's code.
    """

    writes: tuple[StopStep, ...]
    refusals: tuple[ReinsError, ...]
    """The errors for any parts of the stop that are missing from `writes`."""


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
    cached_stops: Mapping[Occasion, CachedStop] | None = None
    """For a plug-in's component, its stops as it gave them when it was discovered. Reins sets this."""
    rest_timeout_sec = 10.0
    """How long a plug-in's `measure_rest` may take. After that its rest is unknown."""

    @property
    def resources(self) -> frozenset[str]:
        """The names that a command reserves while it moves this component. No two commands share one."""
        return frozenset({self.name})

    @abstractmethod
    def claims(self, write: Write) -> bool:
        """Whether this write commands the component. Its name is absolute, and its type canonical."""

    def forwards_to(self, other: "Actuator") -> bool:
        """Whether this component, from an earlier discovery, only passes its commands on to `other`."""
        return False

    def check(self, write: Write) -> None:  # noqa: B027
        """Raise if a write that this component claims breaks its limits. Must not wait or change state."""

    def following(self) -> AbstractContextManager[object]:
        """A context that keeps the subscriptions that `monitor` and the stop read, during a command."""
        return nullcontext()

    def monitor(self) -> None:  # noqa: B027
        """Raise if it must stop now. Called about 20 times a second while a command moves it."""

    @abstractmethod
    def stop_writes(self) -> Sequence[StopStep]:
        """The writes that halt the component, whoever drives it. Empty if none are known.

        They are sent unchanged, so their fields must be as the robot's version of ROS spells them.
        """

    async def sense_for_stop(self) -> "Actuator":
        """Return the component with the measurements that its stop needs, such as the position to hold."""
        return self

    def finish_writes(self) -> Sequence[StopStep]:
        """The writes that are sent after a motion ends normally. By default, `stop_writes`."""
        return self.stop_writes()

    def emergency_writes(self) -> Sequence[StopStep]:
        """The writes that engage the component's own emergency stop. Empty if it has none."""
        return ()

    async def measure_rest(self) -> bool | None:
        """Wait for new readings to show the component at rest in every axis.

        Returns True if they do, False if it keeps moving, and None if no reading can tell.
        """
        return None

    async def is_reporting(self) -> bool:
        """Whether the topics of `measured_by` are arriving now."""
        return False


def all_at_rest(verdicts: Collection[bool | None]) -> bool | None:
    """False if anything moves, True if everything is measured at rest, and otherwise None."""
    return False if False in verdicts else None if None in verdicts or not verdicts else True
