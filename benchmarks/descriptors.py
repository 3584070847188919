"""Count the ROS 1 relay's open descriptors over many calls: python -m benchmarks.descriptors [--calls N].

It needs what the tests on real ROS need.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from tests.support.client import reins
from tests.support.ros import ros_robot

READS = [
    ("list_topics", {}),
    ("list_nodes", {}),
    ("list_services", {}),
    ("get_state", {}),
    ("echo_topic", {"topic": "/odom"}),
    ("echo_topic", {"topic": "/scan"}),
    ("get_topic_info", {"topic": "/odom"}),
    ("call_service", {"service": "/enable"}),
]
AT_ONCE = 5
"""Copies of each read at once. The service is called once a round."""


async def run(calls, folder):
    async with ros_robot(1, folder / "ros") as rig, reins(rig, folder) as server:
        await server.ok("get_state")
        children = server.process.children(recursive=True)
        (relay,) = (each for each in children if each.cmdline()[1:2] == ["-c"] and "python" in each.name())
        made, shown = 0, -1
        print(f"{'calls':>8}{'descriptors':>14}{'threads':>10}{'MB':>8}")
        while made < calls:
            batch = READS[:-1] * AT_ONCE + READS[-1:]
            await asyncio.gather(*(server.ok(tool, **arguments) for tool, arguments in batch))
            made += len(batch)
            if (tenth := 10 * made // calls) > shown:
                shown, megabytes = tenth, relay.memory_info().rss / 1e6
                print(f"{made:8}{relay.num_fds():14}{relay.num_threads():10}{megabytes:8.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(run(parser.parse_args().calls, Path(folder)))


if __name__ == "__main__":
    main()
