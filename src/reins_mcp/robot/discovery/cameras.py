"""Cameras, their depth images and what detects objects in them. Looking is harmless, so Reins chooses."""

import importlib.util
import re
from collections.abc import Collection, Iterable
from posixpath import commonpath

from reins_mcp.messages.names import namespace
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.sensors import configured_sensor, of_own_base
from reins_mcp.robot.discovery.survey import Survey

COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
IMAGE_TYPES = ("sensor_msgs/msg/Image", COMPRESSED_TYPE)
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
DETECTION_TYPES = ("vision_msgs/msg/Detection2DArray", "vision_msgs/msg/Detection3DArray")
INSTALL_EXTRA = "install Reins with its vision extra (`pip install '.[vision]'` in its folder)"

_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_DERIVED = re.compile(r"debug|annotat|detect|overlay|mask|disparity|thermal|mono|infra|[/_]ir[/_]")
_ASIDE = re.compile(r"rear|back|right|wrist|hand|gripper")


async def find_camera(survey: Survey) -> Finding:
    if configured := survey.settings.vision.camera_topic:
        return configured_sensor(survey, "camera", IMAGE_TYPES, "vision.camera_topic", configured)
    topics = await _images(survey)
    if not topics:
        reason = "No node publishes sensor_msgs/Image or sensor_msgs/CompressedImage."
        return Absent("camera", reason, "Start the camera's driver, or set vision.camera_topic.")
    best, *others = sorted(topics, key=lambda topic: _rank(topic, survey.topics[topic]))
    details = {"topic": best, "type": survey.topics[best], "other_topics": others[:12]}
    if all(is_depth(topic) or stream_of(topic) == stream_of(best) for topic in others):
        return Capability("camera", "CONFIRMED", "It is the only camera.", details)
    return Capability("camera", "LIKELY", "By its name, it is the main one of several.", details)


async def find_object_detection(survey: Survey) -> Finding:
    name, settings = "object_detection", survey.settings.vision
    if settings.detector != "model":
        if topic := settings.detections_topic:
            return configured_sensor(survey, name, DETECTION_TYPES, "vision.detections_topic", topic)
        if topics := await of_own_base(survey, await survey.published(DETECTION_TYPES)):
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
    return all(map(importlib.util.find_spec, ("transformers", "torch")))


def stream_of(topic: str) -> str:
    """An image topic without image_transport's suffix."""
    return _TRANSPORT.sub("", topic)


def is_depth(topic: str) -> bool:
    """By its name. A depth camera's colour stream, such as /depth_camera/rgb/image_raw, is not."""
    words = re.findall(
        r"depth|rgb|colou?r|infra|/ir/", topic.lower().replace("to_color", "").replace("to_rgb", "")
    )
    own = topic.removesuffix("/image_raw").endswith(("depth_camera", "depth_cam"))
    return bool(words) and words[-1] == "depth" and not own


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
            kinship(topic, image_topic),
            bool(re.search("aligned|registered|to_rgb", topic)),
            survey.topics[topic] != COMPRESSED_TYPE,
        ),
        default=None,
    )


def info_topic(survey: Survey, image_topic: str) -> str | None:
    """An image's calibration, which image_transport puts beside it."""
    topic = f"{namespace(stream_of(image_topic))}/camera_info"
    return topic if survey.topics.get(topic) == INFO_TYPE else None


def nearest_by_name(topics: Iterable[str], topic: str) -> str | None:
    return max(topics, key=lambda other: kinship(other, topic), default=None)


def kinship(one: str, other: str) -> int:
    """The length of the namespace that two names have in common."""
    return len(commonpath([f"/{one}", f"/{other}"]))


async def _images(survey: Survey) -> list[str]:
    """image_transport advertises every transport for every image, also those that cannot carry it."""
    topics = [
        topic
        for topic in await survey.published(IMAGE_TYPES)
        if _is_carried(topic, survey.topics) and not topic.endswith(("/zstd", "/theora", "/ffmpeg"))
    ]
    return await of_own_base(survey, topics)


def _is_carried(topic: str, topics: Collection[str]) -> bool:
    stream = stream_of(topic)
    return stream == topic or stream not in topics or topic.endswith("Depth") == is_depth(stream)


def _rank(topic: str, type_name: str) -> tuple[bool | int | str, ...]:
    """The best first: a colour camera that faces forward, compressed because that spares the network."""
    name = topic.lower()
    return (
        is_depth(topic),
        bool(_DERIVED.search(name)),
        bool(_ASIDE.search(name)),
        not re.search("front|head|rgb|colou?r", name),
        type_name != COMPRESSED_TYPE,
        len(topic),
        topic,
    )
