"""Every encoding, decoded and drawn."""

import io

import numpy as np
import pytest
from PIL import Image

from reins_mcp.errors import InvalidArgumentError, RobotError
from reins_mcp.vision.frames import decode, decode_picture
from reins_mcp.vision.pictures import MAX_JPEG_BYTES, frame_to_jpeg
from tests.support import images
from tests.support.images import BARS, bars_in, card, compressed, encoded, raw, slope

TOPIC, DEPTH = "/camera/image_raw", "/camera/depth/image_raw"


def printed(message, topic=TOPIC, max_width_px=640):
    jpeg, facts = frame_to_jpeg(message, topic, max_width_px)
    picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    assert (facts["width"], facts["height"], facts["size_bytes"]) == (*picture.size, len(jpeg))
    return picture, facts


@pytest.mark.parametrize("encoding", images.COLOUR + images.GREY)
def test_every_encoding_gives_its_colours_whatever_the_padding_and_byte_order(encoding):
    expected = np.array(BARS) if encoding in images.COLOUR else np.array(BARS)[:, [1, 1, 1]]
    for padding, big_endian in ((0, False), (6, False), (5, True)):
        picture = decode(encoded(card(), encoding, padding, big_endian), TOPIC)
        assert picture.size == (96, 48)
        assert bars_in(picture) == pytest.approx(expected, abs=3)


@pytest.mark.parametrize("codec", ["jpeg", "png", "tiff"])
def test_a_compressed_frame_needs_no_channel_swap(codec):
    picture, facts = printed(compressed(card(), codec))
    assert bars_in(picture) == pytest.approx(np.array(BARS), abs=6)
    assert codec in facts["encoding"]


def test_a_compressed_mosaic_gets_its_colours():
    mosaic = np.frombuffer(encoded(card(), "bayer_grbg8")["data"], np.uint8).reshape(48, 96)
    picture, _ = printed(compressed(mosaic, "png", "bayer_grbg8; png compressed"))
    assert bars_in(picture) == pytest.approx(np.array(BARS), abs=6)


def test_a_jpeg_that_fits_is_passed_on_untouched_and_a_wider_one_is_shrunk():
    message = compressed(card(1920, 1080))
    assert frame_to_jpeg(message, TOPIC, 1920)[0] == message["data"]
    picture, facts = printed(message)
    assert (picture.size, facts["source_width"], facts["source_height"]) == ((640, 360), 1920, 1080)
    assert bars_in(picture) == pytest.approx(np.array(BARS), abs=6)


def test_noise_at_full_size_still_fits_a_result():
    noise = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    for message in (raw(noise, "rgb8"), compressed(noise)):
        _, facts = printed(message, max_width_px=4096)
        assert facts["size_bytes"] <= MAX_JPEG_BYTES < len(message["data"])


DEPTHS = {
    "32FC1": raw(slope(), "32FC1", padding=4),
    "32FC1 big-endian": raw(slope(), "32FC1", big_endian=True),
    "16UC1": raw(np.nan_to_num(slope() * 1000).round().astype(np.uint16), "16UC1", padding=2),
    "mono16": raw(np.nan_to_num(slope() * 1000).round().astype(np.uint16), "mono16"),
    **{
        f"{encoding} {codec}": images.compressed_depth(slope(), encoding, codec)
        for encoding in ("16UC1", "32FC1")
        for codec in ("png", "rvl", "")
    },
}


@pytest.mark.parametrize("kind", DEPTHS)
def test_depth_is_metres_and_is_drawn_with_its_scale(kind):
    assert decode(DEPTHS[kind], DEPTH) == pytest.approx(slope(), abs=0.002, nan_ok=True)
    picture, facts = printed(DEPTHS[kind], DEPTH)
    measured = {"min_m": 0.5, "max_m": 4, "center_m": 2.268, "valid_fraction": 15 / 16}
    assert facts["depth"] == pytest.approx(measured, abs=0.002)
    unmeasured, near, far = (sum(picture.getpixel(at)) for at in ((4, 4), (4, 40), (92, 40)))
    assert unmeasured < 30 < far < near
    assert picture.height > facts["source_height"]


def test_too_near_too_far_and_invalid_are_no_distance():
    _, facts = printed(raw(np.array([[-np.inf, np.inf], [np.nan, 0]], np.float32), "32FC1"), DEPTH)
    assert facts["depth"] == {"min_m": None, "max_m": None, "center_m": None, "valid_fraction": 0}


def test_a_thermal_camera_is_not_given_metres():
    _, facts = printed(raw(card()[..., 1].astype(np.uint16) + 29000, "16UC1"), "/thermal/image_raw")
    assert "depth" not in facts


def test_nothing_is_detected_in_depth():
    with pytest.raises(InvalidArgumentError, match="is a depth image"):
        decode_picture(DEPTHS["16UC1"], DEPTH)


def test_a_step_of_zero_means_no_padding():
    assert bars_in(decode(encoded(card(), "bgr8") | {"step": 0}, TOPIC)).tolist() == list(map(list, BARS))


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (encoded(card(), "rgb8") | {"encoding": "rgb565"}, "'rgb565' is not one that Reins knows"),
        (encoded(card(), "rgb8") | {"data": bytes(10)}, "has 10 bytes, and its size needs 13824"),
        (encoded(card(), "mono8") | {"width": 0}, "no pixels"),
        ({"format": "h264", "data": b"\0\0\0\1gB"}, "none of JPEG, PNG"),
        ({"format": "jpeg", "data": compressed(card())["data"][:700]}, "truncated"),
        (DEPTHS["16UC1 rvl"] | {"data": DEPTHS["16UC1 rvl"]["data"][:100]}, "ends early"),
    ],
)
def test_a_bad_frame_is_refused_with_the_reason(message, reason):
    with pytest.raises(RobotError, match=reason):
        frame_to_jpeg(message, TOPIC, 640)
