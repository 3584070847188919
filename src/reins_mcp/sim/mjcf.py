"""MJCF, the XML from which MuJoCo builds its model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mjcf:
    """A part's share of the MuJoCo model. Angles are radians."""

    world: str = ""
    """Elements of the world body. Rays see these geoms, and the robot collides with them."""
    base: str = ""
    """Elements of the `base_link` body. Rays pass through these geoms, which collide only with the room."""
    sections: str = ""
    """Whole top-level sections, such as `<actuator>…</actuator>`."""
