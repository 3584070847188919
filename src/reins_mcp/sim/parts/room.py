"""A living room and a kitchen. The robot starts at the origin, facing the kitchen's wall at x = 3."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reins_mcp.sim.floorplan import FREE, OCCUPIED, UNKNOWN, Floorplan
from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.ros.geometry import Pose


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
        """The x, y and z of the centre, in metres."""
        return tuple((low + high) / 2 for low, high in (self.x, self.y, self.z))

    @property
    def half(self) -> tuple[float, ...]:
        """Half of the extent along x, y and z, in metres."""
        return tuple((high - low) / 2 for low, high in (self.x, self.y, self.z))

    def mjcf(self, index: int) -> str:
        """Return the solid as a MuJoCo geom named `name#index`."""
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
_FLOOR = '<geom name="floor" type="plane" size="0 0 1" rgba=".72 .66 .56 1" contype="4" conaffinity="4"/>'


class Room(Part):
    """The built-in flat or, with `--map`, a wall on every occupied cell of that map."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist in every simulation."""
        return True

    def mjcf(self) -> Mjcf:
        """Set `floorplan` and `start_pose`, and return the floor, walls and furniture."""
        options = self.sim.options
        self.start_pose, frame = Pose(*(options.start or ())), Pose()
        if options.map:
            from reins_mcp.sim.mapfile import read_map

            self.floorplan = plan = read_map(options.map)
            solids, frame = [_wall(plan, *rectangle) for rectangle in plan.rectangles()], plan.origin
            if not options.start:
                self.start_pose = Pose(*plan.roomy_point_near(0.0, 0.0))
        else:
            self.floorplan = _survey(FLAT)
            solids = [] if options.turtlesim else list(FLAT)
        geoms = "".join(solid.mjcf(index) for index, solid in enumerate(solids))
        return Mjcf(
            world=f'{_FLOOR}<frame pos="{frame.x} {frame.y} 0" euler="0 0 {frame.yaw}">{geoms}</frame>'
        )


def _wall(plan: Floorplan, row: int, row_end: int, column: int, column_end: int) -> Solid:
    size = plan.resolution
    return Solid("wall", (column * size, column_end * size), (row * size, row_end * size), (0, 1.0), WALL)


def _survey(solids: Sequence[Solid]) -> Floorplan:
    """The flat from above, with a margin of unknown cells outside its walls."""
    size, origin = 0.05, Pose(-3.0, -3.5)
    y, x = (np.indices((140, 200)) + 0.5) * size + np.reshape((origin.y, origin.x), (2, 1, 1))
    cells = np.where((abs(x - 2.0) < 4.6) & (abs(y) < 3.1), FREE, UNKNOWN).astype(np.int8)
    for solid in solids:
        across = abs(x - solid.centre[0]) / solid.half[0], abs(y - solid.centre[1]) / solid.half[1]
        cells[(np.maximum if solid.shape == "box" else np.hypot)(*across) <= 1] = OCCUPIED
    return Floorplan(cells, size, origin)
