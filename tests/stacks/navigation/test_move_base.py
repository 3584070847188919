"""What is particular to move_base: a recovery that ignores a cancel, and goals that it keeps planning."""

import time

import pytest

from tests.stacks.navigation.conftest import DOOR, KITCHEN, send_another_goal
from tests.stacks.workspace import START_SEC, true_state
from tests.support.waiting import until


@pytest.fixture
def stack():
    return "move_base"


async def test_a_stop_during_the_rotate_recovery(rig, server, record_property):
    checks = {each["name"]: each for each in (await server.ok("preflight"))["checks"]}
    assert "clearing_rotation_allowed" in checks["recovery"]["remediation"]
    await server.ok("navigate", **KITCHEN, wait_sec=0)
    await rig.command("boxes", given=[DOOR])
    before = await true_state(rig, lambda state: state["vx"] == 0 and state["wz"] == 1.0, "the recovery")
    asked = time.monotonic()
    answer = await server.fails("ROBOT_ERROR", "stop")
    seconds = time.monotonic() - asked
    assert (answer["stopped"], seconds < 1.5) == (False, True)

    async def has_ended():
        return (await server.call("stop"))["stopped"]

    await until(has_ended, "the recovery to end", START_SEC)
    record_property(
        "recovery",
        {"answer_sec": seconds, "turned": (await rig.command("state"))["turned"] - before["turned"]},
    )


async def test_a_move_waits_for_another_client_s_goal(rig, server):
    await rig.command("boxes", given=[DOOR])

    async def is_cut_off():
        return (await server.call("navigate", **KITCHEN, dry_run=True)).get("error_code") == "NO_SOLUTION"

    await until(is_cut_off, "the costmap to have the box")
    await send_another_goal(rig, **KITCHEN)

    async def has_the_goal():
        return (await server.call("navigate", **KITCHEN, dry_run=True)).get("error_code") == "BUSY"

    await until(has_the_goal, "the other goal")
    await server.fails("BUSY", "move", direction="forward", distance_m=1)
    assert (await rig.command("state"))["x"] == 0
