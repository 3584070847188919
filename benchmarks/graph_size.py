"""The processor time of listing and discovery on graphs of 200 and 2,000 topics.

python -m benchmarks.graph_size [ROBOT...]
"""

import asyncio
import functools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Settings
from tests.support.client import configuration
from tests.support.nodes.fleet import TOPICS_EACH
from tests.support.robots import ROBOTS, start_robot
from tests.support.sim import sim_robot
from tests.support.waiting import until

SIZES = (200, 2000)
RUNS = 15


def processor_sec(pids):
    """Linux gives each process a clock, whose id is made from its pid. psutil counts only whole ticks."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


async def milliseconds(work, pids):
    times = []
    for _ in range(RUNS):
        began = processor_sec(pids)
        await work()
        times.append(1000 * (processor_sec(pids) - began))
    return statistics.median(times)


async def has_topics(robot, count):
    return len(await robot.link.topics()) >= count


async def measure(name, folder):
    is_simulator = name.startswith("sim-")
    starting = (
        sim_robot(name[4:], folder, module="tests.support.sim_worker")
        if is_simulator
        else start_robot(name, folder)
    )
    async with starting as rig:
        robot, robots, figures = Robot(Settings.model_validate(configuration(rig)), folder), 0, []
        try:
            for size in SIZES:
                while robots * TOPICS_EACH < size:
                    await rig.command("join", name=f"robot{robots}")
                    robots += 1
                await until(functools.partial(has_topics, robot, size))
                await robot.link.settle()
                await asyncio.sleep(3)
                pids = {each.pid for each in (psutil.Process(), *psutil.Process().children(recursive=True))}
                if not is_simulator:
                    pids.remove(rig.process.pid)  # It answers none of this, and is always busy.
                works = (robot.link.topics, robot.discovery.survey_now)
                figures.append([await milliseconds(work, pids) for work in works])
        finally:
            await robot.close()
    for what, small, large in zip(("listing", "discovery"), *figures, strict=True):
        print(f"{name:9} {what:10} {small:7.1f} ms {large:8.1f} ms  x{large / small:.1f}", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ROBOTS:
        with tempfile.TemporaryDirectory() as temporary:
            asyncio.run(measure(chosen, Path(temporary)))
