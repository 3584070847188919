"""The fault campaign: python -m benchmarks.faults [--runs N] [--first SEED] [--only WORD] [--at-once N].

A failed run's folder is kept, and `--first SEED --runs 1` makes the same choices again.
"""

import argparse
import asyncio
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.faults.campaign import conduct, pair
from tests.support.client import DEFAULT_MONITORS


def attempt(seed):
    """How long the robot took to rest, or None if the run failed."""
    folder = Path(tempfile.mkdtemp(prefix=f"reins-fault-{seed}-"))
    try:
        seconds = asyncio.run(conduct(seed, folder, DEFAULT_MONITORS))
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        print(f"FAILED {seed} {' '.join(pair(seed))}, in {folder}: {error!r:.700}", flush=True)
        return None
    shutil.rmtree(folder)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--only", action="append", default=[], help="a motion or a fault")
    parser.add_argument("--at-once", type=int, default=5)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.runs)
    seeds = [seed for seed in seeds if set(arguments.only) <= set(pair(seed))]
    with ProcessPoolExecutor(arguments.at_once) as pool:
        outcomes = dict(zip(seeds, pool.map(attempt, seeds), strict=True))
    groups = defaultdict(list)
    for part in (0, 1):
        for seed, seconds in outcomes.items():
            groups[pair(seed)[part]].append(seconds)
    print(f"{'':20}{'runs':>6}{'failed':>8}{'to rest, median s':>20}{'longest s':>12}")
    for name, group in {**groups, "all": list(outcomes.values())}.items():
        times = [seconds for seconds in group if seconds is not None] or [float("nan")]
        print(
            f"{name:20}{len(group):6}{group.count(None):8}{statistics.median(times):20.2f}{max(times):12.2f}"
        )
    return int(None in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
