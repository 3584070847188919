"""Moving a chassis by velocity, and what its interlocks forbid."""

import pytest

from tests.support.chassis import (
    CANCEL,
    ZERO,
    as_another_client,
    confirmed,
    speeds,
    until_cancelled,
    until_status,
    writes,
)
from tests.support.robots import until_moving

pytestmark = pytest.mark.xdist_group("yunji-interlocks")

MOTIONS = (
    ("move", {"direction": "forward", "distance_m": 0.2}),
    ("move", {"direction": "rotate_left", "duration_sec": 1}),
    ("navigate", {"place": "kitchen"}),
)


async def test_a_measured_move(rig, server):
    await server.ok("move", direction="forward", distance_m=0.3)
    assert (await rig.command("state"))["x"] == pytest.approx(0.3, abs=0.01)
    await server.ok("move", direction="rotate_right", angle_deg=30)
    assert (await rig.command("state"))["yaw"] == pytest.approx(-0.524, abs=0.018)
    assert max(abs(linear) for linear, _ in speeds(rig)) <= 0.2
    assert max(abs(angular) for _, angular in speeds(rig)) <= 0.4
    assert writes(rig)[-1] == ZERO


async def test_what_is_too_fast_too_long_or_sideways(rig, server):
    await server.fails("SAFETY_REJECTED", "move", direction="forward", distance_m=1, speed_mps=0.21)
    await server.fails("SAFETY_REJECTED", "move", direction="rotate_left", duration_sec=1, speed_rps=0.41)
    await server.fails("SAFETY_REJECTED", "move", direction="forward", duration_sec=2.1)
    await server.fails("CAPABILITY_UNAVAILABLE", "move", direction="left", distance_m=0.1)
    assert not writes(rig)


@pytest.mark.parametrize(
    ("order", "arguments", "shown", "code"),
    [
        ("estop", {"soft": True}, {"soft_estop_state": True}, "SAFETY_REJECTED"),
        ("estop", {"hard": True}, {"hard_estop_state": True}, "SAFETY_REJECTED"),
        ("battery", {"percent": 14}, {"power_percent": 14}, "SAFETY_REJECTED"),
        ("fault", {"code": "00000100"}, {"error_code": "00000100"}, "ROBOT_NOT_READY"),
    ],
)
async def test_nothing_moves_under_an_interlock_but_a_stop_is_sent(
    rig, server, order, arguments, shown, code
):
    await rig.command(order, **arguments)
    await until_status(server, **shown)
    for tool, motion in MOTIONS:
        await server.fails(code, tool, **motion)
    assert not writes(rig)
    assert (await server.ok("stop"))["stopped"] is True
    assert {CANCEL[0], ZERO[0]} == {path for path, _ in writes(rig)}


async def test_stop_ends_another_clients_goal_and_nothing_starts_beside_it(rig, server):
    await as_another_client(rig, "/api/move", marker="kitchen")
    await until_status(server, move_status="running")
    for tool, motion in MOTIONS:
        await server.fails("BUSY", tool, **motion)
    assert writes(rig) == [("/api/move", {"marker": "kitchen"})]
    await until_moving(rig)
    result = await server.ok("stop")
    assert (result["cancelled"], result["stopped"]) == ([], True)
    assert (await rig.command("state"))["move_status"] == "canceled"


async def test_the_emergency_stop_and_its_release_each_follow_a_cancel_and_a_zero(rig, server):
    await as_another_client(rig, "/api/move", marker="kitchen")
    await until_moving(rig)
    result = await server.ok("emergency_stop")
    assert (result["stopped"], result["chassis_emergency_stop"]) == (True, True)
    assert "slope" in result["warnings"][0]
    before = writes(rig)[: writes(rig).index(("/api/estop", {"flag": "true"}))]
    assert CANCEL in before
    assert ZERO in before

    await rig.command("estop", hard=True)
    refusal = await server.fails("SAFETY_REJECTED", "release_emergency_stop")
    assert refusal["rule"] == "hardware_emergency_stop"
    await rig.command("estop", hard=False)
    assert (await rig.command("state"))["soft"]
    assert (await confirmed(server, "release_emergency_stop"))["released"]
    assert not (await rig.command("state"))["soft"]


async def test_a_release_does_not_resume_a_task_that_another_client_paused(rig, server):
    await as_another_client(rig, "/api/move", marker="kitchen")
    await as_another_client(rig, "/api/estop", flag=True)
    await until_status(server, move_status="running")
    assert (await confirmed(server, "release_emergency_stop"))["released"]
    assert writes(rig)[2:4] == [CANCEL, ZERO]
    assert writes(rig)[-1] == ("/api/estop", {"flag": "false"})
    await until_cancelled(rig)


async def test_the_button_ends_a_move(rig, server):
    started = await server.ok("move", direction="forward", distance_m=1.5, wait_sec=0)
    await until_moving(rig)
    await rig.command("estop", hard=True)
    result = await server.call("get_command_status", command_id=started["command_id"], wait_sec=30)
    assert (result["state"], result["stop_reason"]) == ("SAFETY_STOP", "emergency_stop")
    assert result["stopped"] is True
