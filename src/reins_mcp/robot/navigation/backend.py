"""What a kind of navigation must provide. `journey` adds the rules, which are the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from reins_mcp.links.writes import Message, StopStep, Write
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.navigation.places import Places
from reins_mcp.safety.geofence import Point
from reins_mcp.safety.handle import Handle


@dataclass(frozen=True)
class Destination:
    x: float
    y: float
    yaw: float | None
    """None if any heading will do."""
    frame: str
    place: str | None = None
    extras: Message | None = None
    """The other fields of a raw goal."""


class Backend(ABC):
    """One is made for each call. `prepare` comes before all but `places`."""

    name: str
    """As people know it: `Nav2`."""
    frame: str
    """The map's frame. Every destination that a back end is given is in it, and has a yaw."""
    names: tuple[str, ...]
    """Every name that `drive` writes."""
    warnings: list[str]
    planned_m: float | None = None
    """The length of the path, from a `plan` that can tell nothing more of it."""
    obstacles: Sequence[Point] | None = None
    """What the lidar saw at `check_ready`, in the base's frame."""
    remaining_m: float | None = None
    """Along the path, if the navigation has said."""

    @abstractmethod
    async def places(self) -> Places:
        """The named poses of the present map."""

    @abstractmethod
    async def prepare(self, frames: Sequence[str] = ()) -> None:
        """Raise unless the robot is localized, so that `locate` works for the map's frame and for these."""

    @abstractmethod
    def following(self) -> AbstractContextManager[object]:
        """Keep `locate` and `monitor` current inside the block."""

    @abstractmethod
    def locate(self, frame: str) -> Transform:
        """The pose of the base in a frame, now. Raises if that is not known or is stale."""

    @abstractmethod
    async def plan(self, goal: Destination) -> list[Point] | None:
        """The path that it would take, or None if it cannot say. Raises NoSolutionError if there is none.

        It also raises if the navigation is inactive or busy. Nothing moves.
        """

    @abstractmethod
    async def check_ready(self) -> Sequence[StopStep]:
        """Raise unless the base may set off. Gives its stop, less any cancel that `drive` arms itself."""

    @abstractmethod
    async def writes(self, goal: Destination) -> tuple[Write, ...]:
        """What `drive` will send, for the policy to check."""

    @abstractmethod
    async def drive(self, handle: Handle, goal: Destination) -> None:
        """Send the goal and wait. Return if the navigation claims success, and otherwise raise its reason."""

    @abstractmethod
    def monitor(self) -> float:
        """The measured speed. Raises if a sensor or an interlock says that the base must stop."""

    @abstractmethod
    async def comes_to_rest(self) -> bool | None:
        """Measured after the stop; None if nothing measures it."""
