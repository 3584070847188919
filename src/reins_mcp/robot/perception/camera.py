"""The latest picture from a camera."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import InvalidArgumentError, SensorStaleError
from reins_mcp.messages.images import COMPRESSED_TYPE, IMAGE_TYPES
from reins_mcp.messages.names import resolve_name
from reins_mcp.messages.stamps import stamp_of
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.perception.image_worker import ImageWorker
from reins_mcp.robot.robot import Robot
from reins_mcp.vision.scene import SensorReading

DEFAULT_WIDTH_PX = 640
FRAME_WAIT_SEC = 5
_KEPT = 4
_LARGE_BYTES = 1_000_000
_QUICK_SEC = 0.25


@dataclass(frozen=True)
class JpegFrame:
    """A camera frame as a JPEG, with its topic, frame, size and age."""

    jpeg: bytes
    facts: dict[str, Any]
    """The keys of `get_camera_image`'s result."""


class ImageRenderer(ImageWorker):
    """Converts image messages to JPEGs in a worker process, and caches the last few."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._is_ready = False
        self._jpegs: dict[tuple[str, int], tuple[Reading, asyncio.Task[Any]]] = {}

    async def ready(self) -> None:
        """Start the worker. A frame is chosen only after this, or it would grow old meanwhile."""
        if not self._is_ready:
            await self.run("pictures:warm_up")
            self._is_ready = True

    async def to_jpeg(self, topic: str, reading: Reading, max_width_px: int) -> tuple[bytes, dict[str, Any]]:
        """Return a frame as a JPEG at most `max_width_px` wide, and facts about it. Callers share
        the work.
        """
        key = topic, max_width_px
        source, task = self._jpegs.pop(key, (None, None))
        if task is None or source is not reading:
            task = self.start("pictures:frame_to_jpeg", reading.message, topic, max_width_px)
        self._jpegs = dict([*self._jpegs.items(), (key, (reading, task))][-_KEPT:])
        jpeg, facts = await asyncio.shield(task)
        return jpeg, facts


async def latest_picture(
    robot: Robot,
    topic: str | None = None,
    max_width_px: int = DEFAULT_WIDTH_PX,
    timeout_sec: float = FRAME_WAIT_SEC,
) -> JpegFrame:
    """Return a camera's picture that is at most two frame periods old.

    If the camera has stopped publishing, its last picture is returned and marked as stale.
    """
    is_chosen = bool(topic)
    if topic:
        topic = resolve_name(topic)
        type_name = await image_type(robot, topic)
    else:
        camera = await robot.discovery.require("camera")
        topic, type_name = camera.topic, camera.type
    reading, size = await _frame(robot, topic, type_name, max_width_px, timeout_sec)
    if reading is None:
        raise await silent_camera(robot, topic, timeout_sec)
    if not is_chosen and (raw := await colour_source(robot, topic, reading)):
        return await latest_picture(robot, raw, max_width_px, timeout_sec)
    jpeg, facts = await robot.part(ImageRenderer).to_jpeg(topic, reading, max_width_px)
    freshness = reading.freshness(robot.settings.safety.sensor_stale_sec)
    facts = {"topic": topic, "frame": frame_of(reading), **facts, **freshness}
    if size:
        facts["source_width"], facts["source_height"] = size
    if facts["stale"]:
        facts["warnings"] = ["The picture is stale: it does not show what is there now."]
    return JpegFrame(jpeg, facts)


async def _frame(
    robot: Robot, topic: str, type_name: str, width_px: int, timeout_sec: float
) -> tuple[Reading | None, Sequence[int] | None]:
    """Return a frame or None, and its original size if it was scaled down on the robot."""
    reader = await robot.link.reader()
    opened = robot.feeds.opened(topic)
    if opened and opened.lag_sec > _QUICK_SEC and not reader.takes_snapshots:
        return await _frame_ahead_of(robot, opened, timeout_sec), None
    if opened or (type_name == COMPRESSED_TYPE and not reader.takes_snapshots):
        await robot.feeds.open(topic, type_name)
        await robot.part(ImageRenderer).ready()
        return await robot.feeds.read(topic, timeout_sec, type_name), None
    await robot.part(ImageRenderer).ready()
    asked = time.monotonic()
    if (taken := await reader.snapshot(topic, type_name, width_px, timeout_sec)) is None:
        return None, None
    is_cheap = len(taken.message.get("data", b"")) < _LARGE_BYTES or time.monotonic() - asked < _QUICK_SEC
    if is_cheap and not reader.takes_snapshots:
        # The link can carry this camera, so a subscription makes the next pictures quicker.
        if (feed := await robot.feeds.open(topic, type_name)).latest is None:
            feed.deliver(taken.message)
        return feed.latest, None
    return Reading(taken.message, time.monotonic(), taken.fresh_since), taken.source_size


async def _frame_ahead_of(robot: Robot, feed: Feed, timeout_sec: float) -> Reading | None:
    """Fetch a new frame of a camera whose stream is late. rosbridge queues what a slow link cannot carry.

    If the camera has gone quiet or repeats itself, the stream's last frame is returned, with its true age.
    """
    await robot.part(ImageRenderer).ready()
    taken = await (await robot.link.reader()).snapshot(feed.topic, feed.type, 0, timeout_sec)
    last = feed.recent[-1] if feed.recent else None
    if taken is None or (last and stamp_of(last.message) == stamp_of(taken.message)):
        return last
    return Reading(taken.message, time.monotonic(), taken.fresh_since)


async def colour_source(robot: Robot, topic: str, reading: Reading) -> str | None:
    """Return the raw image topic to use if this compressed one has lost its colour, and otherwise None.

    image_transport compresses usb_cam's YUV images as grey.
    """
    raw, label = topic.removesuffix("/compressed"), str(reading.message.get("format", "")).lower()
    is_grey = label.startswith(("yuv", "yuyv", "uyvy", "nv")) and "compressed mono" in label
    return raw if is_grey and raw != topic and raw in await robot.link.topics(2) else None


async def image_type(robot: Robot, topic: str) -> str:
    """A topic's type. Raises InvalidArgumentError unless it is Image or CompressedImage."""
    known = (await robot.discovery.current(math.inf)).survey.topics
    type_name = known.get(topic) or await robot.link.topic_type(topic)
    if type_name not in IMAGE_TYPES:
        raise InvalidArgumentError(
            f"{topic} is a {type_name}, not an Image or a CompressedImage.", await _offer(robot, topic)
        )
    return type_name


async def silent_camera(robot: Robot, topic: str, waited_sec: float) -> SensorStaleError:
    """Build the error for a camera that gave no frame. It lists the other image topics."""
    refused = robot.link.last_malformed
    return SensorStaleError(
        f"No new frame came on {topic} in {waited_sec:g} s."
        + (f" The link has refused a frame: {refused}." if refused else ""),
        f"Check the camera's driver. {await _offer(robot, topic)}",
    )


def frame_of(reading: Reading | SensorReading) -> str:
    """The `frame_id` in a message's header, without a leading slash. Empty if there is none."""
    return str(reading.message.get("header", {}).get("frame_id", "")).lstrip("/")


async def _offer(robot: Robot, tried: str) -> str:
    topics = (await robot.discovery.current(math.inf)).survey.of_type(IMAGE_TYPES)
    others = [topic for topic in topics if topic != tried]
    return f"Other image topics: {', '.join(others[:12]) or 'none'}."
