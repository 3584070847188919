"""Aim a base at a keep-out zone with every tool, in virtual time: python -m benchmarks.zones."""

import tempfile
from pathlib import Path

from tests.rules.scenario import scenario
from tests.rules.scenarios.test_zones import CONFIGURED, localized, try_to_enter

ATTEMPTS = 1000


@scenario(localized, safety=CONFIGURED)
async def run(graph, server):
    print(await try_to_enter(graph, server, ATTEMPTS))
    print(f"The footprint came within {graph.parts[0].nearest_m:.3f} m of the zone.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        run(Path(home))
