"""What the server hands to the worker about one moment. The server imports this, so it uses no numpy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reins_mcp.messages.geometry import Transform


@dataclass(frozen=True)
class SensorReading:
    """One sensor's message, and where that sensor was."""

    topic: str
    message: Mapping[str, Any]
    pose: Transform
    """The sensor's pose in the scene's frame. A camera's is its optical frame: z ahead, x right, y down."""
    info: Mapping[str, Any] | None = None
    """A camera's CameraInfo."""


@dataclass(frozen=True)
class Scene:
    """The sensor messages of one moment, with the poses of the sensors and of the robot's base in `frame`."""

    frame: str
    base: Transform | None = None
    image: SensorReading | None = None
    depth: SensorReading | None = None
    scan: SensorReading | None = None


@dataclass(frozen=True)
class Block:
    """An upright box, in metres and radians."""

    centre: tuple[float, float, float]
    size: tuple[float, float, float]
    yaw: float = 0.0


@dataclass(frozen=True)
class Measured:
    """An object's shape, the surface under it and its surroundings, as measured from a depth image."""

    outline: Block
    """The object's bounding box, from the surface that it stands on to its top."""
    rest_z: float
    """The height at which something that is put on its middle comes to rest."""
    own: tuple[Block, ...]
    """Small upright boxes that follow the object's shape, such as the rim of a tray."""
    surroundings: tuple[Block, ...]
    """What it stands on, and what else stands near it."""
