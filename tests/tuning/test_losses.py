"""Messages that real ROS 2 loses are counted, and never pass for a whole capture or recording."""

import asyncio
import re

from tests.support.client import reins
from tests.support.processes import frozen
from tests.support.ros import ros_robot
from tests.support.waiting import until

SIGNAL = {"inject_topic": "/signal", "field": "data", "waveform": "step", "amplitude": 1, "duration_sec": 10}


async def stall_for(rig, relay, count):
    """Freeze the relay while the robot publishes this many messages."""

    async def streamed():
        return (await rig.command("streamed"))["count"]

    async def enough():
        return await streamed() > before + count

    with frozen(relay):
        before = await streamed()
        await until(enough)


async def test_the_warning_counts_what_is_missing(tmp_path):
    async with ros_robot(2, tmp_path) as rig, reins(rig, tmp_path) as server:
        await rig.command("listen", topic="/signal", type="std_msgs/Float64")
        await rig.command("stream", topic="/fast", rate_hz=1000, exact=True)
        await server.ok("echo_topic", topic="/fast")
        (relay,) = [child for child in server.process.children(recursive=True) if not child.children()]
        bag = await server.ok("record_bag", topics=["/fast"], duration_sec=100, background=True)
        capturing = asyncio.create_task(server.ok("capture_inject_sync", capture_topic="/fast", **SIGNAL))
        await until(lambda: rig.received("/signal"))
        await stall_for(rig, relay, 1500)  # Each end's queue holds 400.
        results = {
            "capture_id": await capturing,
            "bag_path": await server.ok("stop_record_bag", bag_handle=bag["bag_handle"]),
        }
        for key, result in results.items():
            found = await server.ok("inspect_bag", bag_path=result[key], fields=["/fast.data"])
            numbers = found["stats"]["/fast.data"]
            missing = numbers["max"] - numbers["min"] + 1 - numbers["count"]
            (warning,) = [warning for warning in result["warnings"] if "has gaps" in warning]
            # A loss just before the first message that was kept is reported too, and leaves no gap to count.
            assert missing <= int(re.match(r"\d+", warning)[0]) < 2 * missing
