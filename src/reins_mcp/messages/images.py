"""The types of image topics, and what their names say about the camera."""

import re

COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
IMAGE_TYPES = ("sensor_msgs/msg/Image", COMPRESSED_TYPE)

_DERIVED = re.compile(r"debug|annotat|detect|overlay|mask|disparity|thermal|mono|infra|[/_]ir[/_]")
_ASIDE = re.compile(r"rear|back|right|wrist|hand|gripper")


def is_depth(topic: str) -> bool:
    """By its name. A depth camera's colour stream, such as /depth_camera/rgb/image_raw, is not."""
    words = re.findall(
        r"depth|rgb|colou?r|infra|/ir/", topic.lower().replace("to_color", "").replace("to_rgb", "")
    )
    own = topic.removesuffix("/image_raw").endswith(("depth_camera", "depth_cam"))
    return bool(words) and words[-1] == "depth" and not own


def camera_rank(topic: str, type_name: str) -> tuple[bool | int | str, ...]:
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
