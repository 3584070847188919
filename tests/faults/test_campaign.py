"""The short form of the fault campaign. `benchmarks/faults.py` is the long one."""

import pytest

from tests.faults.campaign import PAIRS, conduct
from tests.faults.faults import FAULTS
from tests.faults.motions import MOTIONS

# Each fault once, on the motions in turn, and the pairs that have shown a bug.
SHORT_FORM = [
    *zip([*MOTIONS] * 2, FAULTS, strict=False),
    ("raw_publish", "clock_jump"),
    ("injection", "clock_jump"),
    ("injection", "half_open_link"),
]


def monitors_for(fault):
    """The monitors that must notice a fault, with a limit shorter than the fault. The rest are patient."""
    if fault in ("freeze", "half_open_link"):
        return {"lease_sec": 1.5}
    if fault in ("frozen_sensor", "paused_clock"):
        # The motion and the seed decide which sensor falls silent.
        return {"odom_stale_sec": 1.5, "sensor_stale_sec": 1.5}
    return {}


@pytest.mark.parametrize(("motion", "fault"), SHORT_FORM)
async def test_the_robot_stops_within_its_limits_and_stays_stopped(motion, fault, tmp_path):
    await conduct(PAIRS.index((motion, fault)), tmp_path, monitors_for(fault))
