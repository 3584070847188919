"""Finding cameras, depth images and object detectors.

Reading a camera is harmless, so among several Reins chooses one itself.
"""

import importlib.util
import re
from collections.abc import Collection, Iterable
from posixpath import commonpath

from reins_mcp.messages.images import COMPRESSED_TYPE, IMAGE_TYPES, camera_rank, is_depth
from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.common_capabilities import configured_sensor
from reins_mcp.robot.discovery.survey import Survey

INFO_TYPE = "sensor_msgs/msg/CameraInfo"
DETECTION_TYPES = ("vision_msgs/msg/Detection2DArray", "vision_msgs/msg/Detection3DArray")
INSTALL_EXTRA = "install Reins with its vision extra (`pip install '.[vision]'` in its folder)"

_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_ANNOTATED = re.compile(r"debug|annotat|detect|overlay|mask")


async def find_camera(survey: Survey) -> Finding:
    """The `camera` capability: the configured topic, or else the best image topic by its name."""
    if configured := survey.settings.vision.camera_topic:
        return configured_sensor(survey, "camera", IMAGE_TYPES, "vision.camera_topic", configured)
    topics = await _images(survey)
    if not topics:
        reason = "No node publishes sensor_msgs/Image or sensor_msgs/CompressedImage."
        return Absent("camera", reason, "Start the camera's driver, or set vision.camera_topic.")
    best, *others = sorted(topics, key=lambda topic: camera_rank(topic, survey.topics[topic]))
    details = {"topic": best, "type": survey.topics[best], "other_topics": others[:12]}
    if all(is_depth(topic) or stream_of(topic) == stream_of(best) for topic in others):
        return Capability("camera", "CONFIRMED", "It is the only camera.", details)
    return Capability("camera", "LIKELY", "By its name, it is the main one of several.", details)


async def find_object_detection(survey: Survey) -> Finding:
    """The `object_detection` capability: the robot's detector, or else a model that Reins runs itself."""
    name, settings = "object_detection", survey.settings.vision
    if settings.detector != "model":
        if topic := settings.detections_topic:
            return configured_sensor(survey, name, DETECTION_TYPES, "vision.detections_topic", topic)
        if topics := survey.own(await survey.published(DETECTION_TYPES)):
            best = min(topics, key=lambda topic: (survey.topics[topic], len(topic)))
            details = {"topic": best, "type": survey.topics[best]}
            sure = len(topics) == 1
            return Capability(name, "CONFIRMED" if sure else "LIKELY", "The robot runs a detector.", details)
    if settings.detector == "robot":
        reason = "No node publishes vision_msgs detections, and vision.detector is robot."
        return Absent(name, reason, "Start the robot's detector, or set vision.detector to auto.")
    if not has_extra():
        return Absent(
            name,
            "No vision_msgs detections are in use, and the vision extra is not installed.",
            f"Ask the person to {INSTALL_EXTRA}, or to run a node that publishes "
            "vision_msgs/Detection2DArray. Meanwhile look with get_camera_image.",
        )
    if isinstance(camera := await find_camera(survey), Absent):
        return Absent(name, camera.reason, camera.remediation)
    return Capability(name, "LIKELY", "A model can run on the camera's frames.", {"model": settings.model})


def has_extra() -> bool:
    """Whether the packages of the `vision` extra, transformers and torch, are installed."""
    return all(map(importlib.util.find_spec, ("transformers", "torch")))


def stream_of(topic: str) -> str:
    """An image topic without image_transport's suffix."""
    return _TRANSPORT.sub("", topic)


async def depth_topic(survey: Survey, image_topic: str) -> str | None:
    """The depth image of the same device: the nearest by name, and aligned if there is a choice."""
    settings = survey.settings.vision
    if settings.depth_topic:
        return settings.depth_topic if survey.topics.get(settings.depth_topic) in IMAGE_TYPES else None
    device = "/" + image_topic.split("/")[1] + "/"
    topics = [topic for topic in await _images(survey) if is_depth(topic)]
    # Failing that, another device's depth serves, through TF, where the two views overlap.
    near = [topic for topic in topics if topic.startswith(device)] or topics
    return max(
        near,
        key=lambda topic: (
            shared_namespace_length(topic, image_topic),
            bool(re.search("aligned|registered|to_rgb", topic)),
            survey.topics[topic] != COMPRESSED_TYPE,
        ),
        default=None,
    )


def info_topic(survey: Survey, image_topic: str) -> str | None:
    """The `camera_info` topic beside an image topic, where image_transport puts it. None if it is missing."""
    topic = f"{namespace(stream_of(image_topic))}/camera_info"
    return topic if survey.topics.get(topic) == INFO_TYPE else None


def nearest_by_name(topics: Iterable[str], topic: str) -> str | None:
    """The one of `topics` that shares the longest namespace with `topic`. None if there are none."""
    return max(topics, key=lambda other: shared_namespace_length(other, topic), default=None)


def shared_namespace_length(one: str, other: str) -> int:
    """The length of the namespace that two names have in common."""
    return len(commonpath([f"/{one}", f"/{other}"]))


async def image_streams(survey: Survey) -> list[str]:
    """One topic for each camera stream, the compressed one if any. Annotated images are left out."""
    topics = sorted(await _images(survey), key=lambda topic: survey.topics[topic] == COMPRESSED_TYPE)
    streams = {stream_of(topic): topic for topic in topics if not _ANNOTATED.search(topic.lower())}
    return sorted(streams.values())


async def _images(survey: Survey) -> list[str]:
    """image_transport advertises every transport for every image, also those that cannot carry it."""
    topics = [
        topic
        for topic in await survey.published(IMAGE_TYPES)
        if _is_carried(topic, survey.topics) and not topic.endswith(("/zstd", "/theora", "/ffmpeg"))
    ]
    return survey.own(topics)


def _is_carried(topic: str, topics: Collection[str]) -> bool:
    stream = stream_of(topic)
    return stream == topic or stream not in topics or topic.endswith("Depth") == is_depth(stream)
