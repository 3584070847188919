"""Image messages in every encoding, written from the encodings' definitions, and a test card."""

import io
import struct

import numpy as np
from PIL import Image

BARS = ((200, 30, 30), (30, 200, 30), (30, 30, 200), (255, 255, 255), (0, 0, 0), (230, 200, 40))
BAYER = [f"bayer_{cells}{bits}" for cells in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
COLOUR = [
    *(order + bits for order in ("rgb", "bgr", "rgba", "bgra") for bits in ("8", "16")),
    *("8UC3", "8UC4", "16UC3", "32FC3", *BAYER),
    *("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"),
]
GREY = ["mono8", "mono16", "8UC1", "16SC1", "32SC1"]
_SAMPLES = {"8": "u1", "16": "u2", "8U": "u1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4"}


def card(width=96, height=48):
    """Two rows of three colours, so that a swap, a flip or a shear shows."""
    bars = np.array(BARS, np.uint8).reshape(2, 3, 3)
    return bars.repeat(height // 2, axis=0).repeat(width // 3, axis=1)


def bars_in(picture):
    """The colour in the middle of each of the card's fields."""
    picture = picture.convert("RGB")
    spots = [((x + 0.5) / 3, (y + 0.5) / 2) for y in range(2) for x in range(3)]
    return np.array([picture.getpixel((int(x * picture.width), int(y * picture.height))) for x, y in spots])


def raw(samples, encoding, padding=0, big_endian=False, size=None):
    """A sensor_msgs/Image of an array's rows."""
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder(">" if big_endian else "<"))
    rows = samples.reshape(len(samples), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    height, width = size or samples.shape[:2]
    layout = {"width": width, "height": height, "step": rows.shape[1], "is_bigendian": int(big_endian)}
    return {"encoding": encoding, **layout, "data": rows.tobytes()}


def encoded(rgb, encoding, padding=0, big_endian=False):
    """A colour picture as a sensor_msgs/Image."""
    if encoding.startswith("nv"):
        return _planar(rgb, encoding, padding)
    if "yu" in encoding or encoding == "uyvy":
        luma, blue, red = _bt601(rgb)
        colour = np.dstack([blue[:, ::2], red[:, ::2]]).reshape(luma.shape)
        planes = [colour, luma] if encoding in ("yuv422", "uyvy") else [luma, colour]
        return raw(np.dstack(planes), encoding, padding)
    if "C" in encoding:
        bits, channels = encoding.split("C")
        name = {"1": "mono", "3": "bgr", "4": "bgra"}[channels]
    else:
        name = encoding.rstrip("168")
        bits = encoding.removeprefix(name)
    # Sensors seldom fill a wide sample: these have 12 bits.
    samples = _channels(rgb, name).astype(_SAMPLES[bits]) * (1 if bits.startswith("8") else 16)
    return raw(samples, encoding, padding, big_endian)


def _channels(rgb, name):
    if name == "mono":
        return rgb[..., 1]
    if name.startswith("bayer"):
        rows, columns = np.indices(rgb.shape[:2])
        cells = np.reshape(["rgb".index(cell) for cell in name[-4:]], (2, 2))
        return rgb[rows, columns, cells[rows % 2, columns % 2]]
    rgba = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
    return rgba[..., ["rgba".index(channel) for channel in name]]


def _bt601(rgb):
    matrix = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    return np.moveaxis((rgb / 255 @ np.transpose(matrix) + (16, 128, 128)).round().astype(np.uint8), 2, 0)


def _planar(rgb, encoding, padding):
    luma, blue, red = _bt601(rgb)
    pairs = np.dstack([red, blue] if encoding == "nv21" else [blue, red])
    message = raw(luma, encoding, padding)
    colour = raw(pairs, "", 2 * padding) if encoding == "nv24" else raw(pairs[::2, ::2], "", padding)
    return message | {"data": message["data"] + colour["data"]}


def compressed(pixels, codec="jpeg", label=None):
    """A sensor_msgs/CompressedImage."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, codec, quality=92)
    return {"format": label or f"rgb8; {codec} compressed bgr8", "data": buffer.getvalue()}


def compressed_depth(metres, encoding, codec):
    """Depth as compressed_depth_image_transport sends it. `codec` is png, rvl, or empty as in old drivers."""
    scale = 100 * 101 if encoding == "32FC1" else 0
    offset = 1 - scale / 10 if scale else 0
    values = np.nan_to_num(scale / metres + offset if scale else metres * 1000).round().astype(np.uint16)
    body = _rvl(values) if codec == "rvl" else compressed(values, "png")["data"]
    header = struct.pack("<iff", 0, scale, offset)
    return {"format": f"{encoding}; compressedDepth {codec}".strip(), "data": header + body}


def _rvl(values):
    numbers, flat, at, last = [], values.ravel().tolist(), 0, 0
    while at < len(flat):
        start = at
        while at < len(flat) and not flat[at]:
            at += 1
        first = at
        while at < len(flat) and flat[at]:
            at += 1
        numbers += [first - start, at - first]
        for value in flat[first:at]:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    nibbles = ""
    for number in numbers:
        *low, high = (int(digit) for digit in reversed(f"{number:o}"))
        nibbles += "".join(f"{8 + digit:x}" for digit in low) + str(high)
    words = [int(nibbles[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(nibbles), 8)]
    return struct.pack(f"<II{len(words)}I", values.shape[1], values.shape[0], *words)


def slope(width=96, height=48):
    """Metres from 0.5 on the left to 4 on the right, with a corner that was not measured."""
    metres = np.tile(np.linspace(0.5, 4, width, dtype=np.float32), (height, 1))
    metres[: height // 4, : width // 4] = np.nan
    return metres
