"""What is drawn on the map. Whatever cannot be had is left out, with a warning."""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from reins_mcp.components.base.interface import Zones
from reins_mcp.components.navigation.grid import saved_places
from reins_mcp.components.navigation.localization import why_robot_lost
from reins_mcp.components.navigation.monitors import TF_STALE_SEC, TF_WAIT_SEC
from reins_mcp.components.navigation.navigate import LastRoute
from reins_mcp.errors import ReinsError, SensorStaleError
from reins_mcp.messages.geometry import Point, Transform
from reins_mcp.messages.names import namespace
from reins_mcp.messages.scan import Echo, beams
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.feeds import Reading
from reins_mcp.robot.goal_status import has_goal
from reins_mcp.robot.odometry import Odometry
from reins_mcp.robot.robot import FIRST_MESSAGE_SEC, Robot
from reins_mcp.robot.transforms import TransformTree, frame_name

_PATH_TYPE = "nav_msgs/msg/Path"
# Nav2 plans again once a second.
_PLAN_WAIT_SEC = 1.5
_SAME_MOMENT_SEC = 0.1


@dataclass
class Overlay:
    """The layers to draw on the map, in metres and radians in the grid's frame."""

    robot_radius_m: float
    robot: tuple[float, float, float] | None = None
    scan: list[Point] = field(default_factory=list)
    path: list[Point] = field(default_factory=list)
    path_source: str | None = None
    places: list[tuple[str, float, float, float]] = field(default_factory=list)
    geofence: list[Point] = field(default_factory=list)
    zones: list[tuple[str, list[Point]]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


async def gather_overlay(robot: Robot, frame: str) -> Overlay:
    """Collect the places, the geofence, the zones, the path, the scan and the robot's pose in `frame`."""
    found = await robot.discovery.current()
    async with robot.transforms() as tree:
        layers = _Layers(robot, found, tree, frame)
        # The robot and its scan come last, so that they are of one moment.
        steps: dict[str, Callable[[], Awaitable[None]]] = {
            "places": layers.places,
            "geofence": layers.geofence,
            "keep-out zones": layers.zones,
            "path": layers.path,
            "scan": layers.scan,
            "robot": layers.pose,
        }
        for name, step in steps.items():
            try:
                await step()
            except ReinsError as error:
                layers.overlay.warnings.append(f"Not drawn: the {name}. {error}")
    if reason := await why_robot_lost(robot):
        layers.overlay.warnings.append(f"{reason} It may be drawn far from its true place.")
    return layers.overlay


class _Layers:
    """Fills in an overlay, one layer for each method."""

    def __init__(self, robot: Robot, found: Discovered, tree: TransformTree, frame: str) -> None:
        self.overlay = Overlay(robot.settings.base.radius_m)
        self._robot, self._found, self._tree, self._frame = robot, found, tree, frame

    async def pose(self) -> None:
        """Add the robot's pose."""
        odometry = Odometry.read(await self._fresh("odometry"))
        pose = await self._placing(odometry.frame) @ odometry.pose
        self.overlay.robot = (*pose.translation[:2], pose.yaw)

    async def scan(self) -> None:
        """Add the points of the latest scan, if there is a lidar."""
        if self._found.usable("laser_scan"):
            scan = (await self._fresh("laser_scan")).message
            hits = [beam for beam in beams(scan) if beam.echo is Echo.HIT]
            points = [
                (at.range_m * math.cos(at.angle_rad), at.range_m * math.sin(at.angle_rad)) for at in hits
            ]
            placing = await self._placing_at(scan["header"]["frame_id"], stamp_of(scan))
            self.overlay.scan = [placing.apply((x, y, 0))[:2] for x, y in points]

    async def places(self) -> None:
        """Add the named places."""
        if places := await (await saved_places(self._robot)).all():
            placing = await self._placing(self._robot.settings.navigation.frame)
            poses = {place.name: placing @ Transform.planar(*place[1:]) for place in places}
            self.overlay.places = [(name, *pose.translation[:2], pose.yaw) for name, pose in poses.items()]

    async def geofence(self) -> None:
        """Add the geofence, if one is set."""
        if fence := self._robot.settings.safety.geofence:
            self.overlay.geofence = await self._moved(list(fence.polygon), fence.frame)

    async def zones(self) -> None:
        """Add the keep-out zones."""
        for zone in self._robot.part(Zones).all():
            self.overlay.zones.append((zone.name, await self._moved(list(zone.polygon), zone.frame)))

    async def path(self) -> None:
        """Add the running goal's path, whoever sent it, or else the last that was planned for Reins."""
        navigation = self._found.usable("navigation")
        action = navigation.details["action"] if navigation else None
        if action and await has_goal(self._robot, action) and await self._published_path(action):
            return
        if (last := self._robot.part(LastRoute)).path:
            self.overlay.path = await self._moved(last.path, last.frame)
            self.overlay.path_source = "the last navigate"

    async def _published_path(self, action: str) -> bool:
        names = (f"{namespace(action)}/plan", *(f"{action}/{p}/plan" for p in ("NavfnROS", "GlobalPlanner")))
        topic = next((name for name in names if self._found.survey.topics.get(name) == _PATH_TYPE), None)
        if topic is None:
            return False
        feed = await self._robot.feeds.open(topic, _PATH_TYPE)
        reading = feed.latest
        if reading is None or time.monotonic() - reading.received > _PLAN_WAIT_SEC:
            reading = await feed.next(_PLAN_WAIT_SEC)
        if reading:
            positions = (each["pose"]["position"] for each in reading.message["poses"])
            points = [(at["x"], at["y"]) for at in positions if None not in at.values()]
            self.overlay.path = await self._moved(points, reading.message["header"]["frame_id"])
            self.overlay.path_source = topic
        return reading is not None

    async def _fresh(self, capability: str) -> Reading:
        sensor = await self._robot.discovery.require(capability)
        reading = await self._robot.feeds.read(sensor.topic, FIRST_MESSAGE_SEC, sensor.type)
        if reading is None or reading.age_sec > self._robot.settings.safety.sensor_stale_sec:
            raise SensorStaleError(f"{sensor.topic} is silent or stale.")
        return reading

    async def _placing(self, frame: str) -> Transform:
        return await self._tree.wait(self._frame, frame_name(frame), TF_WAIT_SEC, TF_STALE_SEC)

    async def _placing_at(self, frame: str, stamp: float | None) -> Transform:
        """Where a sensor was at a stamp. At its present pose, a turning robot's scan would miss the walls."""
        if not (stamp and (sensor := self._found.usable("odometry"))):
            return await self._placing(frame)
        recent = (await self._robot.feeds.open(sensor.topic, sensor.type)).recent
        gaps = [(abs((stamp_of(reading.message) or 0) - stamp), reading) for reading in recent]
        gap, nearest = min(gaps, key=lambda pair: pair[0], default=(math.inf, None))
        if nearest is None or gap > _SAME_MOMENT_SEC or not (then := Odometry.read(nearest)).child_frame:
            return await self._placing(frame)
        mount = await self._tree.wait(then.child_frame, frame_name(frame), TF_WAIT_SEC)
        return await self._placing(then.frame) @ then.pose @ mount

    async def _moved(self, points: list[Point], frame: str) -> list[Point]:
        placing = await self._placing(frame)
        return [placing.apply((x, y, 0))[:2] for x, y in points]
