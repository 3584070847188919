"""get_camera_image, through a client, on every carrier."""

import asyncio

import numpy as np
import pytest

from tests.support import images
from tests.support.client import reins
from tests.support.images import BARS, bars_in, card
from tests.support.ros import ros_robot
from tests.support.waiting import until
from tests.vision.projector import look, projecting_robot, show

DIALECTS = [pytest.param(name, marks=pytest.mark.xdist_group(f"camera-{name}")) for name in ("ros2", "ros1")]


@pytest.fixture(scope="module", params=DIALECTS)
async def rig(request, tmp_path_factory):
    async with projecting_robot(request.param, tmp_path_factory.mktemp("robot")) as robot:
        yield robot


@pytest.fixture(scope="module")
async def server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server")) as connected:
        yield connected


async def test_the_compressed_stream_is_chosen_and_shows_the_room(server):
    result, picture = await look(server, "get_camera_image")
    assert (result["topic"], result["frame"]) == ("/camera/image_raw/compressed", "camera_rgb_optical_frame")
    assert picture.size == (result["width"], result["height"]) == (320, 240)
    television, wall = picture.getpixel((165, 65)), picture.getpixel((100, 65))
    assert max(television) < 40 < 120 < min(wall)


async def test_depth_gives_the_distance_to_the_wall(server):
    result, _ = await look(server, "get_camera_image", topic="camera/depth/image_raw")
    assert result["depth"]["center_m"] == pytest.approx(3 / np.cos(0.17), abs=0.02)


async def test_a_raw_1080p_frame_is_shrunk_as_asked(rig, server):
    await show(rig, "/rear/image_raw", images.encoded(card(1920, 1080), "bgr8", padding=64))
    for asked, size in (({}, (640, 360)), ({"max_width_px": 4096}, (1920, 1080))):
        result, picture = await look(
            server, "get_camera_image", topic="/rear/image_raw", timeout_sec=30, **asked
        )
        assert (picture.size, result["source_width"], result["encoding"]) == (size, 1920, "bgr8")
        assert bars_in(picture) == pytest.approx(np.array(BARS), abs=6)
    await rig.command("freeze", topic="/rear/image_raw", how="silent")


async def test_many_pictures_share_one_subscription_and_follow_the_camera(rig, server):
    topic = "/wrist/image_raw"
    await show(rig, topic, images.encoded(card(), "yuyv"))
    await asyncio.gather(*(look(server, "get_camera_image", topic=topic) for _ in range(10)))
    before = len((await rig.command("frames"))["frames"])
    await show(rig, topic, images.encoded(card()[::-1], "nv21"))

    async def is_upside_down():
        _, picture = await look(server, "get_camera_image", topic=topic)
        return np.allclose(bars_in(picture), BARS[3:] + BARS[:3], atol=8)

    await until(is_upside_down, "the new frame")
    # Discovery may ask rosapi about the topic at any time, so only subscriptions count.
    frames = (await rig.command("frames"))["frames"]
    places = [at for at, frame in enumerate(frames) if frame.get("topic") == topic]
    assert places and max(places) < before


async def test_one_message_of_a_raw_camera_is_echoed_without_a_stream(rig, server):
    topic = "/side/image_raw"
    await show(rig, topic, images.encoded(card(63, 48), "rgb8"))
    result = await server.ok("echo_topic", topic=topic, fields=["width"], timeout_sec=30)
    assert (result["messages"], result["stale"]) == ([{"width": 63}], False)
    (asked,) = [frame for frame in (await rig.command("frames"))["frames"] if frame.get("topic") == topic]
    assert asked["throttle_rate"] >= 60_000, "rosbridge must send the first frame, and no second one"
    await rig.command("freeze", topic=topic, how="silent")
    await server.fails("TIMEOUT", "echo_topic", topic=topic, timeout_sec=0.3)


@pytest.mark.parametrize("how", ["silent", "repeat"])
async def test_a_frozen_camera_is_stale(rig, how, tmp_path):
    async def stale():
        result = await server.ok("get_camera_image", topic=topic, timeout_sec=0.2)
        return result["stale"] and result

    topic = f"/back/{how}"
    await show(rig, topic, images.compressed(card()))
    async with reins(rig, tmp_path, safety={"sensor_stale_sec": 1}) as server:
        await look(server, "get_camera_image", topic=topic)
        await rig.command("freeze", topic=topic, how=how)
        result = await until(stale, "the picture to be stale")
    assert result["data_age_sec"] >= 1
    assert "does not show what is there now" in result["warnings"][0]


@pytest.mark.parametrize("how", ["silent", "repeat"])
async def test_a_camera_that_freezes_while_its_stream_is_late_is_stale(rig, how, tmp_path):
    async def is_stale():
        return (await server.ok("echo_topic", topic=topic, fields=["format"], timeout_sec=0.2))["stale"]

    topic, old = f"/back/late_{how}", {"header": {"stamp": 5.0, "frame_id": "back"}}
    await show(rig, topic, images.compressed(card()))
    async with reins(rig, tmp_path, safety={"sensor_stale_sec": 1}) as server:
        await look(server, "get_camera_image", topic=topic)
        await show(rig, topic, images.compressed(card()) | old)
        await until(is_stale, "the camera to repeat an old frame")
        await rig.command("freeze", topic=topic, how=how)
        result = await server.ok("get_camera_image", topic=topic, timeout_sec=1)
    assert (result["stale"], result["frame"]) == (True, "back")


async def test_what_gives_no_picture_says_why(rig, server):
    await show(rig, "/back/video", {"format": "h264", "data": b"\0\0\0\1gB"})
    await show(rig, "/back/dead", images.compressed(card()))
    await rig.command("freeze", topic="/back/dead", how="silent")
    for code, topic, words in (
        ("NOT_FOUND", "/camera/image_rwa", "/camera/image_raw"),
        ("INVALID_ARGUMENT", "/scan", "LaserScan"),
        ("ROBOT_ERROR", "/back/video", "h264"),
    ):
        assert words in (await server.fails(code, "get_camera_image", topic=topic))["error"]
    silent = await server.fails("SENSOR_STALE", "get_camera_image", topic="/back/dead", timeout_sec=0.3)
    assert "/camera/image_raw" in silent["remediation"]


@pytest.mark.parametrize("version", [1, 2])
async def test_a_raw_1080p_frame_comes_from_real_ros(version, tmp_path):
    async with ros_robot(version, tmp_path) as rig, reins(rig, tmp_path) as server:
        await rig.command("stream", topic="/camera/image_raw", rate_hz=3, image=[1920, 1080])

        async def is_found():
            return "camera" in (await server.ok("get_capabilities"))["capabilities"]

        await until(is_found, "the camera")
        result, picture = await look(server, "get_camera_image", timeout_sec=30)
        assert (picture.size, result["source_height"], result["encoding"]) == ((640, 360), 1080, "rgb8")


async def test_usb_cam_s_grey_compressed_stream_gives_way_to_its_raw_one(tmp_path):
    async with projecting_robot("ros2", tmp_path) as rig:
        await show(rig, "/usb/image_raw", images.encoded(card(), "yuyv"))
        grey = images.compressed(card()[..., 0], label="yuv422_yuy2; jpeg compressed mono8")
        await show(rig, "/usb/image_raw/compressed", grey)
        for topic in ("/camera/image_raw", "/camera/image_raw/compressed"):
            await rig.command("withdraw", topic=topic)
        async with reins(rig, tmp_path) as server:
            result, picture = await look(server, "get_camera_image")
    assert result["topic"] == "/usb/image_raw"
    assert bars_in(picture) == pytest.approx(np.array(BARS), abs=12)
