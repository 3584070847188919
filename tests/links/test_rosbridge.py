"""What is particular to rosbridge. The link suite covers what every carrier does."""

import asyncio
import dataclasses
import json
import os
import shutil

import pytest
from websockets.asyncio.server import serve
from websockets.protocol import State

from reins_mcp.errors import UnreachableError
from reins_mcp.links.link import Link
from reins_mcp.links.rosbridge.control import Control
from reins_mcp.links.rosbridge.socket import Address
from reins_mcp.links.writer import Writer
from reins_mcp.links.writes import Publish
from reins_mcp.messages.velocity import TWIST_STAMPED
from reins_mcp.settings.sections import Target
from tests.faults.network import network_to
from tests.support import images
from tests.support.client import reins
from tests.support.ros import namespace
from tests.support.sim import sim_robot
from tests.support.waiting import until
from tests.support.wire import ROBOT_ADDRESS, expose_loopback, wired_to
from tests.vision.projector import look, projecting_robot, show


async def test_velocities_are_subscribed_to_once_and_before_they_are_advertised(tmp_path):
    """Otherwise upstream rosbridge on ROS 2 hears no rival."""
    async with sim_robot("ros2", tmp_path) as rig:
        links = [Link(Target(**rig.target)) for _ in range(2)]
        try:
            first, second = [(await Writer(link).channel()).session for link in links]
            await first.advertise("/cmd_vel", TWIST_STAMPED)
            await first.subscribe("/cmd_vel", TWIST_STAMPED, print)
            await first.unsubscribe("/cmd_vel")
            await first.flush()
            frames = (await rig.command("frames"))["frames"]
            assert [f["op"] for f in frames if f.get("topic") == "/cmd_vel"] == ["subscribe", "advertise"]
            await second.advertise("/cmd_vel", TWIST_STAMPED)
            assert (
                first.receives_all_publishers("/cmd_vel"),
                second.receives_all_publishers("/cmd_vel"),
            ) == (True, False)
        finally:
            for link in links:
                await link.close()


async def test_a_goal_whose_server_dies_is_an_error_and_not_a_hang(tmp_path):
    async with (
        sim_robot("ros2", tmp_path, module="tests.support.sim_worker") as rig,
        reins(rig, tmp_path) as server,
    ):
        started = await server.ok("send_action_goal", action_name="/count", goal={"order": 900}, wait_sec=0)
        await until(lambda: rig.received("/count"))
        await rig.command("lose_action")
        result = await server.fails(
            "ROBOT_ERROR", "get_command_status", command_id=started["command_id"], wait_sec=30
        )
        assert "has gone" in result["error"]


async def test_a_call_may_take_longer_than_rosbridge_s_own_five_seconds(tmp_path):
    async with sim_robot("ros2", tmp_path, module="tests.support.sim_worker") as rig:
        await rig.command("slow_service", name="/calibrate", seconds=5.3)
        async with reins(rig, tmp_path) as server:
            assert (await server.ok("call_service", service="/calibrate", timeout_sec=30))["values"][
                "success"
            ]


async def test_an_action_that_has_only_clients_does_not_fail_a_stop(tmp_path):
    """RViz's panel for Nav2 is such a client."""
    async with sim_robot("ros2", tmp_path, module="tests.support.sim_worker") as rig:
        status = {"topic": "/follow_waypoints/_action/status", "type": "action_msgs/GoalStatusArray"}
        await rig.command("listen", **status)
        async with reins(rig, tmp_path) as server:
            assert (await server.ok("stop"))["stopped"] is True
        called = [frame.get("service") for frame in (await rig.command("frames"))["frames"]]
    assert "/follow_waypoints/_action/cancel_goal" in called
    assert rig.received("/navigate_to_pose/_action/cancel_goal")


async def test_a_slow_link_is_not_closed_while_a_stop_is_on_it():
    """rosbridge drops what it has not yet handled when a socket closes."""
    may_read, handled = asyncio.Event(), []

    async def slow_bridge(connection):
        await connection.recv()
        await connection.send(
            json.dumps({"op": "service_response", "id": json.loads(await connection.recv())["id"]})
        )
        await may_read.wait()
        handled.append((connection.state, json.loads(await connection.recv())["op"]))

    zero = Publish("/cmd_vel", TWIST_STAMPED, {})
    async with serve(slow_bridge, "127.0.0.1", 0) as bridge:
        url = f"ws://127.0.0.1:{bridge.sockets[0].getsockname()[1]}"
        control = await Control.open(Address(url, url), 2)
        with pytest.raises(UnreachableError, match="did not acknowledge"):
            await control.send_stop([zero])
        with pytest.raises(UnreachableError, match="was lost"):
            await control.publish(zero)
        await asyncio.sleep(0.2)  # Time for a closing to arrive.
        may_read.set()
        assert await until(lambda: handled) == [(State.OPEN, "publish")]


async def test_one_large_picture_on_a_thin_link_costs_one_frame(tmp_path):
    async with (
        projecting_robot("ros2", tmp_path) as rig,
        network_to(rig) as network,
        reins(dataclasses.replace(rig, target={"url": network.url}), tmp_path) as server,
    ):
        await show(rig, "/rear/image_raw", images.encoded(images.card(1920, 1080), "bgr8"))
        network.thin(5_000_000)
        picture = await server.ok("get_camera_image", topic="/rear/image_raw", timeout_sec=30)
        await server.ok("move", direction="rotate_left", angle_deg=20, wait_sec=60)
        assert picture["source_width"] == 1920
        assert network.bytes_from_robot < 2 * 1920 * 1080 * 3
        assert "/rear/image_raw" not in (await rig.command("clients"))["subscriptions"]


@pytest.mark.skipif(
    not shutil.which("nft") or os.geteuid() != 0, reason="it needs root, iproute2 and nftables"
)
async def test_a_raw_stream_leaves_the_buffer_of_a_thin_link_nearly_empty(tmp_path):
    """What waits in that buffer, which holds 5 MB, delays odometry and every reply."""

    def has_carried_three_frames():
        backlogs.append((now := wire.to_laptop())["backlog"])
        return now["bytes"] > 3 * 1920 * 1080 * 3

    backlogs = []
    with namespace() as robot, wired_to(robot, mb_per_sec=5) as wire:
        expose_loopback(robot)
        async with projecting_robot("ros2", tmp_path, prefix=["ip", "netns", "exec", robot]) as rig:
            url = rig.target["url"].replace("127.0.0.1", ROBOT_ADDRESS)
            far = dataclasses.replace(rig, target={"url": url}, prefix=["ip", "netns", "exec", wire.laptop])
            await show(rig, "/rear/image_raw", images.encoded(images.card(1920, 1080), "bgr8"))
            async with reins(far, tmp_path) as server:
                echo = server.call("echo_topic", topic="/rear/image_raw", fields=["width"], duration_sec=60)
                streaming = asyncio.create_task(echo)
                await until(has_carried_three_frames, "the stream", 60)
                await server.ok("move", direction="rotate_left", angle_deg=20, wait_sec=60)
                streaming.cancel()
    assert 0 < max(backlogs) < 400_000


@pytest.mark.parametrize(("size", "bytes_per_sec"), [((1920, 1080), 8e6), ((640, 480), 1.2e6)])
async def test_a_picture_does_not_come_from_a_stream_that_a_thin_link_has_made_late(
    tmp_path, size, bytes_per_sec
):
    white = images.card(*size) * 0 + 255
    async with (
        projecting_robot("ros2", tmp_path) as rig,
        network_to(rig) as network,
        reins(dataclasses.replace(rig, target={"url": network.url}), tmp_path) as server,
    ):
        await show(rig, "/rear/image_raw", images.encoded(white * 0, "bgr8"))
        network.thin(int(bytes_per_sec))
        await server.ok(
            "echo_topic", topic="/rear/image_raw", fields=["width"], max_messages=3, timeout_sec=60
        )
        await show(rig, "/rear/image_raw", images.encoded(white, "bgr8"))
        _, picture = await look(server, "get_camera_image", topic="/rear/image_raw", timeout_sec=30)
        assert min(picture.getpixel((320, 180))) > 240
