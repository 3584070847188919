"""A server under a cap on memory refuses what is past its limits, and goes on."""

import asyncio
import struct

import pytest
from websockets.asyncio.server import serve

from reins_mcp.errors import NotFoundError
from reins_mcp.links.rosbridge.socket import Address, Socket
from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.captures import Captures, Listener, size_of
from reins_mcp.settings.sections import Settings
from tests.limits.test_inputs import png_claiming
from tests.support.caps import cap_memory, capped
from tests.support.client import reins
from tests.support.ros import ros_robot
from tests.support.waiting import until
from tests.vision.projector import look, projecting_robot, show

pytestmark = pytest.mark.xdist_group("limits")


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with projecting_robot("ros2", tmp_path_factory.mktemp("robot")) as robot:
        yield robot


@pytest.fixture(scope="module")
async def server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server")) as connected:
        await connected.ok("get_state")
        cap_memory(connected.process, 2**30)
        yield connected


async def test_arguments_are_bounded_and_nothing_is_sent(rig, server):
    deep = {}
    for _ in range(40):
        deep = {"a": deep}
    for message, limit in (
        ({"data": "x" * 2**22}, "limit of 4194304"),
        (deep, "limit of 32"),
        ("[" * 10**5, "must be an object"),
        ({"k" * 10**6: [0] * 10**5}, "kkk"),
    ):
        refusal = await server.fails("INVALID_ARGUMENT", "publish_message", topic="/cmd_vel", message=message)
        assert limit in refusal["error"]
    assert rig.received("/cmd_vel") == []


async def test_a_picture_that_claims_to_be_huge_harms_no_other(rig, server):
    await show(rig, "/rear/compressed", {"format": "png", "data": png_claiming(12_000)})
    refusal = await server.fails("ROBOT_ERROR", "get_camera_image", topic="/rear/compressed")
    assert "limit of 50000000" in refusal["error"]
    await look(server, "get_camera_image")


async def test_a_huge_file_that_is_named_by_mistake_is_not_loaded(server, tmp_path):
    with (file := tmp_path / "video").open("wb") as video:
        video.truncate(2**32)
    for tool, argument, limit in (
        ("get_joint_limits", "urdf_path", "limit of 4194304"),
        ("inspect_bag", "bag_path", "limit of 1048576"),
    ):
        assert limit in (await server.fails("INVALID_ARGUMENT", tool, **{argument: str(file)}))["error"]


async def test_the_17th_command_is_refused_and_stop_ends_the_16(rig, server):
    await rig.command("pause", on=True)
    calls = (server.call("call_service", service="/slow", wait_sec=0, timeout_sec=100) for _ in range(17))
    results = await asyncio.gather(*calls)
    (refusal,) = (result for result in results if not result["success"])
    assert (refusal["error_code"], "16" in refusal["error"]) == ("BUSY", True)
    assert len((await server.ok("stop"))["cancelled"]) == 16
    await rig.command("pause", on=False)


async def test_a_capture_stops_growing_and_the_oldest_are_let_go(home):
    robot = Robot(Settings.model_validate({"target": {"url": "none"}}), home)
    listener, feed = Listener(robot, {"/a": ()}), Feed("/a", "a/msg/A")
    listener.feeds["/a"], message = feed, {f"f{number}": 1.0 for number in range(200)}
    with capped(cpu_sec=30), listener.listening() as capture:
        for _ in range(31_000):
            feed.deliver(message)
    assert listener.truncated
    assert (len(capture["/a"].columns), size_of(capture)) == (128, pytest.approx(4_000_000, abs=130))
    captures = Captures(robot)
    first, _, last = (captures.add(capture) for _ in range(3))
    assert captures.source(last) is capture
    with pytest.raises(NotFoundError, match="only the latest"):
        captures.source(first)


async def test_a_websocket_frame_is_refused_by_its_header():
    async def boast(connection):
        await connection.recv()
        connection.transport.write(b"\x82\x7f" + struct.pack(">Q", 2**27 + 1))
        await connection.wait_closed()

    async with serve(boast, "127.0.0.1", 0) as bridge:
        url, reasons = f"ws://127.0.0.1:{bridge.sockets[0].getsockname()[1]}", []
        socket = await Socket.open(Address(url, url))
        socket.on_malformed = reasons.append
        with capped():
            await socket.send({"op": "subscribe"})
            await socket.closed
    assert "limit of 134217728" in reasons[0]


async def test_the_relay_leaves_out_a_huge_message_and_stays_connected(tmp_path):
    async with ros_robot(1, tmp_path) as rig, reins(rig, tmp_path) as server:
        await server.ok("get_state")
        cap_memory(server.process, 2**27)
        await rig.command("stream", topic="/huge", rate_hz=1, count=1, image=[6700, 6700])

        async def is_refused():
            # By itself, get_camera_image would have the frame made smaller.
            await server.call("echo_topic", topic="/huge", timeout_sec=0.5)
            return (
                "limit of 134217728"
                in (await server.call("get_camera_image", topic="/huge", timeout_sec=0.5))["error"]
            )

        await until(is_refused, "the refusal")
        await server.ok("get_state")
    assert "was lost" not in (tmp_path / "server.log").read_text()
