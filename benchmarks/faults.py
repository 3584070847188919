"""The fault campaign: python -m benchmarks.faults [--runs N] [--first SEED] [--only WORD] [--at-once N].

Each run has a real server and simulator, and the faults of one motion use the same ones until a run fails or
kills the server. A failed run's folder is kept, and `--first SEED --runs 1` makes the same choices again.
With `--virtual`, the runs are on robots of every kind in memory, on a controlled clock.
"""

import argparse
import asyncio
import itertools
import shutil
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.faults import virtual
from tests.faults.campaign import NeverStruckError, pair, processes, setup_of
from tests.faults.faults import FAULTS
from tests.support.client import DEFAULT_MONITORS

FAILED, NEVER_STRUCK = "failed", "never struck"


async def run_in_turn(seeds, folder, outcomes):
    async with processes(seeds[0], folder, DEFAULT_MONITORS) as conduct:
        for seed in seeds:
            outcomes[seed] = await conduct(seed)


def attempt(seeds):
    """For each seed, how long the robot took to rest, or FAILED, or NEVER_STRUCK."""
    outcomes = {}
    while left := [seed for seed in seeds if seed not in outcomes]:
        folder = Path(tempfile.mkdtemp(prefix=f"reins-fault-{left[0]}-"))
        try:
            asyncio.run(run_in_turn(left, folder, outcomes))
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            seed = next((seed for seed in left if seed not in outcomes), left[-1])
            outcomes[seed] = NEVER_STRUCK if isinstance(error, NeverStruckError) else FAILED
            print(f"{outcomes[seed]}: {seed} {' '.join(pair(seed))}, in {folder}: {error!r:.700}", flush=True)
        else:
            shutil.rmtree(folder)
    return outcomes


def on_real_processes(seeds, at_once):
    batches = itertools.groupby(seeds, lambda seed: (seed // len(FAULTS), setup_of(seed)))
    outcomes, groups = {}, defaultdict(list)
    with ProcessPoolExecutor(at_once) as pool:
        for batch in pool.map(attempt, [list(batch) for _, batch in batches]):
            outcomes |= batch
            print(f"{len(outcomes)} of {len(seeds)}", end="\r", file=sys.stderr)
    for part, (seed, outcome) in itertools.product((0, 1), outcomes.items()):
        groups[pair(seed)[part]].append(outcome)
    print(f"{'':20}{'runs':>6}{FAILED:>8}{NEVER_STRUCK:>14}{'to rest, median s':>20}{'longest s':>12}")
    for name, group in {**groups, "all": list(outcomes.values())}.items():
        times = [seconds for seconds in group if not isinstance(seconds, str)] or [float("nan")]
        counts = f"{len(group):6}{group.count(FAILED):8}{group.count(NEVER_STRUCK):14}"
        print(f"{name:20}{counts}{statistics.median(times):20.2f}{max(times):12.2f}")
    return FAILED not in outcomes.values()


def in_virtual_time(first, runs):
    counts, failed = Counter(), 0
    for failure in virtual.failures(first, runs, counts):
        print(failure.headline if failed else failure, flush=True)
        failed += 1
    for name, count in sorted(counts.items()):
        print(f"{name:32}{count:8}")
    print(f"{failed} failed.")
    return not failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--only", action="append", default=[], help="a motion or a fault")
    parser.add_argument("--at-once", type=int, default=5)
    parser.add_argument("--virtual", action="store_true", help="on a controlled clock, in this process")
    arguments = parser.parse_args()
    if arguments.virtual:
        return int(not in_virtual_time(arguments.first, arguments.runs))
    seeds = range(arguments.first, arguments.first + arguments.runs)
    seeds = [seed for seed in seeds if set(arguments.only) <= set(pair(seed))]
    return int(not on_real_processes(seeds, arguments.at_once))


if __name__ == "__main__":
    sys.exit(main())
