"""Measures a detected object and its surroundings from depth, so that an arm can grasp it."""

import math
from collections.abc import Sequence

import numpy as np

from reins_mcp.errors import SensorStaleError
from reins_mcp.messages.detections import Box
from reins_mcp.messages.geometry import Transform
from reins_mcp.vision.camera_model import CameraModel
from reins_mcp.vision.frames import decode_picture
from reins_mcp.vision.placing import depth_points, holds, moved
from reins_mcp.vision.raw import Pixels
from reins_mcp.vision.scene import Block, Measured, Scene

_FLAT_M = 0.005
"""Within this height, points are one surface."""
_NEAR_M, _CELL_M, _SLAB_M, _MIDDLE_M = 0.2, 0.03, 0.02, 0.02
_ABOVE_M = 0.06
"""Things are modelled up to this far above the top. What is higher may be the robot's own hand."""
_LEAST_POINTS = 6


def measure(
    boxes: Sequence[Box], scene: Scene, to_upright: Transform, ignored: Sequence[Sequence[Sequence[float]]]
) -> list[Measured]:
    """Measure the object in each pixel box. A box with too few depth points is left out of the result.

    `to_upright` takes the scene's frame to one whose z is up, which the results are in. In that frame,
    `ignored` has the lowest and highest corners of boxes whose points do not count. Raises `SensorStaleError`
    without an image, a depth image and a calibration.
    """
    camera_model = scene.image and CameraModel.of(
        scene.image, decode_picture(scene.image.message, scene.image.topic).size
    )
    if not (scene.image and scene.depth and camera_model):
        raise SensorStaleError(
            "An arm can reach for a detection only with a depth image and a calibration of the same moment.",
            "Set vision.depth_topic, or put the object into the scene with apply_collision_object.",
        )
    seen, density = depth_points(scene.depth)
    seen = seen[np.isfinite(seen).all(axis=1)]
    for low, high in ignored:
        at = moved(seen, to_upright @ scene.depth.pose)
        seen = seen[((at < np.subtract(low, _SLAB_M)) | (at > np.add(high, _SLAB_M))).any(axis=1)]
    with np.errstate(all="ignore"):
        pixels = camera_model.pixels(moved(seen, scene.image.pose.inverse() @ scene.depth.pose))
    points, found = moved(seen, to_upright @ scene.depth.pose), []
    for box in boxes:
        rim = max(4, 0.3 * min(box[2] - box[0], box[3] - box[1]))
        inside = holds(box, pixels)
        ring = holds(np.add(box, (-rim, -rim, rim, rim)).tolist(), pixels) & ~inside
        if min(inside.sum(), ring.sum()) >= _LEAST_POINTS:
            spacing_m = float(np.median(seen[inside, 2])) / math.sqrt(density)
            found.append(_measure_object(points, inside, float(np.median(points[ring, 2])), spacing_m))
    return found


def _measure_object(points: Pixels, inside: Pixels, support_z: float, spacing_m: float) -> Measured:
    raised = points[:, 2] > support_z + _FLAT_M
    own = inside & raised if (inside & raised).sum() >= _LEAST_POINTS else inside
    # A box also shows some of what is behind the thing.
    away = np.linalg.norm(points[:, :2] - np.median(points[own, :2], axis=0), axis=1)
    own = own & (away <= 2 * np.percentile(away[own], 75) + spacing_m)
    top_z = max(float(np.percentile(points[own, 2], 95)), support_z + 0.001)
    (x, y), (length, width), yaw = _rectangle(points[own, :2])
    away = np.linalg.norm(points[:, :2] - (x, y), axis=1)
    near, middle = away < _NEAR_M + max(length, width) / 2, points[inside & (away < _MIDDLE_M), 2]
    level = points[near & (np.abs(points[:, 2] - support_z) <= _FLAT_M), :2]
    low, high = np.vstack([level, (x, y)]).min(axis=0), np.vstack([level, (x, y)]).max(axis=0)
    slab = _block((*low, support_z - _SLAB_M), (*high, support_z))
    others = points[near & raised & ~own & (points[:, 2] < top_z + _ABOVE_M)]
    return Measured(
        Block(
            (x, y, (support_z + top_z) / 2), (length + spacing_m, width + spacing_m, top_z - support_z), yaw
        ),
        float(np.percentile(middle, 95)) if len(middle) else top_z,
        _columns(points[own & raised], support_z),
        (slab, *_columns(others, support_z)),
    )


def _rectangle(points: Pixels) -> tuple[tuple[float, float], tuple[float, float], float]:
    """The centre, the sides and the yaw of the smallest rectangle round some points."""

    def at(yaw: float) -> tuple[tuple[float, float], tuple[float, float], float]:
        axes = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
        low, high = (points @ axes.T).min(axis=0), (points @ axes.T).max(axis=0)
        (x, y), (length, width) = ((low + high) / 2 @ axes).tolist(), (high - low).tolist()
        return (x, y), (length, width), yaw

    return min(map(at, map(math.radians, range(-45, 45, 3))), key=lambda found: math.prod(found[1]))


def _columns(points: Pixels, support_z: float) -> tuple[Block, ...]:
    """One for each cell of the ground that has points above it, as wide as they are."""
    cells = np.unique(np.floor(points[:, :2] / _CELL_M), axis=0, return_inverse=True)[1].ravel()
    groups = (points[cells == cell] for cell in np.unique(cells))
    return tuple(_block((*each[:, :2].min(axis=0), support_z), each.max(axis=0).tolist()) for each in groups)


def _block(low: Sequence[float], high: Sequence[float]) -> Block:
    x, y, z = (np.add(low, high) / 2).tolist()
    length, width, height = np.maximum(np.subtract(high, low), 0.001).tolist()
    return Block((x, y, z), (length, width, height))
