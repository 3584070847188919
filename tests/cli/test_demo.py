import re

import pytest

from tests.support.client import run_cli


async def test_the_demo_looks_drives_is_refused_and_stops(home):
    status, output = await run_cli("demo", home=home)
    assert status == 0, output
    assert float(re.search(r"([\d.]+) m by odometry", output)[1]) == pytest.approx(1, abs=0.01)
    assert "SAFETY_REJECTED: A speed of 100 m/s" in output
    assert "measured at rest" in output
    assert not home.exists()
