"""What is particular to Nav2: its recoveries, its lifecycle, its docking server and its other actions."""

import math

import pytest

from tests.stacks.navigation.conftest import DOOR, HERE, KITCHEN, is_still
from tests.stacks.workspace import START_SEC, ended_by, launch, nodes_of, outcome, require, true_state
from tests.support.waiting import until

CHARGER, STAGING = (1.2, -1.0), (0.5, -1.0)


@pytest.fixture
def stack():
    return "nav2"


async def test_a_move_goes_to_the_base_and_not_to_the_velocity_smoother(rig, server):
    assert (await outcome(server, await server.ok("move", direction="forward", distance_m=0.5)))["success"]
    assert (await rig.command("state"))["x"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("ending", ["stop", "a killed server"])
async def test_the_spin_recovery_is_ended(rig, server, ending):
    started = await server.ok("navigate", **KITCHEN, wait_sec=0)
    await rig.command("boxes", given=[DOOR])
    before = await true_state(rig, lambda state: state["vx"] == 0 and state["wz"] == 0.3, "the recovery")
    async with ended_by(ending, server, started):
        assert (await true_state(rig, is_still))["turned"] - before["turned"] < 1, (
            "the whole spin is 1.57 rad"
        )


async def test_the_base_stops_when_the_navigator_dies_on_the_way(rig, server):
    """The controller server would follow its last path to the end."""
    started = await server.ok("navigate", **KITCHEN, wait_sec=0)
    await true_state(rig, lambda state: state["vx"] > 0.2)
    nodes_of(rig.ros, "bt_navigator")[0].kill()
    await server.call("stop")
    assert not (await outcome(server, started))["success"]
    assert (await true_state(rig, is_still))["x"] < 3


async def test_an_inactive_navigator_is_no_success(rig, server):
    deactivate = {"transition": {"id": 4}}
    token = (await server.call("call_service", service="/bt_navigator/change_state", args=deactivate)).get(
        "confirm_token"
    )
    if token:
        await server.ok(
            "call_service", service="/bt_navigator/change_state", args=deactivate, confirm_token=token
        )
    result = await outcome(server, await server.call("navigate", **KITCHEN))
    assert (result["success"], "active" in result["error"] + result["remediation"]) == (False, True), result
    assert (await rig.command("state"))["x"] == 0


async def test_it_docks_and_undocks(rig, server):
    require(2, "opennav_docking")
    await rig.command("charger", x=CHARGER[0], y=CHARGER[1])
    await launch(rig.ros, HERE / "docking.launch.xml")
    log = rig.ros.folder / "launch.log"
    await until(lambda: log.read_text().count("Managed nodes are active") == 2, "the server", START_SEC)

    async def stays():
        """Away from a dock, `undock` moves nothing, but it needs the server and the battery."""
        return (await server.call("undock"))["success"]

    await until(stays, "Reins to find both", START_SEC)
    for tool, point, is_charging in (("dock", CHARGER, True), ("undock", STAGING, False)):
        result = await outcome(server, await server.call(tool))
        assert (result["success"], result.get("charging")) == (True, is_charging), result
        state = await rig.command("state")
        assert (is_still(state), state["charging"]) == (True, is_charging)
        assert math.dist((state["x"], state["y"]), point) < 0.15

    # With its back to the dock it must turn where it stands. The docking server would drive a loop.
    turning = await server.ok("move", direction="rotate_left", angle_deg=170)
    assert (await outcome(server, turning))["success"]
    started = await server.ok("dock", wait_sec=0)
    state = await true_state(rig, lambda state: math.cos(state["yaw"]) > 0.8, "it to face the dock")
    assert math.dist((state["x"], state["y"]), STAGING) < 0.15
    assert (await outcome(server, started))["success"]
    assert (await rig.command("state"))["charging"]
