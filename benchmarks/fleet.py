"""What a fleet costs, and how soon one stop reaches all of it: python -m benchmarks.fleet [--robots N N].

Each robot is a light base behind its own ws:// link, all in one other process.
The monitors are the default ones.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.client import DEFAULT_MONITORS
from tests.support.fleets import SPIN, fleet_of
from tests.support.rig import Rig
from tests.support.waiting import until

WATCH_SEC, STOPS = 10, 20


@asynccontextmanager
async def carts(count):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "benchmarks.fleet_stand_ins", str(count), **pipes
    )
    try:
        yield json.loads(await process.stdout.readline()), Rig({}, 1, False, process, Path())
    finally:
        process.kill()
        await process.wait()


def family(server):
    return [server.process, *server.process.children()]


def megabytes(server):
    return sum(each.memory_info().rss for each in family(server)) / 1e6


async def share_of_a_core(server):
    before = sum(sum(each.cpu_times()[:2]) for each in family(server))
    await asyncio.sleep(WATCH_SEC)
    return (sum(sum(each.cpu_times()[:2]) for each in family(server)) - before) / WATCH_SEC


async def set_off(server, rig, names):
    async def all_turn():
        return all((await rig.command("state"))["turning"])

    # Ten at a time, as an agent's calls might come.
    for first in range(0, len(names), 10):
        await asyncio.gather(
            *(server.ok("move", **SPIN, robot=name) for name in list(names)[first : first + 10])
        )
    await until(all_turn, "every robot to turn")


async def are_at_rest(server):
    return (await server.call("stop"))["stopped"]


async def last_zero_ms(server, rig, skipped=0):
    """From just before the client's call to the last robot's first zero. The first `skipped` do not count."""
    assert all((await rig.command("state"))["turning"][skipped:]), "a monitor has stopped a robot"
    began = time.time()
    answer = await server.call("stop")
    assert all(each["stopped"] for each in answer["robots"][skipped:]), answer
    zeros = (await rig.command("state"))["zero_at"][skipped:]
    assert min(zeros) > began, "a monitor has stopped a robot"
    return 1000 * (max(zeros) - began)


async def measure(folder, count):
    async with carts(count) as (urls, rig):
        targets = {f"cart{index:03}": {"url": url} for index, url in enumerate(urls)}
        async with fleet_of(targets, folder, safety=DEFAULT_MONITORS) as server:
            idle = await share_of_a_core(server)
            await set_off(server, rig, targets)
            moving, times = await share_of_a_core(server), [await last_zero_ms(server, rig)]
            rested_mb = megabytes(server)
            while len(times) < STOPS:
                await set_off(server, rig, targets)
                times.append(await last_zero_ms(server, rig))
            later_mb = megabytes(server)
            await set_off(server, rig, targets)
            await rig.command("flood", on=True)
            await asyncio.sleep(2)
            flooded_ms = await last_zero_ms(server, rig, 1)
            await rig.command("flood", on=False)
            await until(lambda: are_at_rest(server), "the flood to drain")
            await set_off(server, rig, targets)
            await rig.command("black_hole", first=count // 5)
            cut_ms = await last_zero_ms(server, rig, count // 5)
    print(
        f"{count} robots: {rested_mb:.0f} MB at rest after one move each, {later_mb:.0f} MB after {STOPS}; "
        f"{idle:.1%} of a core idle, "
        f"{moving:.1%} moving; the last stop after {statistics.median(times):.0f} ms (median of {STOPS}; "
        f"longest {max(times):.0f} ms; {sum(each <= 100 for each in times)} within 100 ms), and "
        f"{cut_ms:.0f} ms with {count // 5} links black-holed, or {flooded_ms:.0f} ms with one flooding",
        flush=True,
    )
    return rested_mb, moving


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, nargs=2, default=(5, 50), metavar="N")
    few, many = parser.parse_args().robots
    with tempfile.TemporaryDirectory() as folder:
        small, large = (asyncio.run(measure(Path(folder, str(count)), count)) for count in (few, many))
    print(
        f"Each further robot adds {(large[0] - small[0]) / (many - few):.2f} MB. "
        f"{many / few:g} times the robots cost {large[1] / small[1]:.1f} times the processor time."
    )


if __name__ == "__main__":
    main()
