"""The robot's occupancy grid, and the places that belong to it."""

import hashlib
from array import array
from dataclasses import dataclass

from reins_mcp.components.navigation.places import SavedPlaces
from reins_mcp.errors import SensorStaleError
from reins_mcp.messages.geometry import Transform
from reins_mcp.robot.discovery.capability import Absent, require
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import frame_name
from reins_mcp.sim.places import PLACES as SIMULATOR_PLACES
from reins_mcp.sim.places import STATIONS

GRID_TYPE = "nav_msgs/msg/OccupancyGrid"
_WAIT_SEC = 10
_MAPPERS = ("slam", "cartographer", "gmapping", "hector", "rtabmap", "karto")


@dataclass(frozen=True)
class Grid:
    """An occupancy grid. `resolution` is in metres a cell, and `origin` is its corner's pose in `frame`."""

    frame: str
    width: int
    height: int
    resolution: float
    origin: Transform
    cells: bytes
    """Signed bytes, row by row from the origin: -1 is unknown, 0 free and 100 occupied."""

    @classmethod
    def read(cls, reading: Reading, topic: str) -> "Grid":
        """Parse an OccupancyGrid message. Raises SensorStaleError if it is empty or malformed."""
        try:
            message, info = reading.message, reading.message["info"]
            corner = info["origin"]
            if not any(corner["orientation"].values()):  # Some mappers leave it unset.
                corner = {**corner, "orientation": {"x": 0, "y": 0, "z": 0, "w": 1}}
            cells = array("b", message["data"]).tobytes()
            if not cells or len(cells) != info["width"] * info["height"] or not info["resolution"] > 0:
                raise ValueError(
                    f"{len(cells)} cells for {info['width']} by {info['height']} at {info['resolution']} m"
                )
            frame = frame_name(message["header"]["frame_id"]) or "map"
            return cls(
                frame,
                info["width"],
                info["height"],
                info["resolution"],
                Transform.from_message(corner),
                cells,
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise SensorStaleError(f"The map on {topic} is not usable: {error}.") from error

    def contains(self, x: float, y: float) -> bool:
        """Whether a point, in metres in the grid's frame, lies within its edges."""
        along, across, _ = self.origin.inverse().apply((x, y, 0))
        return 0 <= along <= self.width * self.resolution and 0 <= across <= self.height * self.resolution

    @property
    def fingerprint(self) -> str:
        """A short hash of the geometry and the cells, which identifies this map."""
        x, y, _ = self.origin.translation
        layout = f"{self.width} {self.resolution:.4f} {x:.3f} {y:.3f} {self.origin.yaw:.3f}"
        return hashlib.sha256(layout.encode() + self.cells).hexdigest()[:12]


async def read_grid(robot: Robot, topic: str) -> Reading:
    """The latest OccupancyGrid on a topic. Raises SensorStaleError if none comes within 10 s."""
    feed = await robot.feeds.open(topic, GRID_TYPE)
    reading = feed.latest or await robot.feeds.wait(feed, _WAIT_SEC)
    if reading is None:
        raise SensorStaleError(
            f"No map came on {topic} in {_WAIT_SEC} s.", "Check that the map server is active."
        )
    return reading


async def saved_places(robot: Robot) -> SavedPlaces:
    """The places of the current map.

    The map is identified by `navigation.map_name`, else by its content, else by the robot's address.
    """
    settings = robot.settings
    given = {**(SIMULATOR_PLACES if settings.target.is_simulator else {}), **settings.navigation.places}
    stations = STATIONS if settings.target.is_simulator else {}
    if name := settings.navigation.map_name:
        return SavedPlaces(robot.home, name, given, stations)
    whose = f" of {settings.target.name}" if settings.target.name else ""
    if grid := await _fixed_map(robot):
        places = SavedPlaces(robot.home, f"map-{grid.fingerprint}{whose}", given, stations)
        if grid.frame == frame_name(settings.navigation.frame):
            places.is_on_map = grid.contains
        return places
    places = SavedPlaces(robot.home, settings.target.address + whose, given, stations)
    places.warning = (
        "The robot has no fixed map, so its places are right only until the map's origin changes, as it does "
        "when mapping starts again. navigation.map_name keeps them with a map of that name."
    )
    return places


async def _fixed_map(robot: Robot) -> Grid | None:
    """The robot's map. None if there is none, or SLAM is still building it."""
    found = await robot.discovery.current()
    finding = found.findings["map"]
    if isinstance(finding, Absent) and not finding.is_configured:
        return None
    topic = require(finding).topic
    publishers = (await found.survey.endpoints(topic)).publishers
    if any(word in end.node.lower() for end in publishers for word in _MAPPERS):
        return None
    return Grid.read(await read_grid(robot, topic), topic)
