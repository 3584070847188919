"""Pictures and maps through the relay: how little crosses the link, and that they hold up nothing else."""

import asyncio
import random
import time
from collections import deque

import numpy as np
import pytest

from reins_mcp.relay.pacing import Pacer
from reins_mcp.relay.snapshots import shrink
from tests.support.client import reins
from tests.support.robots import until_moving
from tests.support.ros import NODES, ros_robot
from tests.support.ssh import across_a_network, bytes_from
from tests.support.waiting import until

CAMERA = "/wide/image_raw"


@pytest.mark.parametrize("mb_per_sec", [0.5, 5, 100])
@pytest.mark.parametrize("latency_sec", [0.001, 0.03])
def test_bulk_fills_a_link_but_not_its_buffer(mb_per_sec, latency_sec):
    """A link with an endless buffer, in virtual time."""
    pacer, acknowledgements, now, free_at, longest_wait = Pacer(), deque(), 0, 0, 0
    pacer.load(bytes(size := round(2e6 * mb_per_sec)))
    while not pacer.is_empty or acknowledgements:
        if part := pacer.next_part(now):
            free_at = max(free_at, now) + len(part) / mb_per_sec / 1e6
            acknowledgements.append(free_at + 2 * latency_sec)
            longest_wait = max(longest_wait, free_at - now)
        else:
            pacer.acknowledge(now := acknowledgements.popleft())
    assert longest_wait < 0.2
    assert size / now > 0.4e6 * mb_per_sec


@pytest.mark.parametrize(("encoding", "group", "pixels"), [("bgr8", 3, 1), ("mono8", 1, 1), ("yuyv", 4, 2)])
def test_a_frame_is_shrunk_to_every_nth_pixel(encoding, group, pixels):
    chance = random.Random(encoding)
    for _ in range(5):
        width, height, padding = (
            2 * chance.randrange(640, 1100),
            chance.randrange(600, 900),
            chance.randrange(9),
        )
        step, every = width // pixels * group + padding, width // 640
        image = {"encoding": encoding, "width": width, "height": height, "step": step}
        small = shrink({**image, "data": (data := chance.randbytes(step * height))}, 640)
        whole = (
            np.frombuffer(data, np.uint8)
            .reshape(height, step)[:, : step - padding]
            .reshape(height, -1, group)
        )
        assert (
            small["data"] == whole[::every, ::every][: height // every, : width // pixels // every].tobytes()
        )
        assert small["step"] * small["height"] == len(small["data"])
        assert 640 <= small["width"] == small["step"] // group * pixels
        assert shrink({**image, "encoding": "16UC1", "data": data}, 640)["data"] is data


async def test_on_a_thin_link_one_picture_is_small_and_a_stream_of_them_costs_no_move(tmp_path):
    async with (
        ros_robot(1, tmp_path / "ros") as robot,
        across_a_network(robot, mb_per_sec=5) as (rig, _),
        reins(rig, tmp_path) as server,
    ):
        await rig.command("stream", topic=CAMERA, rate_hz=4, image=[1920, 1080])
        await server.ok("get_topic_info", topic="/odom")
        before = bytes_from(rig)
        picture = await server.ok("get_camera_image", topic=CAMERA, timeout_sec=30)
        await server.ok("list_nodes")
        assert bytes_from(rig) - before < 1e6
        assert (picture["width"], picture["source_width"], picture["source_height"]) == (640, 1920, 1080)

        await server.ok("echo_topic", topic=CAMERA, fields=["width"], timeout_sec=60)
        before, began = bytes_from(rig), time.monotonic()
        await server.ok("move", direction="forward", distance_m=1, wait_sec=60)
        assert (bytes_from(rig) - before) / (time.monotonic() - began) > 5e5, "the camera was streaming"
        assert (await rig.command("state"))["x"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("version", [1, 2])
async def test_a_warehouses_map_is_read_drawn_and_driven_on(tmp_path, version):
    async def has_map():
        return "map" in (await server.ok("get_capabilities"))["capabilities"]

    async with ros_robot(version, tmp_path / "ros") as rig:
        await rig.ros.start_node(NODES / "localizer.py", 4000)
        async with reins(rig, tmp_path) as server:
            await until(has_map, "the map", 90)
            started = await server.ok("move", direction="forward", distance_m=1, wait_sec=0)
            await until_moving(rig)
            shown = await server.ok("get_map")
            assert (shown["width"], shown["height"], shown["cells"]["occupied"]) == (4000, 4000, 4000)
            assert shown["cells"]["unknown"] == 8000
            await server.ok("get_command_status", command_id=started["command_id"], wait_sec=60)


async def test_the_ros1_relay_keeps_its_descriptors_level(tmp_path):
    async def many_calls():
        for _ in range(15):
            reads = [("list_topics", {}), ("list_nodes", {}), ("get_topic_info", {"topic": "/odom"})]
            await asyncio.gather(*(server.ok(tool, **arguments) for tool, arguments in reads * 4))

    async with ros_robot(1, tmp_path / "ros") as rig, reins(rig, tmp_path) as server:
        await many_calls()
        (relay,) = (
            each
            for each in server.process.children(True)
            if "-c" in each.cmdline()[1:2] and "python" in each.name()
        )
        before = relay.num_fds()
        await many_calls()
        await until(lambda: relay.num_fds() <= before, "the descriptors to be closed")
