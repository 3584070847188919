"""Time query_recording through a real MCP client, beside plain rosbags, and measure its memory.

python -m benchmarks.queries             1 GB in each format; needs 1.2 GB in the temporary folder
python -m benchmarks.queries --mb 100    a shorter trial

The recording has odometry at 200 Hz, an IMU at 200 Hz, a wheel's state at 500 Hz and a compressed camera at
15 Hz. Two fields of the odometry are read, and two of the wheel, whose small messages suit rosbags best.
With --cpu, the times are the processor's, which hold on a busy machine.
"""

import argparse
import asyncio
import functools
import math
import operator
import os
import re
import statistics
import struct
import tempfile
import time
from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from benchmarks.bags import FORMATS, files_of, processor_time
from reins_mcp.bags.ros_types import blank_message
from tests.support.client import reins

# Each topic's type, its period in milliseconds, and the two fields that vary.
TOPICS = {
    "/odom": ("nav_msgs/msg/Odometry", 5, ("twist.twist.linear.x", "twist.twist.angular.z")),
    "/wheel": ("geometry_msgs/msg/Vector3Stamped", 2, ("vector.x", "vector.y")),
    "/imu": ("sensor_msgs/msg/Imu", 5, ("angular_velocity.x", "angular_velocity.z")),
}
QUERIED = ("/odom", "/wheel")
CAMERA, CAMERA_MS, CAMERA_BYTES = "sensor_msgs/msg/CompressedImage", 67, 50_000
MB_PER_SEC = 1.02
ROUNDS, REPEATS = 3, 5


def template(store, serialize, kind, paths):
    """A payload to write over, and where its two fields lie."""
    message = blank_message(store, kind)
    message.header.frame_id = "base_link"
    for marker, path in enumerate(paths, 1):
        holder, _, name = path.rpartition(".")
        setattr(operator.attrgetter(holder)(message), name, marker * math.pi)
    payload = bytearray(serialize(message, kind))
    return payload, [payload.index(struct.pack("<d", marker * math.pi)) for marker in (1, 2)]


def write_recording(path, kind, megabytes):
    ros1 = kind == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
    if ros1:
        writer = rosbag1.Writer(path.with_suffix(".bag"))
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind])
    image = blank_message(store, CAMERA)
    image.data = np.random.default_rng(0).integers(0, 256, CAMERA_BYTES, np.uint8)
    picture = bytes(serialize(image, CAMERA))
    with writer:
        camera = writer.add_connection("/camera/compressed", CAMERA, typestore=store)
        streams = [
            (
                writer.add_connection(topic, name, typestore=store),
                period,
                *template(store, serialize, name, paths),
            )
            for topic, (name, period, paths) in TOPICS.items()
        ]
        for tick in range(round(1000 * megabytes / MB_PER_SEC)):
            now = 1_750_000_000 * 10**9 + tick * 10**6
            for connection, period, payload, (first, second) in streams:
                if not tick % period:
                    struct.pack_into("<II", payload, 4, *divmod(now, 10**9))
                    struct.pack_into("<d", payload, first, math.sin(tick / 977))
                    struct.pack_into("<d", payload, second, 1 + math.cos(tick / 313))
                    writer.write(connection, now, bytes(payload))
            if not tick % CAMERA_MS:
                writer.write(camera, now, picture)
    return writer.path


def with_rosbags(path, topic):
    """What a script would do: decode only that topic's messages."""
    first, second = map(operator.attrgetter, TOPICS[topic][2])
    count, highest, total = 0, -math.inf, 0.0
    with AnyReader([path]) as reader:
        connections = [each for each in reader.connections if each.topic == topic]
        for connection, _, data in reader.messages(connections):
            message = reader.deserialize(data, connection.msgtype)
            count, highest, total = count + 1, max(highest, first(message)), total + second(message)
    return count, highest, total / count


async def with_reins(server, path, topic):
    sql = 'SELECT count(*), max("{}"), avg("{}") FROM "{}"'.format(*TOPICS[topic][2], topic)
    return (await server.ok("query_recording", bag_path=str(path), sql=sql))["rows"][0]


async def compare(server, clock, path, topic):
    """The median seconds of rosbags, of Reins, and of Reins asked again."""
    rounds = []
    for _ in range(ROUNDS):
        for file in files_of(path):
            os.utime(file)  # Reins keeps what it has read of a file that is unchanged.
        began = clock()
        expected = await asyncio.to_thread(with_rosbags, path, topic)
        between = clock()
        answers = [await with_reins(server, path, topic)]
        once = clock()
        answers += [await with_reins(server, path, topic) for _ in range(REPEATS)]
        rounds.append((between - began, once - between, (clock() - once) / REPEATS))
        for answer in answers:
            assert all(map(math.isclose, answer, expected)), (answer, expected)
    return expected[0], *map(statistics.median, zip(*rounds, strict=True))


def peak_mb(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


async def measure(kind, megabytes, cpu):
    """Print the times for one recording, and give the peak memory of a new server's worker and of itself."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, path = (
            write_recording(folder / "small", kind, 1),
            write_recording(folder / "run", kind, megabytes),
        )
        size = sum(file.stat().st_size for file in files_of(path)) / 1e6
        async with reins(None, folder) as server:
            clock = functools.partial(processor_time, server) if cpu else time.perf_counter
            for topic in QUERIED:
                # Imports are left out on both sides.
                await with_reins(server, small, topic), with_rosbags(small, topic)
                count, plain, first, again = await compare(server, clock, path, topic)
                print(
                    f"{kind}, {size:.0f} MB, {count} messages on {topic}: rosbags {plain:.2f} s; Reins "
                    f"{first:.3f} s, {plain / first:.1f} times as fast; again {again:.4f} s, "
                    f"1/{first / again:.0f} of its first time and 1/{plain / again:.0f} of rosbags'",
                    flush=True,
                )
            return max(map(peak_mb, server.process.children())), peak_mb(server.process)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", type=float, default=1000, help="the size; a tenth of it is measured too")
    parser.add_argument("--format", choices=FORMATS, action="append")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    for kind in options.format or FORMATS:
        tenth, _ = await measure(kind, options.mb / 10, options.cpu)
        worker, server = await measure(kind, options.mb, options.cpu)
        print(
            f"{kind}, peak memory: the worker {worker:.0f} MB, {worker / tenth:.2f} times that for a tenth "
            f"of the size; the server {server:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    asyncio.run(main())
