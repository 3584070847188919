"""Where detected objects are: depth pixels and lidar returns are projected into the picture's boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from reins_mcp.errors import ReinsError, RobotError
from reins_mcp.messages.detections import Box, Detection
from reins_mcp.messages.geometry import Transform, Vector
from reins_mcp.messages.scan import Echo, beams
from reins_mcp.vision.camera_model import CameraModel
from reins_mcp.vision.frames import decode, decode_picture
from reins_mcp.vision.pictures import annotate
from reins_mcp.vision.raw import Pixels
from reins_mcp.vision.scene import Scene, SensorReading

_DEPTH_COLUMNS = 320
_RIM = 0.1
_NEAR_PERCENTILE = 25
_LEAST_THICKNESS_M = 0.05
_LEAST_COVER = 0.15
_MOST_HIDDEN = 0.6


@dataclass(frozen=True)
class Cloud:
    """A range sensor's points in the camera's optical frame, and the pixel at which each appears."""

    source: str
    points: Pixels
    pixels: Pixels
    per_pixel: float = 0
    """How many points a pixel of the picture has where everything is measured."""

    def locate(self, box: Box, others: Sequence[Box], camera_model: CameraModel) -> Pixels | None:
        """Return a point, in the optical frame, on the object in a pixel box, or None if too few points are
        in it.

        If that point belongs to one of the `others` that partly hides the object, a point behind it is
        preferred.
        """
        if (point := self._surface(box, camera_model)) is None:
            return None
        pixel, hidden = camera_model.pixels(point[None]), np.zeros(len(self.points), bool)
        for other in others:
            if holds(other, pixel)[0] and _share(box, other) < _MOST_HIDDEN:
                theirs = self._surface(other, camera_model)
                if theirs is not None and abs(theirs[2] - point[2]) <= _LEAST_THICKNESS_M:
                    hidden |= holds(other, self.pixels)
        rest = replace(self, points=self.points[~hidden], pixels=self.pixels[~hidden])
        behind = rest._surface(box, camera_model) if hidden.any() else None
        return point if behind is None else behind

    def _surface(self, box: Box, camera_model: CameraModel) -> Pixels | None:
        """The middle of the nearest large thing in a box. A box also holds background, mostly at its rim."""
        low, high = np.array(box[:2]), np.array(box[2:])
        rim = (high - low) * _RIM
        inside = self.points[holds((*(low + rim), *(high - rim)), self.pixels)]
        # Glass and black things return nothing, and the few pixels that remain are then something else.
        if len(inside) < max(1, _LEAST_COVER * self.per_pixel * np.prod(high - low - 2 * rim)):
            return None
        near = np.percentile(inside[:, 2], _NEAR_PERCENTILE, method="lower")
        thickness = max(_LEAST_THICKNESS_M, near * min((high - low) / camera_model.focal) / 4)
        surface = inside[np.abs(inside[:, 2] - near) <= thickness]
        # A real point, because the middle of a table's legs is thin air.
        point: Pixels = surface[np.linalg.norm(surface - np.median(surface, axis=0), axis=1).argmin()]
        return point


def holds(box: Sequence[float], pixels: Pixels) -> Pixels:
    """Return a mask of the (column, row) pixels that are inside a box of left, top, right and bottom."""
    return np.asarray(((pixels >= box[:2]) & (pixels <= box[2:])).all(axis=1))


def _share(box: Box, other: Box) -> float:
    """How much of a box another covers."""
    sides = np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])
    return float(sides.clip(0).prod() / np.subtract(box[2:], box[:2]).prod())


def place(
    detections: Sequence[Detection], boxes: Sequence[Box], scene: Scene, max_width_px: int
) -> tuple[bytes | None, dict[str, Any]]:
    """Locate detections in 3D. Return an annotated JPEG (None without a camera) and the result's entries.

    `boxes` has the box of every object in view, since any of them can hide one of `detections`.
    """
    picture = decode_picture(scene.image.message, scene.image.topic) if scene.image else None
    if picture:
        detections = [found._replace(box=_within(found.box, picture.size)) for found in detections]
    camera_model: CameraModel | None = None
    clouds: list[Cloud] = []
    warnings: list[str] = []
    with np.errstate(all="ignore"):
        if scene.image and picture and any(found.position is None for found in detections):
            if camera_model := CameraModel.of(scene.image, picture.size):
                clouds, warnings = _clouds(scene, scene.image.pose, camera_model)
            else:
                warnings = [
                    f"{scene.image.topic} has no calibration in camera_info, so no object's position is "
                    "computed."
                ]
        objects = [_describe(found, boxes, scene, camera_model, clouds) for found in detections]
    if camera_model and any(found["distance_m"] is None for found in objects):
        warnings.append("A null distance is unknown: neither depth nor lidar measured inside that box.")
    size = {"source_width": picture.width, "source_height": picture.height} if picture else {}
    jpeg = annotate(picture, objects, max_width_px) if picture else None
    return jpeg, {"objects": objects, **size, "warnings": warnings}


def _within(box: Box | None, size: tuple[int, int]) -> Box | None:
    """Detectors let a box run over the picture's edge."""
    if box is None:
        return None
    left, top, right, bottom = np.clip(box, 0, size * 2).tolist()
    return (left, top, right, bottom) if left < right and top < bottom else None


def _clouds(scene: Scene, camera: Transform, camera_model: CameraModel) -> tuple[list[Cloud], list[str]]:
    """Depth first: it sees the whole of an object, and a lidar only one slice."""
    clouds, warnings = [], []
    for source, reading, read in (("depth", scene.depth, depth_points), ("lidar", scene.scan, _scan_points)):
        if reading is None:
            continue
        try:
            points, density = read(reading)
        except ReinsError as error:
            warnings.append(str(error))
            continue
        points = moved(points, camera.inverse() @ reading.pose)
        clouds.append(Cloud(source, points, camera_model.pixels(points), density / camera_model.focal.prod()))
    return clouds, warnings


def depth_points(reading: SensorReading) -> tuple[Pixels, float]:
    """Return the points (m) of a depth image in its optical frame, and their density.

    The density is the number of points in a unit square at depth 1, if every pixel is valid. Raises
    `RobotError` if it is not a depth image or has no calibration.
    """
    metres = decode(reading.message, reading.topic)
    if isinstance(metres, Image.Image):
        raise RobotError(f"{reading.topic} is not a depth image.")
    if (camera_model := CameraModel.of(reading, (metres.shape[1], metres.shape[0]))) is None:
        raise RobotError(f"{reading.topic} has no calibration in camera_info, so it is not used.")
    stride = max(1, metres.shape[1] // _DEPTH_COLUMNS)
    rows, columns = (stride * at for at in np.nonzero(~np.isnan(metres[::stride, ::stride])))
    points = camera_model.rays(np.column_stack([columns, rows]) + 0.5) * metres[rows, columns, None]
    return points, camera_model.focal.prod() / stride**2


def _scan_points(reading: SensorReading) -> tuple[Pixels, float]:
    hits = [(beam.angle_rad, beam.range_m) for beam in beams(reading.message) if beam.echo is Echo.HIT]
    angles, ranges = np.reshape(hits, (-1, 2)).T
    return np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles), 0 * ranges]), 0


def moved(points: Pixels, pose: Transform) -> Pixels:
    """Transform rows of x, y and z from a frame that has this pose to that frame's parent."""
    axes = [Transform(rotation=pose.rotation).apply(axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))]
    moved: Pixels = points @ np.array(axes) + pose.translation
    return moved


def _describe(
    found: Detection,
    boxes: Sequence[Box],
    scene: Scene,
    camera_model: CameraModel | None,
    clouds: list[Cloud],
) -> dict[str, Any]:
    camera = scene.image.pose if scene.image else scene.base or Transform()
    position, source = found.position, "detector" if found.position else None
    sight = None
    if position is None and found.box and camera_model:
        sight = _vector(camera_model.rays(np.reshape(found.box, (2, 2)).mean(axis=0, keepdims=True))[0])
        for cloud in clouds:
            if (point := cloud.locate(found.box, boxes, camera_model)) is not None:
                position, source = camera.apply(_vector(point)), cloud.source
                break
    return {
        "label": found.label,
        "confidence": round(found.confidence, 3),
        "bbox_px": [round(edge) for edge in found.box] if found.box else None,
        "distance_m": round(math.dist(position, camera.translation), 3) if position else None,
        "distance_source": source,
        "bearing_rad": _bearing(scene.base, camera, position, sight),
        "position": {axis: round(value, 3) + 0 for axis, value in zip("xyz", position, strict=True)}
        | {"frame": scene.frame}
        if position
        else None,
    }


def _bearing(
    base: Transform | None, camera: Transform, position: Vector | None, sight: Vector | None
) -> float | None:
    """Counter-clockwise from the base's front. With no distance, that of the line of sight."""
    if base and position:
        x, y, _ = base.inverse().apply(position)
    elif base and sight:
        x, y, _ = Transform(rotation=(base.inverse() @ camera).rotation).apply(sight)
    else:
        return None
    return round(math.atan2(y, x), 3) + 0


def _vector(point: Pixels) -> Vector:
    return float(point[0]), float(point[1]), float(point[2])
