"""What a part of the simulator is."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from reins_mcp.sim.simulation import Simulation


@dataclass(frozen=True)
class Mjcf:
    """A part's share of the MuJoCo model. Angles are radians."""

    world: str = ""
    """Elements of the world body. Rays see these geoms, and the robot collides with them."""
    base: str = ""
    """Elements of the `base_link` body. Rays pass through these geoms, which collide only with the room."""
    sections: str = ""
    """Whole top-level sections, such as `<actuator>…</actuator>`."""


class Part:
    """One piece of the robot or its room. Every method is optional."""

    dialects: ClassVar[tuple[str, ...]] = ("ros1", "ros2")
    """The values of `--as` with which the part exists."""
    step_sec: ClassVar[float | None] = None
    """How often `step` is called, down to 0.001."""
    awake = False
    """Physics runs, and every part is stepped, only while some part is awake. Be so only while moving."""

    def __init__(self, sim: "Simulation") -> None:
        self.sim = sim

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        return options.dialect in cls.dialects and not options.turtlesim

    def mjcf(self) -> Mjcf:
        return Mjcf()

    def urdf(self) -> str:
        """The part's links and joints below `base_link`, for the robot's description."""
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
        """Ground truth, for the `state` order."""
        return {}

    def orders(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """What `--control` can ask of the part: functions of the order's keys."""
        return {}
