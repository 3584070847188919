"""The seven rules on random robots: python -m benchmarks.rules [--calls N] [--seed SEED] [--mutations].

Each robot has a seed of its own, counted up from `--seed`. `--seed SEED --calls 1` plays one robot again.
"""

import argparse
import itertools
import os
import sys
import time

from tests.rules.campaign import Counts, failures
from tests.rules.episode import FIRST_ERRAND
from tests.rules.judge import RULES
from tests.rules.mutations import find


def check(seed, calls):
    """The first failure is printed with the calls that led to it, and the others in a line each."""
    counts, failed, began = Counts(), 0, (time.perf_counter(), time.process_time())
    # The last tenth of the calls go to robots that run errands.
    for failure in itertools.chain(
        failures(seed, 0.9 * calls, counts), failures(FIRST_ERRAND + seed, calls, counts)
    ):
        print(failure.headline if failed else failure, flush=True)
        failed += 1
    print(f"\n{'tool':26}{'calls':>8}{'accepted':>10}{'wrote':>8}")
    for tool, made in counts.calls.most_common():
        print(f"{tool:26}{made:8}{counts.accepted[tool]:10}{counts.wrote[tool]:8}")
    print(f"{'all':26}{counts.calls.total():8}{counts.accepted.total():10}{counts.wrote.total():8}")
    print(f"\n{'kind':26}{'robots':>8}{'commands':>10}")
    for kind, robots in counts.robots_with.most_common():
        print(f"{kind:26}{robots:8}{counts.commands_to[kind]:10}")
    print()
    for event, count in sorted(counts.events.items()):
        print(f"{event:26}{count:8}")
    print(
        f"\n{counts.calls.total()} calls on {counts.robots} robots, of which {failed} failed, in "
        f"{time.perf_counter() - began[0]:.0f} s ({time.process_time() - began[1]:.0f} s of processor time)."
    )
    return not failed


def mutate(seed, calls):
    print(f"{'rule taken out':38}{'calls':>7}  first breach")
    missed = 0
    for rule, name in RULES.items():
        failure, made = find(rule, seed, calls)
        found = f"seed {failure.seed}: {failure.breaches[0].text:.150}" if failure else "NOT FOUND"
        print(f"{rule} {name:36}{made:7}  {found}", flush=True)
        missed += failure is None
    return not missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000, help="calls of tools that write")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--mutations", action="store_true", help="take out each rule, and count the calls until that is found"
    )
    arguments = parser.parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return int(not (mutate if arguments.mutations else check)(arguments.seed, arguments.calls))


if __name__ == "__main__":
    sys.exit(main())
