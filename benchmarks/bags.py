"""Time the analysis of large bags through a real MCP client.

python -m benchmarks.bags messages   two fields of 600,000 messages, beside plain rosbags
python -m benchmarks.bags size       a 2 GB bag beside a tenth of it; needs 2.5 GB in the temporary folder

With --cpu, the times are the processor's, which hold on a busy machine.
"""

import argparse
import asyncio
import functools
import json
import math
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from tests.support.client import reins

FORMATS = ("ros1", "MCAP", "SQLITE3")
POINT, TEXT = "geometry_msgs/msg/PointStamped", "std_msgs/msg/String"
MESSAGES = 600_000
ROUNDS = 3
BULK_EVERY, BULK_BYTES = 30, 100_000


def write_bag(path, kind, count, bulk=False):
    """At 1 kHz, x steps every 5 s and y rings after it. `bulk` adds a topic as heavy as a camera's."""
    ros1 = kind == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    types, serialize = store.types, store.serialize_ros1 if ros1 else store.serialize_cdr
    if ros1:
        writer = rosbag1.Writer(path.with_suffix(".bag"))
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind])
    filler = serialize(types[TEXT]("x" * BULK_BYTES), TEXT)
    with writer:
        state = writer.add_connection("/state", POINT, typestore=store)
        heavy = writer.add_connection("/bulk", TEXT, typestore=store)
        for index in range(count):
            level, since = (-1) ** (index // 5000), index % 5000 / 1000
            feedback = level * (1 - 2 * math.exp(-4 * since) * math.cos(9 * since))
            stamp = types["builtin_interfaces/msg/Time"](1000 + index // 1000, index % 1000 * 10**6)
            header = types["std_msgs/msg/Header"](*[index][:ros1], stamp, "")
            point = types[POINT](header, types["geometry_msgs/msg/Point"](level, feedback, 0))
            writer.write(state, 10**12 + index * 10**6, serialize(point, POINT))
            if bulk and not index % BULK_EVERY:
                writer.write(heavy, 10**12 + index * 10**6, filler)
    return writer.path


def files_of(path):
    return [path] if path.is_file() else list(path.iterdir())


def processor_time(server):
    """Of this process, the server and its worker."""
    processes = [server.process, *server.process.children()]
    return time.process_time() + sum(sum(process.cpu_times()[:2]) for process in processes)


def deserialize(path, clock):
    began = clock()
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)
    return clock() - began


async def analyse(server, clock, path, count, *, afresh=True):
    """The seconds taken, and how often progress was reported."""
    for file in files_of(path) if afresh else ():
        os.utime(file)  # Reins keeps what it has read of a file that is unchanged.
    reports = []

    async def on_progress(*report):
        reports.append(report)

    arguments = {
        "bag_path": str(path),
        "setpoint_field": "/state.point.x",
        "feedback_field": "/state.point.y",
    }
    began = clock()
    reply = await server.client.call_tool("analyze_step_response", arguments, progress_callback=on_progress)
    seconds, result = clock() - began, json.loads(reply.content[0].text)
    assert result["samples"] == count, result
    assert result["step_count"] >= count // 5000 - 1, result
    return seconds, len(reports)


async def messages(server, clock, folder, kind):
    path = write_bag(folder / "many", kind, MESSAGES)
    rounds = []
    for _ in range(ROUNDS):
        plain = await asyncio.to_thread(deserialize, path, clock)
        first, reports = await analyse(server, clock, path, MESSAGES)
        rounds.append((plain, first, (await analyse(server, clock, path, MESSAGES, afresh=False))[0]))
    plain, first, second = map(statistics.median, zip(*rounds, strict=True))
    return (
        f"rosbags {plain:.2f} s; Reins {first:.2f} s ({first / plain:.2f} of it) with {reports} progress "
        f"reports; again {second:.2f} s ({second / first:.3f} of the first)"
    )


async def size(server, clock, folder, kind):
    figures = []
    for count in (MESSAGES // 10, MESSAGES):
        path = write_bag(folder / f"heavy{count}", kind, count, bulk=True)
        seconds = statistics.median([(await analyse(server, clock, path, count))[0] for _ in range(ROUNDS)])
        (worker,) = server.process.children()
        peak = int(
            re.search(
                r"VmHWM:\s*(\d+)", await asyncio.to_thread(Path(f"/proc/{worker.pid}/status").read_text)
            )[1]
        )
        figures.append((sum(file.stat().st_size for file in files_of(path)) / 1e6, seconds, peak / 1e3))
    each = "; ".join("{:.0f} MB in {:.2f} s, peak memory {:.0f} MB".format(*row) for row in figures)
    return f"{each}; {figures[1][1] / figures[0][1]:.1f} times as long"


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("messages", "size"))
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    measure = {"messages": messages, "size": size}[options.measure]
    for kind in FORMATS:
        with tempfile.TemporaryDirectory() as name:
            async with reins(None, folder := Path(name)) as server:
                clock = functools.partial(processor_time, server) if options.cpu else time.perf_counter
                # Imports are left out on both sides.
                await analyse(server, clock, small := write_bag(folder / "small", kind, 10_000), 10_000)
                deserialize(small, clock)
                print(f"{kind}: {await measure(server, clock, folder, kind)}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
