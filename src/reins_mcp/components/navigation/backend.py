"""What a kind of navigation must provide. `Navigate` adds the rules, which are the same for all."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal

from reins_mcp.components.navigation.places import Places
from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.links.writes import Message, Write
from reins_mcp.messages.geometry import Point, Transform
from reins_mcp.robot.component import Component, choose
from reins_mcp.robot.discovery.capability import Absent, require
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.handle import Handle


@dataclass(frozen=True)
class Destination:
    """A navigation goal: a planar pose in metres and radians in `frame`, and the name of its place."""

    x: float
    y: float
    yaw: float | None
    """None if any heading will do."""
    frame: str
    place: str | None = None
    extras: Message | None = None
    """The other fields of a raw goal, or for a manoeuvre the whole goal."""
    manoeuvre: Literal["dock", "undock", "stay"] | None = None
    """How the base gets there, if not by navigating."""
    is_heading_free: bool = False
    """Whether Reins has chosen the yaw."""
    has_pose: bool = True
    """False for a dock whose pose only the robot knows. x and y are then those of the start."""

    @property
    def pose(self) -> Transform:
        """The goal as a transform. A missing yaw counts as 0."""
        return Transform.planar(self.x, self.y, self.yaw or 0.0)


class Docks(ABC):
    """The chargers that a back end can take the base to. A dock's pose is that of the base when docked."""

    @abstractmethod
    async def known(self) -> list[Destination]:
        """The docks whose poses are known."""

    @abstractmethod
    async def find(self, name: str | None) -> Destination:
        """The named dock, or the only one."""

    @abstractmethod
    def approach(self, dock: Destination, start: Transform) -> list[Destination]:
        """Return the goals that lead from `start` onto a dock, in the map's frame. The dock is the last."""

    @abstractmethod
    async def undock_goal(self, start: Transform) -> Destination:
        """The goal that leaves the dock on which the base stands at `start`."""


class Backend(ABC):
    """The interface to one navigation stack. A new one is made for each call.

    Call `prepare` before anything that needs the base's pose or its sensors.
    """

    name: str
    """The name to show in messages, such as `Nav2`."""
    frame: str
    """The map's frame. Every destination that a back end is given is in it, and has a yaw."""
    names: tuple[str, ...]
    """Every name that `drive` writes."""
    components: tuple[Actuator, ...]
    """What it moves, the base first. Their stops end a navigation."""
    warnings: list[str]
    planned_m: float | None = None
    """The length of the path, from a `plan` that can tell nothing more of it."""
    obstacles: Sequence[Point] | None = None
    """What the lidar saw at `check_ready`, in the base's frame."""
    remaining_m: float | None = None
    """The distance left along the path, if the navigation reports it."""
    needs_charge = True
    """Whether a low battery keeps the base from setting off."""
    is_taken_over = False
    """Whether another client's goal has replaced this one, and is being followed."""

    def now(self) -> float:
        """Seconds on the robot's clock."""
        return time.monotonic()

    @abstractmethod
    async def places(self) -> Places:
        """The named poses of the present map."""

    async def to_place(self, name: str, yaw: float | None = None) -> Destination:
        """The destination for a named place, with `yaw` in place of its own. Raises if it is not known."""
        found = await (await self.places()).require(name)
        return Destination(found.x, found.y, found.yaw if yaw is None else yaw, self.frame, found.name)

    async def docks(self) -> Docks:
        """The docks of this navigation. Raises CapabilityUnavailableError if it cannot dock."""
        raise CapabilityUnavailableError(
            f"{self.name} has no way to dock.",
            "Use the robot's own docking action, if it has one, with send_action_goal.",
            capability="docking",
        )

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
    def is_on_base(self, frame: str) -> bool:
        """Whether a frame moves with the base."""

    @abstractmethod
    async def plan(self, goal: Destination, start: Transform | None) -> list[Point] | None:
        """Return the path that the navigation would take to `goal`, or None if it cannot give one.

        The path begins at `start`, or by default at the base's pose. Nothing moves. Raises NoSolutionError if
        no path exists, and also raises if the navigation is inactive or busy.
        """

    @abstractmethod
    async def check_ready(self) -> None:
        """Raise unless the base may set off."""

    @abstractmethod
    async def writes(self, goal: Destination) -> tuple[Write, ...]:
        """What `drive` will send, for the policy to check."""

    @abstractmethod
    async def drive(self, handle: Handle, goal: Destination) -> None:
        """Send the goal and wait. Return if the navigation claims success, and otherwise raise its reason.

        Once the navigation has ended the goal, set `handle.has_finished`: a cancel could hit another's.
        """

    @abstractmethod
    def monitor(self) -> float:
        """Return the measured speed in m/s. Raises if a sensor or an interlock says that the base
        must stop.
        """

    @abstractmethod
    async def comes_to_rest(self) -> bool | None:
        """Whether the base comes to rest after the stop. None if nothing measures it."""


class Navigator(Component):
    """A component that can take a base to a pose."""

    @abstractmethod
    def open_backend(self) -> Backend:
        """A new back end, for one call."""


async def open_backend(robot: Robot, name: str | None = None) -> Backend:
    """A new back end for the named component, or for the only one that navigates."""
    found = await robot.discovery.current()
    if isinstance(finding := found.finding("navigation"), Absent):
        require(finding)
    return choose(found, Navigator, "navigation", name).open_backend()  # type: ignore[type-abstract]
