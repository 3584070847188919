"""The types of image topics, and what their names say about the camera."""

import re

COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
IMAGE_TYPES = ("sensor_msgs/msg/Image", COMPRESSED_TYPE)

_DERIVED = re.compile(r"debug|annotat|detect|overlay|mask|disparity|thermal|mono|infra|[/_]ir[/_]")
_ASIDE = re.compile(r"rear|back|right|wrist|hand|gripper")


def is_depth(topic: str) -> bool:
    """Whether a topic's name marks it as a depth image. /depth_camera/rgb/image_raw, for example,
    is not one.
    """
    words = re.findall(
        r"depth|rgb|colou?r|infra|/ir/", topic.lower().replace("to_color", "").replace("to_rgb", "")
    )
    own = topic.removesuffix("/image_raw").endswith(("depth_camera", "depth_cam"))
    return bool(words) and words[-1] == "depth" and not own


def camera_rank(topic: str, type_name: str) -> tuple[bool | int | str, ...]:
    """A sort key that puts a forward-facing colour camera first, compressed if possible to spare
    the network.
    """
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
