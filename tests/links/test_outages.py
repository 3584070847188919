"""A network that goes silent, a master that restarts, and nodes that will never connect."""

import asyncio
import time

import pytest

from tests.links.suite.test_actions import LONG, start_counting
from tests.support.client import reins
from tests.support.processes import frozen
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.ros import NODES, ros_robot
from tests.support.ssh import across_a_network
from tests.support.waiting import until


@pytest.mark.parametrize("version", [1, 2])
async def test_an_ssh_robot_stops_itself_when_the_network_is_blackholed(tmp_path, version, record_property):
    async with (
        ros_robot(version, tmp_path / "ros") as robot,
        across_a_network(robot) as (rig, blackhole),
        reins(rig, tmp_path, safety={"lease_sec": None}) as server,
    ):
        started = await server.ok("move", direction="forward", distance_m=2, wait_sec=0)
        await until_moving(rig)
        blackhole(True)
        cut_at = time.time()
        await until_stopped(rig)
        delay_sec = next(t for t, *speeds in rig.velocities() if t > motions(rig)[-1][0]) - cut_at
        record_property("delay_sec", delay_sec)
        assert 0 < delay_sec < 0.7

        sent = len(motions(rig))
        blackhole(False)
        result = await server.call("get_command_status", command_id=started["command_id"], wait_sec=30)
        assert (result["done"], result["success"]) == (True, False)

        async def is_reconnected():
            return (await server.call("get_state"))["success"]

        await until(is_reconnected)
        assert len(motions(rig)) == sent, "what was held up in the network must not start it again"


async def test_the_next_call_works_after_a_restart_of_roscore(tmp_path):
    async with ros_robot(1, tmp_path / "ros") as rig, reins(rig, tmp_path) as server:
        await server.ok("echo_topic", topic="/odom")
        await rig.ros.stop(rig.process)
        await rig.ros.stop(rig.ros.master)
        # The relay takes up to 2 s to leave ROS, and meanwhile refuses writes.
        await until(lambda: "ROS master" in (tmp_path / "server.log").read_text(), "the relay to end")
        await rig.ros.start_master()
        rig = await rig.ros.start_robot()
        assert not (await server.ok("echo_topic", topic="/odom"))["stale"]
        await server.ok("call_service", service="/enable")
        assert rig.received("/enable")


async def test_reins_does_not_take_its_own_long_freeze_for_a_silent_server(tmp_path):
    async with ros_robot(1, tmp_path / "ros") as rig, reins(rig, tmp_path, safety={"lease_sec": 2}) as server:
        command_id = await start_counting(server, rig, LONG)
        with frozen(server.process):
            await asyncio.sleep(11)  # An actionlib server that is silent for 10 s counts as dead.
        result = await server.fails("SAFETY_STOP", "get_command_status", command_id=command_id, wait_sec=20)
    assert (result["stop_reason"], result["status_text"]) == ("lease_lapsed", "canceled")


async def test_a_mismatch_of_qos_or_type_is_named(tmp_path):
    async with ros_robot(2, tmp_path / "ros") as rig, reins(rig, tmp_path) as server:

        async def causes(topic):
            info = await server.call("get_topic_info", topic=topic)
            return {problem["cause"]: problem["detail"] for problem in info.get("problems", ())}

        await rig.command("listen", topic="/scan", type="sensor_msgs/LaserScan")
        await rig.command("listen", topic="/scan", type="sensor_msgs/LaserScan", latched=True)
        await rig.ros.start_node(NODES / "companion.py", "stranger", "/chatter")
        assert "/robot offers" in (await causes("/scan"))["qos_mismatch"]

        async def the_stranger():
            """DDS learns of a publisher before it learns the name of its node."""
            detail = (await causes("/chatter")).get("type_mismatch", "")
            return "_UNKNOWN_" not in detail and detail

        assert "/stranger offers std_msgs/msg/Int32 but /robot asks for std_msgs/msg/String" in await until(
            the_stranger
        )
