"""What the server hands to the worker about one moment. The server imports this, so it uses no numpy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reins_mcp.messages.geometry import Transform


@dataclass(frozen=True)
class Shot:
    """One sensor's message, and where that sensor was."""

    topic: str
    message: Mapping[str, Any]
    pose: Transform
    """In the scene's frame. A camera's is optical: z ahead, x right, y down."""
    info: Mapping[str, Any] | None = None
    """A camera's CameraInfo."""


@dataclass(frozen=True)
class Scene:
    frame: str
    base: Transform | None = None
    image: Shot | None = None
    depth: Shot | None = None
    scan: Shot | None = None
