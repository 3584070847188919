"""One moment as the camera, its depth and the lidar saw it, with the pose of each."""

import asyncio
import math
from contextlib import suppress
from typing import NamedTuple

from reins_mcp.errors import ReinsError, TransformError
from reins_mcp.messages.geometry import Transform
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.discovery.cameras import depth_topic, info_topic
from reins_mcp.robot.discovery.discoverer import Discovered
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.odometry import Odometry
from reins_mcp.robot.perception.camera import FRAME_WAIT_SEC, frame_of
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.transforms import TransformTree
from reins_mcp.vision.scene import Scene, SensorReading

_OTHER_SENSOR_WAIT_SEC = 1.5
_TF_WAIT_SEC = 1
_TF_STALE_SEC = 2
_TOGETHER_SEC = 0.05
_OPTICAL = Transform(rotation=(-0.5, 0.5, -0.5, 0.5))
"""An optical frame (z ahead, y down) in a body frame (x ahead, z up)."""


class Sensors(NamedTuple):
    """The feeds that are used to locate objects in a picture. Each is None if the robot lacks it."""

    image: Feed | None
    image_info: Feed | None
    depth: Feed | None
    depth_info: Feed | None
    scan: Feed | None
    odometry: Feed | None

    @classmethod
    async def open(cls, robot: Robot, found: Discovered, camera: str | None) -> "Sensors":
        """Subscribe to the camera, its depth image, their calibrations, the lidar and the odometry."""
        survey = found.survey
        depth = await depth_topic(survey, camera) if camera else None
        scan, odometry = found.usable("laser_scan"), found.usable("odometry")
        topics = (
            camera,
            camera and info_topic(survey, camera),
            depth,
            depth and info_topic(survey, depth),
            scan.topic if scan and camera else None,
            odometry.topic if odometry else None,
        )
        return cls(*[await robot.feeds.open(t, survey.topics.get(t)) if t else None for t in topics])


class Capture:
    """Gathers the sensor data and the poses that belong to one camera frame or detection message.

    `warnings` lists the problems with that data.
    """

    def __init__(self, robot: Robot, found: Discovered, sensors: Sensors, tree: TransformTree) -> None:
        self.warnings: list[str] = []
        self._robot = robot
        self._has_map = "map" in found.present()
        self._sensors = sensors
        self._tree = tree
        self._frame = ""
        self._base_frame = robot.settings.base.frame or "base_link"

    async def next_new(self, feed: Feed) -> Reading | None:
        """Wait for a message stamped after this call, since a slow detector still reports older views.

        On a timeout, returns the newest message that came, with a warning, or None if none did.
        """
        now = (await self._robot.clock()).now()
        if (first := feed.latest or await self._robot.feeds.wait(feed, FRAME_WAIT_SEC)) is None:
            return None
        newest = None
        with suppress(TimeoutError):
            async with asyncio.timeout(FRAME_WAIT_SEC):
                while newest is None or (stamp_of(newest.message) or now) < now:
                    reading = await feed.next(FRAME_WAIT_SEC)
                    if reading and reading.fresh_since != first.fresh_since:
                        newest = reading
                return newest
        if newest:
            self.warnings.append(
                f"The stamps on {feed.topic} are over {FRAME_WAIT_SEC} s behind the robot's clock, so this "
                "may be an earlier view, with wrong positions."
            )
        return newest

    async def scene(self, reading: Reading, is_frame: bool) -> Scene:
        """Gather the image, depth and scan from the time of `reading`, with each sensor's pose from TF.

        `is_frame` says that `reading` is the image itself, and not a detector's output.
        """
        sensors = self._sensors
        # A calibration may be latched, and is as good however old.
        infos = asyncio.gather(*map(self._any, (sensors.image_info, sensors.depth_info)))
        wanted = (None if is_frame else sensors.image, sensors.depth, sensors.scan, sensors.odometry)
        (image, depth, scan, odometry), (image_info, depth_info) = await asyncio.gather(
            asyncio.gather(*(self._beside(feed, reading) for feed in wanted)), infos
        )
        image = reading if is_frame else image
        await self._choose_frame(frame_of(image or reading) or frame_of(reading), odometry)
        base = self.pose(self._base_frame)
        if image is None or sensors.image is None:
            return Scene(self._frame, base)
        camera = self._optical(frame_of(image), base) or Transform()
        depth_pose: Transform | None
        if depth and frame_of(depth) == frame_of(image):
            depth_info, depth_pose = depth_info or image_info, camera
        else:
            depth_pose = self._optical(frame_of(depth), base) if depth else None
        return Scene(
            self._frame,
            base,
            self._sensor_reading(sensors.image, image, camera, image_info),
            self._sensor_reading(sensors.depth, depth, depth_pose, depth_info),
            self._sensor_reading(sensors.scan, scan, self.pose(frame_of(scan)) if scan else None, None),
        )

    def pose(self, frame: str) -> Transform | None:
        """The pose of a TF frame in the scene's frame, or None if TF has no fresh transform for it."""
        with suppress(TransformError):
            return self._tree.lookup(self._frame, frame, _TF_STALE_SEC)
        return None

    async def _any(self, feed: Feed | None) -> Reading | None:
        return (feed.latest or await feed.next(_OTHER_SENSOR_WAIT_SEC)) if feed else None

    async def _beside(self, feed: Feed | None, reading: Reading) -> Reading | None:
        """A feed's first message that is not from before the reading."""
        if feed is None:
            return None
        with suppress(TimeoutError):
            async with asyncio.timeout(_OTHER_SENSOR_WAIT_SEC):
                while not (feed.latest and _is_no_older(feed.latest, reading)):
                    await feed.next(_OTHER_SENSOR_WAIT_SEC)
                return feed.latest
        self.warnings.append(f"{feed.topic} is silent or stale, and was not used.")
        return None

    async def _choose_frame(self, own: str, reading: Reading | None) -> None:
        """The most lasting frame that TF reaches from the sensor's own: the map, odometry's, or the base."""
        settings, frames = self._robot.settings, []
        with suppress(ReinsError):
            if reading:
                odometry = Odometry.read(reading)
                self._base_frame = settings.base.frame or odometry.child_frame
                frames.append(odometry.frame)
                if odometry.is_moving:
                    self.warnings.append("The base was moving, so positions are rough. Stop and look again.")
        self._frame = own
        for frame in (self._base_frame, *frames, settings.navigation.frame):
            expected = frame != settings.navigation.frame or self._has_map
            try:
                await self._tree.wait(frame, own, _TF_WAIT_SEC if expected else 0, _TF_STALE_SEC)
                self._frame = frame
            except TransformError:
                if frame == self._base_frame and reading:
                    self.warnings.append(f"TF does not connect the camera's frame {own!r} to {frame}.")
                    return

    def _optical(self, frame: str, base: Transform | None) -> Transform | None:
        """The pose of a camera's optical frame, even if it stamps its pictures with a body frame.

        A simulated TurtleBot3's camera does that, for example.
        """
        pose = self.pose(frame)
        if pose is None or base is None or "optical" in frame:
            return pose
        mount = Transform(rotation=(base.inverse() @ pose).rotation)
        # An optical frame's z points up only at a ceiling, and its x down only if it lies on its side.
        upright, looking_down = mount.apply((0, 0, 1))[2], -mount.apply((1, 0, 0))[2]
        is_level = abs(mount.apply((0, 1, 0))[2]) < 0.5
        is_body = is_level and upright > -0.2 and math.hypot(upright, looking_down) > 0.8
        return pose @ _OPTICAL if is_body else pose

    def _sensor_reading(
        self, feed: Feed | None, reading: Reading | None, pose: Transform | None, info: Reading | None
    ) -> SensorReading | None:
        if feed is None or reading is None:
            return None
        if pose is None:
            self.warnings.append(f"TF does not connect {feed.topic} to the camera, so it was not used.")
            return None
        return SensorReading(feed.topic, reading.message, pose, info.message if info else None)


def _is_no_older(other: Reading, reading: Reading) -> bool:
    """By their stamps, unless those are so far apart that the sensors must keep different clocks."""
    stamp, other_stamp = stamp_of(reading.message), stamp_of(other.message)
    if stamp and other_stamp and abs(other_stamp - stamp) < _OTHER_SENSOR_WAIT_SEC / 2:
        return other_stamp >= stamp - _TOGETHER_SEC
    return other.fresh_since >= reading.received - _TOGETHER_SEC
