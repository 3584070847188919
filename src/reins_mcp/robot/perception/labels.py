"""Object class labels: naming the classes that a detector only numbers, and matching a caller's labels."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

from reins_mcp.errors import ReinsError
from reins_mcp.robot.discovery.cameras import nearest_by_name
from reins_mcp.robot.robot import Robot

_INFO_TYPES = ("vision_msgs/msg/LabelInfo", "vision_msgs/msg/VisionInfo")
_INFO_WAIT_SEC = 2
_SINGULARS = {"people": "person", "knives": "knife", "mice": "mouse", "shelves": "shelf"}


async def class_names(robot: Robot, detections_topic: str) -> dict[str, str]:
    """Return each class's name by its number, from `vision.class_labels` or the detector's info topic."""
    if labels := robot.settings.vision.class_labels:
        return _numbered(labels)
    survey = (await robot.discovery.current(math.inf)).survey
    topic = nearest_by_name(await survey.published(_INFO_TYPES), detections_topic)
    with suppress(ReinsError):
        reading = await robot.feeds.read(topic, _INFO_WAIT_SEC, survey.topics[topic]) if topic else None
        if reading and "class_map" in reading.message:
            return {str(entry["class_id"]): entry["class_name"] for entry in reading.message["class_map"]}
        if reading and (location := reading.message.get("database_location")):
            return _numbered(await survey.reader.get_parameter(location))
    return {}


def _numbered(labels: object) -> dict[str, str]:
    if isinstance(labels, list | tuple):
        labels = dict(enumerate(labels))
    return {str(number): str(name) for number, name in labels.items()} if isinstance(labels, dict) else {}


def is_asked(label: str, asked: Sequence[str]) -> bool:
    """Whether a label equals one of `asked`, or ends in its words. "Tables" matches "dining_table"."""
    words = _words(label)
    return any(
        "".join(wanted) == "".join(words) or words[-len(wanted) :] == wanted for wanted in map(_words, asked)
    )


def _words(label: str) -> list[str]:
    """Cut to stems, so that a plural matches."""
    words = (_SINGULARS.get(word, word) for word in re.split(r"[\s_-]+", label.strip().casefold()))
    return [word[:1] + word[1:].rstrip("es") for word in words]
