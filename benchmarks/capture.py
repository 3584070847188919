"""Capture and record a 1 kHz topic for 10 s through the relay, on real ROS, and count what is lost.

python -m benchmarks.capture. It needs what the tests on real ROS need. The messages are numbered.
"""

import asyncio
import tempfile
from pathlib import Path

from tests.support.client import DEFAULT_MONITORS, reins
from tests.support.ros import ros_robot

SECONDS = 10


async def describe(server, source):
    result = await server.ok("inspect_bag", bag_path=source, fields=["/fast.data"])
    stats = result["stats"]["/fast.data"]
    lost = round(stats["max"] - stats["min"]) + 1 - stats["count"]
    seconds = result["duration_sec"]
    return f"{stats['count']} messages in {seconds:.1f} s ({stats['count'] / seconds:.0f} Hz), {lost} lost"


async def main():
    for version in (1, 2):
        with tempfile.TemporaryDirectory() as name:
            async with (
                ros_robot(version, folder := Path(name)) as rig,
                reins(rig, folder, safety=DEFAULT_MONITORS) as server,
            ):
                await rig.command("listen", topic="/signal", type="std_msgs/Float64")
                await rig.command("stream", topic="/fast", rate_hz=1000, exact=True)
                sine = {"field": "data", "waveform": "sine", "amplitude": 1, "duration_sec": SECONDS}
                captured = await server.ok(
                    "capture_inject_sync", capture_topic="/fast", inject_topic="/signal", **sine
                )
                print(f"ROS {version}, capture: {await describe(server, captured['capture_id'])}")
                recorded = await server.ok("record_bag", topics=["/fast"], duration_sec=SECONDS)
                print(f"ROS {version}, bag: {await describe(server, recorded['bag_path'])}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
