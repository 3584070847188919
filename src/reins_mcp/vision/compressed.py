"""The pixels of a sensor_msgs/CompressedImage: JPEG, PNG and the like, or compressedDepth."""

import io
import re
import struct
from collections.abc import Iterator

import numpy as np
from PIL import Image, UnidentifiedImageError

from reins_mcp.vision.raw import Pixels, check_size, demosaic

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_DEPTH_HEADER = struct.Struct("<iff")
_RVL_SIZE = struct.Struct("<II")
# `check_size` is stricter, and Pillow's refusal would name another limit.
Image.MAX_IMAGE_PIXELS = None


def open_picture(data: bytes) -> Image.Image:
    """Open an image file's bytes without decoding the pixels. Raise `ValueError` if unknown or too large."""
    try:
        picture = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError(f"its {len(data)} bytes are none of {', '.join(_FORMATS)}") from None
    check_size(*picture.size)
    return picture


def decode_compressed(label: str, data: bytes) -> Image.Image | Pixels:
    """Return a colour image, or an array for one channel. `label` is the message's `format`, in
    lower case.
    """
    if "compresseddepth" in label:
        return _depth(label, data)
    picture = open_picture(data)
    if picture.mode not in ("L", "I", "F") and not picture.mode.startswith("I;16"):
        return picture.convert("RGB")
    bayer = re.match(r"bayer_(rggb|bggr|gbrg|grbg)", label)
    return demosaic(np.asarray(picture), bayer[1]) if bayer else np.asarray(picture)


def _depth(label: str, data: bytes) -> Pixels:
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    body = data[_DEPTH_HEADER.size :]
    pixels = _rvl(body) if "rvl" in label else np.asarray(open_picture(body), np.uint16)
    if not label.startswith("32fc1"):
        return pixels
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(pixels == 0, np.nan, scale / (pixels.astype(np.float32) - offset))


def _rvl(body: bytes) -> Pixels:
    """Wilson's run length, variable length code: runs of zeros, and of differences between the rest."""
    columns, rows = _RVL_SIZE.unpack_from(body)
    check_size(columns, rows)
    if not columns * rows:
        raise ValueError("it has no pixels")
    numbers = _rvl_numbers(body[_RVL_SIZE.size :])
    pixels, at, value = np.zeros(columns * rows, np.uint16), 0, 0
    while at < len(pixels):
        at += next(numbers)
        for _ in range(next(numbers)):
            zigzag = next(numbers)
            pixels[at] = value = (value + ((zigzag >> 1) ^ -(zigzag & 1))) & 0xFFFF
            at += 1
    return pixels.reshape(rows, columns)


def _rvl_numbers(words: bytes) -> Iterator[int]:
    """Three bits to a nibble, lowest first; a nibble's top bit says that more follow."""
    number = bits = 0
    for (word,) in struct.iter_unpack("<I", words):
        for shift in range(28, -1, -4):
            number, bits = number | (word >> shift & 7) << bits, bits + 3
            if not word >> shift & 8:
                yield number
                number = bits = 0
        if bits > 32:
            raise ValueError("its RVL data has a number that is too long")
    raise ValueError("its RVL data ends early")
