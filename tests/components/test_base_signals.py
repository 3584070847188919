"""A signal on a base is a base's motion, and a Twist topic that is no base's has rules of its own."""

import re

import pytest

from tests.support.nodes.models import TWIST
from tests.support.operator_console import console
from tests.support.stand_ins import (
    end_commands,
    model,
    non_zero,
    patient_reins,
    sent,
    stand_in,
    truth,
    until_zeroed,
)

pytestmark = pytest.mark.xdist_group("base-signals")

WINCH = "/winch/speed"
SIGNAL = {"topic": "/cmd_vel", "field": "linear.x", "waveform": "step"}


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    winch = model("Listener", node="/winch", topics={WINCH: TWIST})
    async with stand_in(
        "sim-ros1", tmp_path_factory.mktemp("robot"), base=model("Base"), winch=winch
    ) as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with patient_reins(rig, tmp_path_factory.mktemp("server"), mode="real") as server:
        yield server


@pytest.fixture(scope="module")
async def ask(shared_server):
    async with console(shared_server) as request:
        yield request


@pytest.fixture
async def server(rig, shared_server, ask):
    await end_commands(shared_server)
    await ask("revoke")
    await rig.command("clear")
    return shared_server


async def card(ask, asked):
    """What the console shows of a pending call."""
    token = asked["confirm_token"]
    (ticket,) = [each for each in (await ask("pending"))["pending"] if each["token"] == token]
    return ticket | await ask("preview", token=token)


async def grant_base_moves(server, ask):
    # A new call each time, since an earlier one is still approved.
    asked = await server.call("move", direction="forward", distance_m=0.1 + len(server.audit()) / 1000)
    assert (await ask("approve", token=asked["confirm_token"], grant_sec=600))["success"]


@pytest.mark.parametrize("tool", ["inject_signal", "capture_inject_sync"])
async def test_a_signal_s_card_shows_the_distance_and_the_path_that_the_base_then_drives(
    rig, server, ask, tool
):
    arguments = SIGNAL | {"amplitude": 0.15, "duration_sec": 1.6}
    if tool == "capture_inject_sync":
        arguments |= {"inject_topic": arguments.pop("topic"), "capture_topic": "/odom", "quiet_window_sec": 0}
    move = await card(ask, await server.call("move", direction="forward", distance_m=0.24))
    signal = await card(ask, await server.call(tool, **arguments))
    await ask("approve", token=signal["token"], grant_sec=0)
    start = (await truth(rig, "base"))["x"]
    await server.ok(tool, **arguments, confirm_token=signal["token"])
    assert (await truth(rig, "base"))["x"] > start
    assert max(values[0] for values in sent(rig, "/cmd_vel")) <= 0.15

    distances = [float(number) for number in re.findall(r"(\d+\.?\d*) m\b(?!/)", signal["summary"])]
    assert pytest.approx(0.24, abs=0.03) in distances, signal["summary"]
    assert signal["course"]["path"][-1] == pytest.approx(move["course"]["path"][-1], abs=0.03)
    assert signal["kind"] == move["kind"]


async def test_the_path_of_a_signal_that_drives_backward_is_drawn_backward(server, ask):
    signal = await card(ask, await server.call("inject_signal", **SIGNAL, amplitude=-0.2, duration_sec=4))
    assert signal["course"]["path"][-1][:2] == pytest.approx([-0.8, 0], abs=0.06)
    assert re.search(r"\b0\.[78]\d* m\b(?!/)", signal["summary"]), signal["summary"]


async def test_a_grant_for_base_moves_covers_a_signal_within_the_limits_of_a_move(rig, server, ask):
    await grant_base_moves(server, ask)
    for amplitude, seconds in ((0.6, 1), (0.4, 20)):
        await server.fails(
            "SAFETY_REJECTED", "inject_signal", **SIGNAL, amplitude=amplitude, duration_sec=seconds
        )
    assert non_zero(rig, "/cmd_vel") == []
    assert (await server.ok("inject_signal", **SIGNAL, amplitude=0.1, duration_sec=0.3))["stopped"] is True
    await until_zeroed(rig, "/cmd_vel")


@pytest.mark.parametrize("field", ["linear.z", "angular.x", "angular.y"])
async def test_a_base_is_not_sent_an_axis_that_it_cannot_move_in(rig, server, ask, field):
    await grant_base_moves(server, ask)
    vector, axis = field.split(".")
    results = [
        await server.call(
            "publish_message", topic="/cmd_vel", message={vector: {axis: 0.1}}, duration_sec=0.3
        ),
        await server.call("inject_signal", **SIGNAL | {"field": field}, amplitude=0.1, duration_sec=0.3),
    ]
    assert non_zero(rig, "/cmd_vel") == []
    assert {result["error_code"] for result in results} <= {"SAFETY_REJECTED", "INVALID_ARGUMENT"}


async def test_an_unknown_twist_topic_is_limited_and_zeroed_and_no_grant_covers_it(rig, server, ask):
    def haul(speed, seconds, **more):
        message = {"linear": {"x": speed}}
        return server.call("publish_message", topic=WINCH, message=message, duration_sec=seconds, **more)

    await grant_base_moves(server, ask)
    refusals = [await haul(0.6, 0.3), await haul(0.1, 11)]
    asked = await haul(0.1, 0.3)
    assert non_zero(rig, WINCH) == []
    assert [result["error_code"] for result in refusals] == ["SAFETY_REJECTED"] * 2
    assert (await card(ask, asked))["grantable"] is False

    await ask("approve", token=asked["confirm_token"], grant_sec=0)
    result = await haul(0.1, 0.3, confirm_token=asked["confirm_token"])
    await until_zeroed(rig, WINCH)
    assert non_zero(rig, WINCH)
    assert (result["success"], result.get("stopped")) == (True, None), result
