"""The frame of a recording that is nearest to a time."""

from typing import Any

import numpy as np

from reins_mcp.bags.bag import Bag
from reins_mcp.bags.decoding import decoder, fields_of
from reins_mcp.bags.ros_types import full_name
from reins_mcp.bags.scan import Channel, Message
from reins_mcp.bags.sources import Source, open_log
from reins_mcp.errors import InvalidArgumentError, NotFoundError, RobotError, not_found
from reins_mcp.messages.images import IMAGE_TYPES, camera_rank
from reins_mcp.vision.pictures import frame_to_jpeg
from reins_mcp.worker import Progress

_NEAR_SEC = 0.5
_DISORDER_SEC = 5
"""Frames may be out of order, so reading goes on for this much of the recording after a near one."""


def frame_at(
    source: Source, at_sec: float, topic: str | None, max_width_px: int, progress: Progress
) -> dict[str, Any]:
    """The result of `get_recording_image`, with the picture under `jpeg`."""
    bag = open_log(source, progress)
    if not isinstance(bag, Bag):
        raise InvalidArgumentError("Only a ROS bag or an MCAP file holds images.", "Give one as bag_path.")
    topic, others = _choose_topic(bag, topic)
    if at_sec > (duration := bag.overview()["duration_sec"]) + _NEAR_SEC:
        raise InvalidArgumentError(
            f"at_sec is {at_sec:.12g}, and the recording lasts {duration:g} s.",
            "Give seconds from the recording's start.",
        )
    channel, time_ns, payload = _nearest(bag, topic, at_sec)
    seconds = max(time_ns - bag.start_ns, 0) / 1e9
    message = _decoded(channel, payload, seconds)
    try:
        jpeg, facts = frame_to_jpeg(message, topic, max_width_px)
    except RobotError as error:
        raise InvalidArgumentError(str(error), error.remediation, t=seconds) from None
    warnings = list(bag.warnings.values())
    if abs(seconds - at_sec) > _NEAR_SEC:
        side = "earlier" if seconds < at_sec else "later"
        warnings.append(
            f"{topic} has no frame at {at_sec:g} s. This one is {abs(seconds - at_sec):.3g} s {side}."
        )
    frame = str(fields_of(message.get("header", {})).get("frame_id", "")).lstrip("/")
    where = {"topic": topic, "t": seconds, "frame": frame, "other_topics": others[:12]}
    return where | facts | bag.time_report() | {"warnings": warnings, "jpeg": jpeg}


def _is_image(channel: Channel) -> bool:
    return full_name(channel.type) in IMAGE_TYPES


def _choose_topic(bag: Bag, wanted: str | None) -> tuple[str, list[str]]:
    """The named topic or else the main camera's, and the other image topics."""
    types = {each.topic: full_name(each.type) for each in bag.channels() if each.count and _is_image(each)}
    topics = sorted(types, key=lambda topic: camera_rank(topic, types[topic]))
    if not topics:
        raise NotFoundError(
            "The recording has no sensor_msgs/Image or CompressedImage.", "inspect_bag lists its topics."
        )
    topic = "/" + wanted.strip().strip("/") if wanted else topics[0]
    if topic not in topics:
        raise not_found("image topic", topic, topics, f"The image topics are: {', '.join(topics[:12])}.")
    return topic, [other for other in topics if other != topic]


def _nearest(bag: Bag, topic: str, at_sec: float) -> Message:
    wanted_ns = bag.start_ns + round(at_sec * 1e9)
    best: Message | None = None
    for block, groups, _ in bag.blocks(topic.__eq__):
        for channel, rows in (group for group in groups if _is_image(group[0])):
            row = rows[np.abs(block.times[rows] - wanted_ns).argmin()]
            if best is None or abs(block.times[row] - wanted_ns) < abs(best[1] - wanted_ns):
                best = channel, int(block.times[row]), block.payload(row)
        is_near = best and abs(best[1] - wanted_ns) <= _NEAR_SEC * 1e9
        if is_near and block.times.min() > wanted_ns + _DISORDER_SEC * 1e9:
            break
    if best is None:
        raise NotFoundError(f"The recording no longer has a frame on {topic}.", "Call again.")
    return best


def _decoded(channel: Channel, payload: bytes, seconds: float) -> dict[str, Any]:
    """The message as it would come from a link."""
    decode = decoder(channel)
    try:
        message = fields_of(decode(payload))
        return message | {"data": bytes(message["data"])}
    except Exception as error:  # Generated code, fed a damaged message, can raise anything.
        raise InvalidArgumentError(
            f"The message on {channel.topic} at {seconds:g} s is damaged.", "Try another at_sec.", t=seconds
        ) from error
