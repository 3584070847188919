"""The base class of the simulator's parts, and what a part may use of the simulation."""

from argparse import Namespace
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from reins_mcp.sim.mjcf import Mjcf

if TYPE_CHECKING:  # These load NumPy and MuJoCo, which must wait until `main.run` has set up the process.
    from reins_mcp.sim.clock import Clock
    from reins_mcp.sim.journal import Journal
    from reins_mcp.sim.physics import Physics
    from reins_mcp.sim.ros.node import Node, NodeGraph

__all__ = ["Context", "Mjcf", "Part"]

_P = TypeVar("_P", bound="Part")


class Context(Protocol):
    """What a part may use of the simulation, as `self.sim`."""

    options: Namespace
    ros_version: int
    random: Random
    journal: "Journal"
    parts: list["Part"]
    physics: "Physics"
    clock: "Clock"
    graph: "NodeGraph"

    def node(self, name: str) -> "Node":
        """The node of that name, made on first use. A relative name is in the robot's namespace."""

    def part(self, kind: type[_P]) -> _P:
        """Return the part of that class. Raise `InvalidArgumentError` if it was left out."""


class Part:
    """One piece of the robot or its room. Every method is optional."""

    dialects: ClassVar[tuple[str, ...]] = ("ros1", "ros2")
    """The values of `--as` with which the part exists."""
    step_sec: ClassVar[float | None] = None
    """How often `step` is called, down to 0.001."""
    awake = False
    """Physics runs, and every part is stepped, only while some part is awake. Be so only while moving."""

    def __init__(self, sim: Context) -> None:
        self.sim = sim

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Whether the part exists with these options. By default: in its `dialects`, without
        `--turtlesim`.
        """
        return options.dialect in cls.dialects and not options.turtlesim

    def mjcf(self) -> Mjcf:
        """Return what the part adds to the MuJoCo model. This is called before `start`."""
        return Mjcf()

    def urdf(self) -> str:
        """The part's links and joints below `base_link`, for the robot's description."""
        return ""

    def srdf(self) -> str:
        """The robot's whole SRDF, if this is the part that has planning groups."""
        return ""

    def start(self) -> None:
        """Create nodes, topics and timers. The model is compiled, and earlier parts have started."""

    async def listen(self, port: int) -> str | None:
        """Open the robot's port and return its URL, if this is the part that speaks the protocol."""
        return None

    def step(self) -> None:
        """Read `sim.physics.data` and set its controls."""

    def reset(self) -> None:
        """Return to the state at the start. MuJoCo's data has been reset. Also called once after `start`."""

    def state(self) -> dict[str, Any]:
        """Return the part's ground truth, which the `state` order reports."""
        return {}

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return the part's orders: the commands that `--control` accepts on stdin, by name.

        Each function takes the order's JSON keys as keyword arguments, and may return a dict as the answer.
        """
        return {}
