"""Frames as JPEGs for an agent to look at."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from reins_mcp.vision.compressed import open_picture
from reins_mcp.vision.frames import decode, decoding, encoding_of
from reins_mcp.vision.raw import Pixels

MAX_JPEG_BYTES = 700_000
"""In base64, this keeps a result under 1 MB."""
_MAX_SIDE_PX = 4096
_NEAR_TO_FAR = ((255, 250, 190), (250, 160, 40), (220, 60, 80), (130, 50, 170), (40, 80, 200))
_SCALE_PX = 30
_BOX_COLOURS = ("#00e5ff", "#ffea00", "#76ff03", "#ff80ff", "#ffab40", "#ffffff")


def warm_up() -> None:
    """Load the codecs before a frame is waiting."""
    Image.init()


def frame_to_jpeg(message: Mapping[str, Any], topic: str, max_width_px: int) -> tuple[bytes, dict[str, Any]]:
    """Return a frame as a JPEG no wider than `max_width_px`, and a dict of its encoding and sizes.

    A depth image is drawn in false colour, and the dict then has its range in metres under `depth`.
    """
    facts: dict[str, Any] = {"encoding": encoding_of(message)}
    is_jpeg = isinstance(data := message.get("data"), bytes) and data.startswith(b"\xff\xd8")
    if is_jpeg and "format" in message and "bayer" not in facts["encoding"]:
        with decoding(message, topic):
            picture = open_picture(message["data"])
            source = picture.size
            # A JPEG decodes several times faster at a fraction of its size.
            picture.draft(None, _fitted(source, max_width_px))
            picture.load()
        if _fitted(source, max_width_px) == source and len(message["data"]) <= MAX_JPEG_BYTES:
            return message["data"], facts | _sizes(picture, source, message["data"])
        picture = _shrink(picture, max_width_px)
    elif isinstance(frame := decode(message, topic), Image.Image):
        source, picture = frame.size, _shrink(frame, max_width_px)
    else:
        source, (picture, facts["depth"]) = frame.shape[::-1], _paint_depth(frame, max_width_px)
    jpeg, picture = _encode(picture)
    return jpeg, facts | _sizes(picture, source, jpeg)


def annotate(frame: Image.Image, objects: Sequence[Mapping[str, Any]], max_width_px: int) -> bytes:
    """A frame with a box and a caption on each object, as a JPEG."""
    # A small frame is enlarged, or the captions would hide what they name.
    zoom = max(1, max_width_px // max(frame.size))
    picture = _shrink(frame.resize((frame.width * zoom, frame.height * zoom)), max_width_px).convert("RGB")
    scale, pen, font = picture.width / frame.width, ImageDraw.Draw(picture), ImageFont.load_default(13)
    boxed = [
        (found, [edge * scale for edge in found["bbox_px"]], _BOX_COLOURS[index % len(_BOX_COLOURS)])
        for index, found in enumerate(objects)
        if found["bbox_px"]
    ]
    for _, box, colour in boxed:
        pen.rectangle(box, outline=colour, width=2)
    taken: list[tuple[float, float, float]] = []
    for found, (left, top, _, _), colour in boxed:
        distance = "" if found["distance_m"] is None else f" {found['distance_m']:.2f} m"
        caption = " ".join(found["label"].split())[:40] + distance
        width = pen.textlength(caption, font) + 4
        x, y = max(0, min(left, picture.width - width)), max(0, top - 16)
        while y >= 16 and any(
            x < end and start < x + width and abs(y - row) < 16 for start, end, row in taken
        ):
            y -= 4
        taken.append((x, x + width, y))
        pen.rectangle((x, y, x + width, y + 16), fill=colour)
        pen.text((x + 2, y), caption, fill="black", font=font)
    return _encode(picture)[0]


def stack(pictures: Sequence[tuple[str | None, bytes]]) -> bytes:
    """One PNG of some pictures, one above the other, each under its title."""
    images = [Image.open(io.BytesIO(data)) for _, data in pictures]
    size = (max(image.width for image in images), sum(image.height + _SCALE_PX for image in images))
    sheet, top = Image.new("RGB", size, "white"), 0
    for (title, _), image in zip(pictures, images, strict=True):
        ImageDraw.Draw(sheet).text((8, top + 4), title or "", "black", ImageFont.load_default(20))
        sheet.paste(image, (0, top + _SCALE_PX))
        top += image.height + _SCALE_PX
    sheet.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _fitted(size: tuple[int, int], max_width_px: int) -> tuple[int, int]:
    scale = min(1, max_width_px / size[0], _MAX_SIDE_PX / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrink(picture: Image.Image, max_width_px: int) -> Image.Image:
    return picture.resize(_fitted(picture.size, max_width_px), Image.Resampling.HAMMING, reducing_gap=1)


def _encode(picture: Image.Image) -> tuple[bytes, Image.Image]:
    while True:
        buffer = io.BytesIO()
        picture.save(buffer, "JPEG", quality=80)
        if buffer.tell() <= MAX_JPEG_BYTES:
            return buffer.getvalue(), picture
        picture = _shrink(picture, picture.width * 3 // 4)


def _sizes(picture: Image.Image, source: Sequence[int], jpeg: bytes) -> dict[str, Any]:
    return {
        "format": "jpeg",
        "width": picture.width,
        "height": picture.height,
        "source_width": source[0],
        "source_height": source[1],
        "size_bytes": len(jpeg),
    }


def _paint_depth(metres: Pixels, max_width_px: int) -> tuple[Image.Image, dict[str, Any]]:
    """Near is light and far is dark blue, with the scale underneath. Black was not measured."""
    measured = metres[~np.isnan(metres)]
    centre = metres[metres.shape[0] // 2, metres.shape[1] // 2]
    facts = {
        "min_m": round(float(measured.min()), 3) if measured.size else None,
        "max_m": round(float(measured.max()), 3) if measured.size else None,
        "center_m": None if np.isnan(centre) else round(float(centre), 3),
        "valid_fraction": round(measured.size / metres.size, 3),
    }
    # A few stray pixels must not take up the scale.
    near, far = np.percentile(measured[:: measured.size // 20_000 + 1], (1, 99)) if measured.size else (0, 1)
    far = max(far, near + 0.1)
    width, height = _fitted((metres.shape[1], metres.shape[0]), max_width_px)
    shown = np.asarray(Image.fromarray(metres).resize((width, height), Image.Resampling.NEAREST))
    picture = Image.new("RGB", (width, height + _SCALE_PX))
    picture.paste(_colours((shown - near) / (far - near)))
    picture.paste(_colours(np.tile(np.linspace(0, 1, width), (10, 1))), (0, height + 3))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(12)
    for share, anchor in ((0, "ld"), (0.5, "md"), (1, "rd")):
        text = f"{near + share * (far - near):.2f} m"
        pen.text((2 + share * (width - 4), picture.height - 1), text, fill="white", font=font, anchor=anchor)
    return picture, facts


def _colours(shares: Pixels) -> Image.Image:
    stops = np.linspace(1, 255, len(_NEAR_TO_FAR))
    palette = [np.interp(np.arange(256), stops, channel, left=0) for channel in np.transpose(_NEAR_TO_FAR)]
    picture = Image.fromarray(np.nan_to_num(1 + 254 * shares.clip(0, 1)).astype(np.uint8))
    picture.putpalette(np.column_stack(palette).astype(np.uint8).tobytes())
    return picture.convert("RGB")
