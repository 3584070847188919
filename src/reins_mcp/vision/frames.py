"""Decodes an Image or CompressedImage message to a picture or to depths."""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from reins_mcp.errors import InvalidArgumentError, RobotError
from reins_mcp.vision.compressed import decode_compressed
from reins_mcp.vision.raw import Pixels, decode_raw, to_bytes

# Pillow reports a broken PNG as a SyntaxError.
_FAULTS = (ValueError, TypeError, LookupError, ArithmeticError, OSError, SyntaxError, struct.error)


@contextmanager
def decoding(message: Mapping[str, Any], topic: str) -> Iterator[None]:
    """Turn a decoding error inside the block into a `RobotError` that names the topic and the encoding."""
    try:
        yield
    except _FAULTS as error:
        raise RobotError(
            f"The frame on {topic} ({encoding_of(message):.60}) cannot be decoded: {error}.",
            "Try the camera's other topic, raw or compressed. Video streams such as H.264 are not read.",
        ) from None


def encoding_of(message: Mapping[str, Any]) -> str:
    """Return an Image's `encoding`, or a CompressedImage's `format`."""
    return str(message.get("encoding", message.get("format")))


def decode(message: Mapping[str, Any], topic: str) -> Image.Image | Pixels:
    """Decode an image message to an RGB or grey picture.

    A depth image gives an array of metres instead, with NaN wherever nothing was measured.
    """
    encoding = encoding_of(message).lower()
    with decoding(message, topic):
        pixels = (
            decode_raw(message) if "encoding" in message else decode_compressed(encoding, message["data"])
        )
    if isinstance(pixels, Image.Image):
        return pixels
    if not _is_depth(encoding, topic.lower(), pixels):
        return Image.fromarray(to_bytes(pixels))
    metres = pixels.astype(np.float32) / (1 if pixels.dtype.kind == "f" else 1000)
    return np.where(np.isfinite(metres) & (metres > 0), metres, np.nan)


def _is_depth(encoding: str, topic: str, pixels: Pixels) -> bool:
    """REP 118 gives depth two encodings, but thermal cameras use them too, and some depth comes as mono16."""
    if pixels.itemsize == 1 or re.search(
        r"thermal|disparity|confidence|amplitude|[/_](ir|infra\d?)[/_]", topic
    ):
        return False
    return "depth" in topic or "depth" in encoding or encoding.startswith(("16uc1", "32fc1", "64fc1"))


def decode_picture(message: Mapping[str, Any], topic: str) -> Image.Image:
    """Decode a colour or grey frame. Raise `InvalidArgumentError` for a depth image."""
    if isinstance(frame := decode(message, topic), Image.Image):
        return frame
    raise InvalidArgumentError(f"{topic} is a depth image.", "Name a colour camera's topic.")
