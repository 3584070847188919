"""Reading vision_msgs detections, in each of the three layouts that the package has had."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from reins_mcp.errors import RobotError
from reins_mcp.messages.geometry import Vector

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in the camera's pixels."""


class Detection(NamedTuple):
    """One detected object: its class, its score, and its box in pixels or its position, where known."""

    label: str
    confidence: float
    box: Box | None
    position: Vector | None = None
    """Where the detector itself places it."""


def read_detections(message: Mapping[str, Any]) -> list[Detection]:
    """Read a Detection2DArray or a Detection3DArray, labelling each object with its likeliest class.

    Raises RobotError if the message is malformed.
    """
    try:
        return [_read(detection) for detection in message["detections"]]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise RobotError(f"The detections are malformed: {error!r}.") from error


def _read(detection: Mapping[str, Any]) -> Detection:
    # Before Galactic, a result holds its class and score itself, and calls the class `id`.
    results = [{**result, **result.get("hypothesis", {})} for result in detection["results"]]
    best: dict[str, Any] = max(
        results, key=lambda result: _number(result["score"]) or 0, default={"id": "unknown", "score": 0}
    )
    label, score = str(best.get("class_id", best.get("id"))), _number(best["score"]) or 0.0
    bbox = detection["bbox"]
    centre = bbox["center"].get("position", bbox["center"])
    position = _point(best["pose"]["pose"]["position"]) if "pose" in best else None
    if "size" in bbox:
        return Detection(label, score, None, _point(centre) or position)
    x, y, width, height = map(_number, (centre["x"], centre["y"], bbox["size_x"], bbox["size_y"]))
    if x is None or y is None or width is None or height is None or min(width, height) <= 0:
        return Detection(label, score, None, position)
    return Detection(label, score, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), position)


def _number(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else float(value)


def _point(point: Mapping[str, Any]) -> Vector | None:
    """None unless it has a depth: detectors leave it at zero, or put a pixel's column and row in it."""
    x, y, z = (_number(point[axis]) for axis in "xyz")
    return None if x is None or y is None or not z else (x, y, z)
