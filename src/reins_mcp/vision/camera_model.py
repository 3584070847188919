"""A camera's calibration: between pixels and rays in its optical frame."""

from dataclasses import dataclass

import numpy as np

from reins_mcp.vision.raw import Pixels
from reins_mcp.vision.scene import SensorReading

_UNDISTORT_STEPS = 8
_STRAY_PX = 20


@dataclass(frozen=True)
class CameraModel:
    """A pinhole camera model with distortion. `focal` and `centre` are (x, y) in pixels."""

    focal: Pixels
    centre: Pixels
    """Measured from the picture's corner, as boxes are; CameraInfo measures from the first pixel's middle."""
    is_fisheye: bool
    distortion: Pixels

    @classmethod
    def of(cls, reading: SensorReading, size: tuple[int, int]) -> "CameraModel | None":
        """Build the model from the reading's CameraInfo, scaled to `size` (width, height).

        Returns None if the camera is not calibrated.
        """
        try:
            return cls._read(reading, size)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            return None

    @classmethod
    def _read(cls, reading: SensorReading, size: tuple[int, int]) -> "CameraModel | None":
        # ROS 1 spells the matrices in upper case.
        info = {key.lower(): value for key, value in (reading.info or {}).items()}
        k, p, d = (np.array(list(info.get(name, ())), float) for name in "kpd")
        if "rect" in reading.topic.rpartition("/image")[2]:
            k, d = (p.reshape(3, 4)[:, :3].ravel() if p.size == 12 and p[0] > 0 else k), d[:0]
        if k.size != 9 or not (k[0] > 0 and k[4] > 0 and np.isfinite([*k, *d]).all()):
            return None
        roi = info.get("roi") or {}
        window = (
            roi.get("width") or info["width"] or size[0],
            roi.get("height") or info["height"] or size[1],
        )
        corner = int(roi.get("x_offset", 0)), int(roi.get("y_offset", 0))
        scale = np.divide(size, [int(side) for side in window])
        is_fisheye = bool(d.size) and info.get("distortion_model") in ("equidistant", "fisheye")
        return cls(
            k[[0, 4]] * scale, (k[[2, 5]] + 0.5 - corner) * scale, is_fisheye, np.append(d, np.zeros(8))
        )

    def rays(self, pixels: Pixels) -> Pixels:
        """Back-project each (column, row) to the point at z = 1 in the optical frame."""
        seen = plane = (pixels - self.centre) / self.focal
        for _ in range(_UNDISTORT_STEPS if self.distortion.any() or self.is_fisheye else 0):
            gain, shift = self._bend(plane)
            plane = (seen - shift) / gain
        return np.column_stack([plane, np.ones(len(plane))])

    def pixels(self, points: Pixels) -> Pixels:
        """Project points in the optical frame to (column, row), or NaN for one that the camera cannot see."""
        plane = points[:, :2] / np.where(points[:, 2:] > 0, points[:, 2:], np.nan)
        gain, shift = self._bend(plane)
        pixels: Pixels = (plane * gain + shift) * self.focal + self.centre
        if not self.is_fisheye:
            # Far outside the view the polynomial folds back into the picture.
            strays = np.abs((self.rays(pixels)[:, :2] - plane) * self.focal).max(axis=1) > _STRAY_PX
            pixels[strays] = np.nan
        return pixels

    def _bend(self, plane: Pixels) -> tuple[Pixels, Pixels]:
        """OpenCV's models, as a radial gain and a tangential shift."""
        x, y = plane.T
        r2 = x * x + y * y
        if self.is_fisheye:
            radius = np.sqrt(r2).clip(1e-9)
            angle = np.arctan(radius)
            gain = angle * np.polyval([*self.distortion[3::-1], 1], angle**2) / radius
            return gain[:, None], np.zeros_like(plane)
        k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion[:8]
        gain = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        shift = 2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
        return gain[:, None], np.column_stack(shift)
