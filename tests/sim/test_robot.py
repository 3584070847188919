"""The simulated robot, seen through a bare rosbridge client."""

import asyncio
import base64
import math
import sys
import time

import numpy as np
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from reins_mcp.messages.stamps import stamp_of, to_seconds
from tests.sim.wire import wire
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("sim-robot")


@pytest.fixture(scope="module", params=["ros2", "ros1"])
async def running(request, tmp_path_factory):
    async with sim_robot(request.param, tmp_path_factory.mktemp("sim")) as robot:
        yield robot


@pytest.fixture
async def robot(running):
    await running.command("reset")
    return running


@pytest.fixture
async def client(robot):
    async with wire(robot) as connected:
        yield connected


async def drive(robot, client, linear=0.0, angular=0.0, topic="/cmd_vel"):
    twist = {"linear": {"x": linear}, "angular": {"z": angular}}
    await client.publish(topic, {"header": {}, "twist": twist} if robot.stamped else twist)


async def state_when(robot, condition):
    async def check():
        state = await robot.command("state")
        return condition(state) and state

    return await until(check)


async def test_it_responds_late_and_drives_an_arc_until_told_otherwise(robot, client):
    await client.send("subscribe", topic="/odom")
    await drive(robot, client, 0.4, 0.8)
    await robot.command("drop")
    state = await state_when(robot, lambda state: state["yaw"] > 0.8)
    assert (state["vx"], state["wz"]) == pytest.approx((0.4, 0.8), abs=0.005)
    assert math.hypot(state["x"], state["y"] - 0.5) == pytest.approx(0.5, abs=0.01)
    async with wire(robot) as second:
        (odometry,) = await second.take("/odom")
    turned = 2 * math.atan2(*(odometry["pose"]["pose"]["orientation"][axis] for axis in "zw"))
    began = stamp_of(odometry) - turned % math.tau / 0.8
    assert 0.05 < began - robot.velocities()[0][0] < 0.16


async def test_a_tiny_speed_is_ignored(robot, client):
    await drive(robot, client, 0.009, 0.3)
    state = await state_when(robot, lambda state: state["yaw"] > 0.1)
    assert abs(state["x"]) < 1e-4


async def test_a_wall_stops_the_base_and_counts_as_a_contact(robot, client):
    await robot.command("teleport", x=2.8)
    await drive(robot, client, 0.4)
    await state_when(robot, lambda state: state["x"] > 2.9 and abs(state["vx"]) < 0.001)
    assert set((await robot.command("contacts"))["with"]) == {"wall"}


async def test_the_lidar_measures_from_its_mount(robot, client):
    await robot.command("teleport", x=1.0, yaw=math.pi)
    (scan,) = await client.take("/scan")
    assert scan["ranges"][180] == pytest.approx(2 - 0.064, abs=0.01)
    assert scan["ranges"][0] is None


async def test_depth_is_along_the_optical_axis(robot, client):
    (image,) = await client.take("/camera/depth/image_raw")
    depth = np.frombuffer(base64.b64decode(image["data"]), "<f4").reshape(image["height"], image["width"])
    assert depth[120, 160] == pytest.approx(3 / math.cos(0.17), abs=0.01)
    assert depth[120, 200] == pytest.approx(depth[120, 160])


async def test_a_frozen_topic_repeats_itself(robot, client):
    await robot.command("freeze", topic="/odom", how="repeat")
    first, _, third = await client.take("/odom", 3)
    assert first == third
    await robot.command("reset")
    first, second = await client.take("/odom", 2)
    assert stamp_of(second) > stamp_of(first)


async def test_a_stalled_base_stands_while_a_rival_commands_it(robot, client):
    await robot.command("stall", on=True)
    await robot.command("rival", vx=0.2)
    await robot.command("jump", x=0.5)
    await until(lambda: len(robot.velocities()) > 3)
    (odometry,) = await client.take("/odom")
    assert odometry["pose"]["pose"]["position"]["x"] == pytest.approx(0.5)
    assert "/rival" in (await client.call("/rosapi/publishers", topic="/cmd_vel"))["publishers"]


async def test_it_can_refuse_connections(robot):
    await robot.command("refuse", on=True)
    with pytest.raises(InvalidStatus):
        await connect(robot.target["url"])


async def test_every_topic_has_a_definition(client):
    listing = await client.call("/rosapi/topics_and_raw_types")
    texts = dict(zip(listing["topics"], listing["typedefs_full_text"], strict=True))
    assert "MSG: geometry_msgs/Quaternion\nfloat64 x" in texts["/odom"]


async def test_a_bad_order_is_answered_with_the_reason(robot):
    with pytest.raises(AssertionError, match="There is no op fly"):
        await robot.command("fly")


async def test_a_slow_call_holds_back_a_stop_on_ros2_only(robot, client):
    await drive(robot, client)
    began = time.time()
    await client.send("call_service", service="/slow")
    await client.send("publish", topic="/cmd_vel", msg={})
    await until(lambda: len(robot.velocities()) > 1)
    answered = any(frame.get("service") == "/slow" for frame in client.frames)
    assert robot.velocities()[1][0] - began >= 3 if robot.ros_version == 2 else not answered


async def test_simulated_time_in_a_namespace_behind_a_mux(tmp_path):
    flags = ("--sim-time", "--namespace", "tb1", "--twist-mux", "--no-faults")
    async with sim_robot("ros2", tmp_path, *flags) as robot, wire(robot) as client:
        await drive(robot, client, 0.2, topic="/tb1/key_vel")
        await state_when(robot, lambda state: state["x"] > 0.01)
        assert len(robot.velocities("/tb1/cmd_vel")) == 1
        await robot.command("clock_jump", by=1000)
        (clock,) = await client.take("/clock")
        assert 1000 < to_seconds(clock["clock"]) < 1100
        await robot.command("pause", on=True)
        paused = await robot.command("state")
        assert "does not exist" in await client.call("/nope")
        assert (await client.ask("subscribe", "status", topic="/nope"))["level"] == "error"
        assert await robot.command("state") == paused


async def test_turtlesim_has_only_its_own_topics(tmp_path):
    async with sim_robot("ros2", tmp_path, "--turtlesim") as robot, wire(robot) as client:
        topics = set((await client.call("/rosapi/topics"))["topics"])
        assert topics == {"/turtle1/cmd_vel", "/turtle1/pose", "/rosout", "/client_count"}
        assert (await client.take("/turtle1/pose"))[0]["x"] == pytest.approx(5.544, abs=0.001)


async def test_it_outlives_its_input_for_a_moment_and_names_a_taken_port(tmp_path):
    async with sim_robot("ros2", tmp_path) as robot:
        port = robot.target["url"].rpartition(":")[2]
        second = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "reins_mcp.sim", "--port", port, stderr=asyncio.subprocess.PIPE
        )
        assert f"cannot listen on port {port}" in (await second.communicate())[1].decode()
        began = time.monotonic()
        robot.process.stdin.close()
        assert await robot.process.wait() == 0
        assert time.monotonic() - began >= 1.5
