"""Approval and the operator's commands, as an agent and a person meet them."""

import pytest
from mcp_types import ElicitResult

from tests.support.client import configuration, reins, run_cli, write_configuration
from tests.support.robots import motions, twist, until_moving, until_stopped
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("approval")

NUDGE = {"direction": "rotate_left", "angle_deg": 5}


@pytest.fixture(scope="module")
async def simulator(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("sim")) as rig:
        yield rig


@pytest.fixture
async def rig(simulator):
    await simulator.command("reset")
    return simulator


async def pending(server, tool="move", **arguments):
    result = await server.client.call_tool(tool, arguments)
    assert not result.is_error
    assert result.structured_content["error_code"] == "PENDING_CONFIRMATION"
    return result.structured_content


async def test_only_a_person_at_a_terminal_makes_a_token_good_and_only_once(rig, tmp_path):
    async with reins(rig, tmp_path, mode="real") as server:
        asked = await pending(server, **NUDGE)
        token = asked["confirm_token"]
        assert "Turn the base left by 5°" in asked["summary"]
        assert "Never run it yourself" in asked["remediation"]
        await pending(server, **NUDGE, confirm_token=token)
        status, output = await server.operator("approve", token)
        assert (status, "needs a terminal" in output) == (2, True)
        await server.fails("PERMISSION_DENIED", "move", **NUDGE, confirm_token="AAAAAA")

        status, output = await server.operator("approve", typed="y\n")
        assert (status, asked["summary"] in output) == (0, True)
        await server.fails(
            "PERMISSION_DENIED", "move", direction="rotate_left", angle_deg=50, confirm_token=token
        )
        assert not rig.received()

        await server.ok("move", **NUDGE, confirm_token=token)
        sent = len(motions(rig))
        await server.fails("PERMISSION_DENIED", "move", **NUDGE, confirm_token=token)
        assert 0 < sent == len(motions(rig))
        events = [(entry["event"], entry.get("by")) for entry in server.audit()]
        assert events.index(("approval", "the operator")) < events.index(("decision", "the operator"))
        assert (await server.resource("robot://audit"))["entries"][0]["decision"] == "refused"


async def test_no_and_deny_and_a_moved_robot_each_void_a_token(rig, tmp_path):
    async with reins(rig, tmp_path, mode="real") as server:
        token = (await pending(server, **NUDGE))["confirm_token"]
        assert (await server.operator("approve", token, typed="\n"))[0] == 1
        await server.fails("PERMISSION_DENIED", "move", **NUDGE, confirm_token=token)

        token = (await pending(server, **NUDGE))["confirm_token"]
        assert (await server.operator("deny", token))[0] == 0
        await server.fails("PERMISSION_DENIED", "move", **NUDGE, confirm_token=token)

        token = (await pending(server, **NUDGE))["confirm_token"]
        await server.operator("approve", token, typed="y\n")
        await rig.command("teleport", x=0.5, y=0, yaw=0)

        async def has_seen_it():
            state = await server.ok("get_state")
            return state["pose"]["x"] > 0.4 and not state["is_moving"]

        await until(has_seen_it)
        assert (
            "changed"
            in (await server.fails("PERMISSION_DENIED", "move", **NUDGE, confirm_token=token))["error"]
        )
    assert not rig.received()


async def test_a_grant_covers_later_moves_until_the_operator_stops_the_robot(rig, tmp_path):
    async with reins(rig, tmp_path, mode="real") as server:
        await pending(server, **NUDGE)
        status, output = await server.operator("approve", "--for", "10m", typed="y\n")
        assert (status, "all base moves for 10 minutes" in output) == (0, True)
        started = await server.ok("move", direction="rotate_right", angle_deg=1000, wait_sec=0)
        await until_moving(rig)
        status, output = await server.operator("stop")
        assert (status, "measured at rest" in output, started["command_id"] in output) == (0, True, True)
        await until_stopped(rig)
        await pending(server, **NUDGE)


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
async def test_only_a_form_that_says_yes_lets_the_call_go_on(rig, tmp_path, protocol):
    async def fill_in(context, params):
        forms.append(params)
        return answers.pop(0)

    refusals = [("decline", None), ("cancel", None), ("accept", {}), ("accept", {"approve": False})]
    answers = [ElicitResult(action=a, content=c) for a, c in (*refusals, ("accept", {"approve": True}))]
    forms = []
    async with reins(
        rig, tmp_path, mode="real", client={"mode": protocol, "elicitation_callback": fill_in}
    ) as server:
        assert (server.client.protocol_version == "2026-07-28") == (protocol == "auto")
        for _ in refusals:
            await pending(server, **NUDGE)
        assert not rig.received()
        await server.ok("move", **NUDGE)
    assert motions(rig)
    assert len(forms) == 5
    assert forms[0].requested_schema["required"] == ["approve"]
    assert "Turn the base left" in forms[0].message


async def test_readonly_writes_nothing_but_stops_a_robot_that_another_left_driving(rig, tmp_path):
    await rig.command("rival", vx=0.1)
    await until_moving(rig)
    async with reins(rig, tmp_path, mode="readonly") as server:
        result = await server.fails("ROBOT_ERROR", "stop")
        assert result["stopped"] is False
        await rig.command("rival", vx=None)
        await server.fails("PERMISSION_DENIED", "move", **NUDGE)
        await server.fails("PERMISSION_DENIED", "publish_message", topic="/cmd_vel", message=twist(rig))
        assert (await server.ok("stop"))["stopped"] is True
    await until_stopped(rig)
    assert {velocity[1:] for velocity in motions(rig)} == {(0.1, 0, 0)}


async def test_the_emergency_stop_outlasts_the_server_and_its_release_is_gated(rig, tmp_path):
    async with reins(rig, tmp_path) as server:
        started = await server.ok("move", direction="rotate_left", angle_deg=1000, wait_sec=0)
        await until_moving(rig)
        assert (await server.ok("emergency_stop"))["stopped"] is True
        ended = await server.fails("SAFETY_STOP", "get_command_status", command_id=started["command_id"])
        assert ended["stop_reason"] == "emergency_stop"
    sent = len(motions(rig))
    async with reins(rig, tmp_path) as server:
        assert (await server.fails("SAFETY_REJECTED", "move", **NUDGE))["rule"] == "emergency_stop"
        token = (await pending(server, "release_emergency_stop"))["confirm_token"]
        assert (await server.ok("get_state"))["emergency_stop"] is True
        assert (await server.ok("release_emergency_stop", confirm_token=token))["latched"] is False
        assert len(motions(rig)) == sent
        await server.ok("move", **NUDGE)


async def test_a_gated_call_asks_on_its_own_terminal(rig, tmp_path, home):
    config = write_configuration(tmp_path, configuration(rig, mode="real"))
    words = (
        "call",
        "move",
        '{"direction": "rotate_left", "angle_deg": 5, "wait_sec": 0}',
        "--config",
        config,
    )
    status, output = await run_cli(*words, home=home)
    assert (status, "PENDING_CONFIRMATION" in output) == (1, True)
    status, output = await run_cli(*words, home=home, typed="n\n")
    assert (status, "PERMISSION_DENIED" in output) == (1, True)
    assert not rig.received()
    status, output = await run_cli(*words, home=home, typed="y\n")
    assert (status, '"state": "SUCCEEDED"' in output) == (0, True)
    assert motions(rig)
