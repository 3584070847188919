"""A living room and a kitchen. The robot starts at the origin, facing the kitchen's wall at x = 3."""

from argparse import Namespace
from dataclasses import dataclass

from reins_mcp.sim.part import Mjcf, Part


@dataclass(frozen=True)
class Solid:
    """An upright box, cylinder or ellipsoid, by its extent along each axis."""

    name: str
    """Solids of one name are one thing."""
    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]
    colour: str
    shape: str = "box"

    @property
    def centre(self) -> tuple[float, ...]:
        return tuple((low + high) / 2 for low, high in (self.x, self.y, self.z))

    @property
    def half(self) -> tuple[float, ...]:
        return tuple((high - low) / 2 for low, high in (self.x, self.y, self.z))

    def mjcf(self, index: int) -> str:
        size = self.half[::2] if self.shape == "cylinder" else self.half
        return (
            f'<geom name="{self.name}#{index}" type="{self.shape}" rgba="{self.colour} 1" '
            f'pos="{" ".join(map(str, self.centre))}" size="{" ".join(map(str, size))}"/>'
        )


def _round(
    name: str, x: float, y: float, radius: float, z: tuple[float, float], colour: str, shape: str = "cylinder"
) -> Solid:
    return Solid(name, (x - radius, x + radius), (y - radius, y + radius), z, colour, shape)


WALL, _WOOD, _BLUE, _WHITE = ".87 .85 .78", ".55 .36 .2", ".22 .33 .55", ".93 .94 .95"
_TOP = 0.55
FLAT = (
    Solid("wall", (-2.6, 6.6), (-3.1, -3.0), (0, 2.4), WALL),
    Solid("wall", (-2.6, 6.6), (3.0, 3.1), (0, 2.4), WALL),
    Solid("wall", (-2.6, -2.5), (-3.0, 3.0), (0, 2.4), WALL),
    Solid("wall", (6.5, 6.6), (-3.0, 3.0), (0, 2.4), WALL),
    Solid("wall", (3.0, 3.1), (-3.0, 0.9), (0, 2.4), WALL),
    Solid("wall", (3.0, 3.1), (2.3, 3.0), (0, 2.4), WALL),
    Solid("couch", (-0.6, 1.4), (-3.0, -2.2), (0, 0.42), _BLUE),
    Solid("couch", (-0.6, 1.4), (-3.0, -2.8), (0.42, 0.85), _BLUE),
    Solid("shelf", (-1.5, 0.3), (2.6, 3.0), (0, 1.6), _WOOD),
    Solid("tv", (2.95, 3.0), (-0.5, 0.4), (0.6, 1.12), ".06 .06 .08"),
    _round("potted plant", 2.6, -1.2, 0.16, (0, 0.3), ".7 .35 .22"),
    _round("potted plant", 2.6, -1.2, 0.24, (0.28, 0.95), ".18 .5 .2", "ellipsoid"),
    Solid("counter", (3.1, 5.7), (-3.0, -2.4), (0, 0.9), ".6 .62 .6"),
    Solid("refrigerator", (5.8, 6.5), (-3.0, -2.3), (0, 1.8), _WHITE),
    Solid("dining table", (5.3, 6.1), (-0.6, 0.6), (_TOP - 0.04, _TOP), _WOOD),
    *(
        _round("dining table", x, y, 0.03, (0, _TOP - 0.04), _WOOD)
        for x in (5.35, 6.05)
        for y in (-0.55, 0.55)
    ),
    _round("cup", 5.5, 0.28, 0.045, (_TOP, _TOP + 0.1), ".85 .12 .12"),
    _round("bottle", 5.7, 0.02, 0.04, (_TOP, _TOP + 0.18), ".1 .5 .3"),
    _round("bottle", 5.7, 0.02, 0.016, (_TOP + 0.18, _TOP + 0.26), ".1 .5 .3"),
    _round("orange", 5.5, -0.25, 0.045, (_TOP, _TOP + 0.09), "1 .55 .05", "ellipsoid"),
)
PLACES = {"home": (0.0, 0.0, 0.0), "kitchen": (4.3, 0.0, 0.0), "couch": (0.4, -1.5, -1.57)}
"""Poses in the flat that are worth a name."""


class Room(Part):
    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        return True

    def mjcf(self) -> Mjcf:
        self.solids = () if self.sim.options.turtlesim else FLAT
        floor = (
            '<geom name="floor" type="plane" size="0 0 1" rgba=".72 .66 .56 1" contype="0" conaffinity="0"/>'
        )
        return Mjcf(world=floor + "".join(solid.mjcf(index) for index, solid in enumerate(self.solids)))
