"""The test robot behind a rosbridge that someone else started: `REINS_TEST_ROSBRIDGE=ws://…`.

The robot runs in the tests' own network, on the master at 127.0.0.1:11311 or in ROS 2's domain 0, where that
rosbridge must be too. Run the tests in one process.
"""

import asyncio
import contextlib
import os

from reins_mcp.links.rosbridge.session import open_rosbridge
from reins_mcp.links.rosbridge.socket import Address
from reins_mcp.messages.velocity import VELOCITY_TYPES
from tests.support.ros import Ros
from tests.support.waiting import until

BRIDGE = os.environ.get("REINS_TEST_ROSBRIDGE")


@contextlib.asynccontextmanager
async def bridged_robot(folder):
    async def has_robot():
        return "/slow" in await session.services()

    async def has_no_base():
        topics = [topic for topic, kind in (await session.topics()).items() if kind in VELOCITY_TYPES]
        return not any([(await session.endpoints(topic)).subscribers for topic in topics])

    session = await open_rosbridge(Address(BRIDGE, BRIDGE))
    ros = Ros(session.ros_version, folder, None)
    try:
        await until(has_no_base, "a graph with no other base in it: these tests would drive that one")
        rig = await ros.start_robot()
        rig.target = {"url": BRIDGE}
        await until(has_robot, "rosbridge to see the test robot")
        yield rig
        rig.process.stdin.close()  # It then takes its leave of the graph, which outlives it.
        await asyncio.wait_for(rig.process.wait(), 30)
    finally:
        await ros.close()
        await session.close()
