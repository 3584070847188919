"""The short form of the fault campaign. `benchmarks/faults.py` is the long one."""

from collections import Counter

import pytest

from tests.faults import virtual
from tests.faults.campaign import PAIRS, processes
from tests.faults.faults import FAULTS
from tests.faults.motions import MOTIONS
from tests.rules.mutations import without_rule
from tests.rules.stand_ins.assembly import STAND_INS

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
    seed = PAIRS.index((motion, fault))
    async with processes(seed, tmp_path, monitors_for(fault)) as conduct:
        await conduct(seed)


@pytest.mark.timeout(600)
def test_on_a_controlled_clock_every_kind_and_a_fleet_meet_the_faults():
    counts = Counter()
    assert [str(failure) for failure in virtual.failures(0, 100, counts)] == []
    assert {f"kind: {kind}" for kind in STAND_INS if kind != "aircraft"} <= counts.keys()
    assert {f"fault: {fault}" for fault in virtual.FAULTS} | {
        "in a fleet",
        "tool: run_mission",
    } <= counts.keys()


@pytest.mark.no_cover
def test_that_campaign_notices_a_stop_that_is_dropped():
    with without_rule(6):
        assert next(virtual.failures(0, 100, Counter())).breaches[0].rule == 6
