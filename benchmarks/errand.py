"""The errand in seeded layouts of the workbench: python -m benchmarks.errand [--layouts N] [--at-once N].

Each runs in `real` mode on one approval, with a simulator and a server of its own.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.errand import DOCK, robot_at, run_errand


async def attempt(seed, flags, turns):
    """Whether it claimed success, whether that is true, and its seconds."""
    async with turns:
        with tempfile.TemporaryDirectory() as folder:
            async with robot_at(DOCK, Path(folder), "--seed", seed, *flags, mode="real") as (rig, server):
                began = time.monotonic()
                _, answer, is_done = await run_errand(rig, server)
                seconds = time.monotonic() - began
    result = json.loads(answer.content[-1].text)
    verdict = f"claimed {result['success']}, done {is_done}"
    print(f"{seed:3} {seconds:5.0f} s  {verdict}  {result.get('error', '')}", flush=True)
    return result["success"], is_done, seconds


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layouts", type=int, default=50)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--at-once", type=int, default=3)
    parser.add_argument("--moveit", action="store_true", help="plan through the MoveIt stand-in")
    given = parser.parse_args()
    seeds, turns = range(given.first, given.first + given.layouts), asyncio.Semaphore(given.at_once)
    runs = await asyncio.gather(*(attempt(seed, ["--moveit"] * given.moveit, turns) for seed in seeds))
    print(
        f"{sum(claimed and done for claimed, done, _ in runs)} of {len(runs)} succeeded, and "
        f"{sum(claimed and not done for claimed, done, _ in runs)} claimed a success that was none. "
        f"The median took {statistics.median(seconds for *_, seconds in runs):.0f} s."
    )


if __name__ == "__main__":
    asyncio.run(main())
