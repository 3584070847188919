"""The pixels of a sensor_msgs/Image."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]

# OpenCV's three and four channels are blue first, and that is what publishers of 8UC3 mean.
_PLAIN = {"rgb8": "RGB", "bgr8": "BGR", "8uc3": "BGR", "rgba8": "RGBX", "bgra8": "BGRX", "8uc4": "BGRX"}
_PACKED = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
# How many pixels along each side share a colour, and where blue lies in a pair.
_PLANAR = {"nv12": (2, 0), "nv21": (2, 1), "nv24": (1, 0)}
MAX_PIXELS = 50_000_000
_KINDS = {"u": "u", "s": "i", "f": "f"}


def decode_raw(message: Mapping[str, Any]) -> Image.Image | Pixels:
    """Return a colour image, or an array of unscaled values for one channel. Raise `ValueError` if
    invalid.
    """
    encoding = str(message["encoding"]).lower()
    message = {**message, **{key: int(message[key]) for key in ("width", "height", "step")}}
    check_size(message["width"], message["height"])
    if layout := _PLAIN.get(encoding):
        step = _step(message, len(layout) * message["width"], message["height"])
        size = message["width"], message["height"]
        return Image.frombytes("RGB", size, message["data"], "raw", layout, step)
    if order := _PACKED.get(encoding):
        return _packed_yuv(message, order)
    if encoding in _PLANAR:
        return _planar_yuv(message, *_PLANAR[encoding])
    if match := re.fullmatch(r"mono(8|16)", encoding):
        return _samples(message, "u", match[1], 1)[..., 0]
    if match := re.fullmatch(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)", encoding):
        return demosaic(_samples(message, "u", match[2], 1)[..., 0], match[1])
    if match := re.fullmatch(r"(rgba?|bgra?)16", encoding):
        return _colour(_samples(message, "u", "16", len(match[1])), match[1])
    if match := re.fullmatch(r"(8|16|32|64)([usf])c([134]?)", encoding):
        samples = _samples(message, _KINDS[match[2]], match[1], int(match[3] or 1))
        return samples[..., 0] if samples.shape[2] == 1 else _colour(samples, "bgr")
    raise ValueError(f"the encoding {message['encoding']!r:.40} is not one that Reins knows")


def check_size(width: int, height: int) -> None:
    """Raise `ValueError` if an image has more than `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has {width} by {height} pixels, over the limit of {MAX_PIXELS} in all")


def to_bytes(values: Pixels) -> NDArray[np.uint8]:
    """Convert samples to 8 bits. Wider ones are stretched, because sensors seldom fill their range."""
    if values.dtype == np.uint8:
        return values
    finite = values[np.isfinite(values)]
    least, most = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    # A colour picture keeps its black, or its hues would shift.
    if values.ndim == 3 or least == most:
        least = min(least, 0)
    scaled = (values.astype(np.float32) - least) * (255 / ((most - least) or 1))
    return np.asarray(np.nan_to_num(scaled).clip(0, 255).round(), np.uint8)


def demosaic(mosaic: Pixels, pattern: str) -> Image.Image:
    """Colour from a Bayer mosaic, whose top left 2 by 2 cells are `pattern`."""
    height, width = mosaic.shape
    even = mosaic[: height // 2 * 2, : width // 2 * 2]
    cells = [even[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    green = cells[pattern.index("g")] // 2 + cells[pattern.rindex("g")] // 2
    half = _colour(np.dstack([cells[pattern.index("r")], green, cells[pattern.index("b")]]), "rgb")
    return half.resize((width, height), Image.Resampling.BILINEAR)


def _step(message: Mapping[str, Any], row_bytes: int, rows: int) -> int:
    """The length of a row with its padding. Hand-written publishers often leave `step` at 0."""
    if not (row_bytes > 0 and rows > 0):
        raise ValueError("it has no pixels")
    step: int = max(message["step"], row_bytes)
    if len(message["data"]) < step * rows:
        raise ValueError(f"it has {len(message['data'])} bytes, and its size needs {step * rows}")
    return step


def _rows(message: Mapping[str, Any], row_bytes: int, rows: int) -> Pixels:
    step = _step(message, row_bytes, rows)
    return np.frombuffer(message["data"], np.uint8, step * rows).reshape(rows, step)[:, :row_bytes]


def _samples(message: Mapping[str, Any], kind: str, bits: str, channels: int) -> Pixels:
    sample = np.dtype(f"{'>' if message['is_bigendian'] else '<'}{kind}{int(bits) // 8}")
    rows = _rows(message, message["width"] * channels * sample.itemsize, message["height"])
    return rows.view(sample).reshape(message["height"], message["width"], channels)


def _colour(samples: Pixels, order: str) -> Image.Image:
    return Image.fromarray(to_bytes(samples[..., [order.index(channel) for channel in "rgb"]]))


def _packed_yuv(message: Mapping[str, Any], order: str) -> Image.Image:
    rows = _rows(message, 2 * message["width"], message["height"])
    return _yuv(
        rows[:, order.index("y") :: 2], rows[:, order.index("u") :: 4], rows[:, order.index("v") :: 4]
    )


def _planar_yuv(message: Mapping[str, Any], share: int, blue: int) -> Image.Image:
    width, height = message["width"], message["height"]
    rows = height + 2 * height // share**2
    luma, step = _rows(message, width, rows)[:height], _step(message, width, rows)
    # At full resolution a row of colour pairs is two steps long.
    pairs = np.frombuffer(message["data"], np.uint8, (rows - height) * step, height * step)
    pairs = pairs.reshape(height // share, -1)[:, : 2 * width // share]
    return _yuv(luma, pairs[:, blue::2], pairs[:, 1 - blue :: 2])


def _yuv(luma: Pixels, blue: Pixels, red: Pixels) -> Image.Image:
    """Cameras send BT.601's video range, 16 to 235; Pillow expects JPEG's full one."""
    brightness = Image.fromarray(luma).point(lambda value: round((value - 16) * 255 / 219))
    colours = [
        Image.fromarray(plane)
        .point(lambda value: round((value - 128) * 255 / 224) + 128)
        .resize(brightness.size, Image.Resampling.NEAREST)
        for plane in (blue, red)
    ]
    return Image.merge("YCbCr", [brightness, *colours]).convert("RGB")
