"""Time Reins beside ros-mcp, in one run, against one simulator, through a real MCP client.

python -m benchmarks.peer PATH/TO/ros-mcp [--rounds N]. It needs a network namespace of its own, because the
peer's default address is localhost:9090: run it with `ip netns exec`, with loopback up.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.client import REINS
from tests.support.sim import sim_robot

# Five topics, ten reads of each, and a field that only that topic's message has.
AT_ONCE = {
    "/odom": ("nav_msgs/Odometry", "twist"),
    "/tf": ("tf2_msgs/TFMessage", "transforms"),
    "/scan": ("sensor_msgs/LaserScan", "angle_min"),
    "/joint_states": ("sensor_msgs/JointState", "position"),
    "/camera/camera_info": ("sensor_msgs/CameraInfo", "distortion_model"),
}


@dataclass
class Contender:
    name: str
    argv: list
    read: object
    """From a topic and its type to a call."""
    message: object
    """From a read's result to its message."""
    picture: tuple
    mean_speed: tuple
    warm_up: tuple | None = None


def contenders(peer):
    reins = Contender(
        "Reins",
        [*REINS, "--target", "ws://127.0.0.1:9090", "--mode", "sim"],
        lambda topic, _: ("echo_topic", {"topic": topic}),
        lambda result: (result.get("messages") or [{}])[0],
        ("get_camera_image", {"topic": "/camera/image_raw"}),
        ("echo_topic", {"topic": "/odom", "duration_sec": 3, "fields": ["twist.twist.linear.x"]}),
        # The guard starts with the first motion, and the comparison of memory must include it.
        ("move", {"direction": "rotate_left", "angle_deg": 2}),
    )
    other = Contender(
        "ros-mcp",
        [peer],
        lambda topic, kind: ("subscribe_once", {"topic": topic, "msg_type": kind}),
        lambda result: result.get("msg", {}),
        (
            "subscribe_once",
            {"topic": "/camera/image_raw", "msg_type": "sensor_msgs/Image", "expects_image": "true"},
        ),
        (
            "subscribe_for_duration",
            {"topic": "/odom", "msg_type": "nav_msgs/Odometry", "duration": 3, "max_messages": 1000},
        ),
    )
    return reins, other


@asynccontextmanager
async def started(contender, folder):
    environment = {"REINS_HOME": str(folder), "FASTMCP_CHECK_FOR_UPDATES": "off"}
    command, *args = contender.argv
    parameters = StdioServerParameters(command=command, args=args, env=environment, cwd=folder)
    with (folder / "log").open("a") as log:
        # The peer speaks no newer protocol, and probing for one would cost it a round trip.
        async with Client(
            stdio_client(parameters, errlog=log), mode="legacy", validate_tool_results=False
        ) as client:
            yield client


def text_of(result):
    return "".join(block.text for block in result.content if block.type == "text")


async def timed(step):
    began = time.perf_counter()
    result = await step
    return 1000 * (time.perf_counter() - began), result


async def start_ms(contender, folder):
    began = time.perf_counter()
    async with started(contender, folder) as client:
        await client.list_tools()
        return 1000 * (time.perf_counter() - began)


async def again_ms(client, call, is_right, rounds):
    """The median of repeats after a first call, with pauses that keep them out of step with the topic."""
    times = []
    for number in range(rounds + 1):
        elapsed, result = await timed(client.call_tool(*call))
        assert is_right(result), text_of(result)[:300]
        times.append(elapsed)
        await asyncio.sleep(0.037 * (number % 7))
    return statistics.median(times[1:])


async def at_once(client, contender):
    async def read(topic):
        result = await client.call_tool(*contender.read(topic, AT_ONCE[topic][0]))
        return not result.is_error and AT_ONCE[topic][1] in contender.message(json.loads(text_of(result)))

    elapsed, right = await timed(asyncio.gather(*map(read, list(AT_ONCE) * 10)))
    return elapsed, sum(right)


def resident_mb(others):
    return sum(p.memory_info().rss for p in set(psutil.Process().children(recursive=True)) - others) / 1e6


async def measure(contender, folder, rounds):
    others = set(psutil.Process().children(recursive=True))
    async with started(contender, folder) as client:
        tools = await client.list_tools()
        figures = {"Tools": len(tools.tools)}
        figures["Tool list, bytes"] = len(tools.model_dump_json(by_alias=True, exclude_none=True))
        odometry = contender.read("/odom", "nav_msgs/Odometry")
        figures["Reading a 50 Hz topic again, ms"] = await again_ms(
            client, odometry, lambda result: "twist" in contender.message(json.loads(text_of(result))), rounds
        )
        if contender.warm_up:
            assert not (await client.call_tool(*contender.warm_up)).is_error
        await asyncio.sleep(3)
        figures["Resident memory when idle, MB"] = resident_mb(others)
        figures["A camera picture again, ms"] = await again_ms(
            client, contender.picture, lambda result: result.content[0].type == "image", rounds
        )
        bursts = [await at_once(client, contender) for _ in range(6)]
        figures["50 reads at once, the first time, ms"] = bursts[0][0]
        figures["50 reads at once, ms"] = statistics.median(elapsed for elapsed, _ in bursts)
        figures["50 reads at once, fewest correct"] = min(right for _, right in bursts)
        figures["Text for the mean speed, bytes"] = len(
            text_of(await client.call_tool(*contender.mean_speed))
        )
        return figures


async def compare(peer, rounds, folder):
    pair = contenders(peer)
    async with sim_robot("ros1", folder, "--port", 9090):
        starts = [[await start_ms(contender, folder) for contender in pair] for _ in range(1 + rounds // 3)]
        columns = [await measure(contender, folder, rounds) for contender in pair]
    for column, times in zip(columns, zip(*starts[1:], strict=True), strict=True):
        column["Start to first tools/list, ms"] = statistics.median(times)
    print(f"{'':40}{pair[0].name:>10}{pair[1].name:>10}{'ratio':>10}")
    for name, ours in columns[0].items():
        theirs = columns[1][name]
        print(f"{name:40}{ours:10.1f}{theirs:10.1f}{ours / theirs if theirs else float('inf'):10.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer")
    parser.add_argument("--rounds", type=int, default=30)
    arguments = parser.parse_args()
    if any(stats.isup for name, stats in psutil.net_if_stats().items() if name != "lo"):
        parser.error("run this in a network namespace that has only loopback")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(compare(arguments.peer, arguments.rounds, Path(folder)))


if __name__ == "__main__":
    main()
