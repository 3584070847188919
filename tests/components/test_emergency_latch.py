"""The emergency stop ends what any server runs, and what a person locked only a person releases."""

import pytest

from tests.support.client import reins
from tests.support.nodes.models import NUMBER
from tests.support.operator_console import console
from tests.support.stand_ins import (
    confirmed,
    model,
    non_zero,
    order,
    patient_reins,
    stand_in,
    truth,
    until_zeroed,
)
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("latch")

VALVE = "/valve/opening"
NUDGE = {"direction": "rotate_left", "duration_sec": 0.3}


@pytest.fixture(scope="module")
async def robot(tmp_path_factory):
    valve = model("Listener", node="/valve", topics={VALVE: NUMBER})
    async with stand_in("sim-ros2", tmp_path_factory.mktemp("robot"), base=model("Base"), valve=valve) as rig:
        yield rig


@pytest.fixture
async def rig(robot):
    await order(robot, "base", "move")
    await robot.command("clear")
    return robot


async def test_one_server_s_emergency_stop_ends_all_that_another_runs(rig, tmp_path):
    bounds = {"bounds": {VALVE: {"fields": {"data": [0, 1]}, "stop": {"data": 0}}}}
    signal = {"field": "data", "waveform": "step", "amplitude": 0.5, "duration_sec": 100}
    async with (
        patient_reins(rig, tmp_path / "driver", bounds) as driver,
        reins(rig, tmp_path / "other", mode="readonly", env={"REINS_HOME": str(driver.home)}) as other,
    ):
        commands = [
            await driver.ok("move", direction="rotate_left", angle_deg=1000, speed_rps=0.15, wait_sec=0),
            await driver.ok("inject_signal", topic=VALVE, **signal, wait_sec=0),
        ]
        await until(lambda: non_zero(rig, "/cmd_vel") and non_zero(rig, VALVE))
        await other.call("emergency_stop")
        results = [
            await driver.call("get_command_status", command_id=each["command_id"], wait_sec=15)
            for each in commands
        ]
        assert (await truth(rig, "base"))["wz"] == 0
        # The other server has no bounds, so only the first can send this.
        await until_zeroed(rig, VALVE)
        assert [result["stop_reason"] for result in results] == ["emergency_stop"] * 2


async def assert_still_locked(rig, server):
    """The agent tries all that it can, and the base does not move."""
    asked = await confirmed(server, "release_emergency_stop")
    result = await confirmed(server, "move", **NUDGE)
    assert non_zero(rig, "/cmd_vel") == []
    assert (asked["error_code"], result["rule"]) == ("PENDING_CONFIRMATION", "emergency_stop")
    return asked["confirm_token"]


async def test_the_console_s_lock_is_released_only_with_a_person_s_approval_in_sim_mode(rig, tmp_path):
    async with patient_reins(rig, tmp_path) as server, console(server) as ask:
        await ask("stop", latch=True)
        await assert_still_locked(rig, server)

        await server.call("emergency_stop")
        token = await assert_still_locked(rig, server)

        await ask("approve", token=token, grant_sec=0)
        await server.ok("release_emergency_stop", confirm_token=token)
        await server.ok("move", **NUDGE)
        assert non_zero(rig, "/cmd_vel")

        await server.call("emergency_stop")
        assert (await confirmed(server, "release_emergency_stop"))["released"], "the agent's own stop"


async def test_an_operator_s_lock_stays_a_person_s_across_a_restart_and_with_bare_tokens(rig, tmp_path):
    async with patient_reins(rig, tmp_path) as server:
        await server.call("emergency_stop")
        assert "The emergency stop is set." in (await server.operator("stop", "--latch"))[1]
    async with patient_reins(rig, tmp_path, mode="real", approval={"method": "token"}) as server:
        await assert_still_locked(rig, server)
        async with console(server) as ask:
            assert (await ask("release"))["released"]
        assert (await confirmed(server, "move", **NUDGE))["success"]
