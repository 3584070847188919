"""The settings' rules over services, actions and parameters, as an agent meets them."""

import pytest

from tests.support.client import reins
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("raw-rules")

SAFETY = {
    "deny": ["/slow", "/robot/retries"],
    "bounds": {
        "/enable": {"fields": {"data": [0, 1]}, "stop": {"data": False}},
        "/count": {"fields": {"order": [0, 5]}},
        "/robot/max_speed": {"fields": {"value": [0, 1]}},
    },
}


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("sim"), module="tests.support.sim_worker") as rig:
        yield rig


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server"), safety=SAFETY) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await rig.command("reset")
    return shared_server


def by_service(name, value):
    parameters = [{"name": name, "value": {"type": 3, "double_value": value}}]
    return {"service": "/robot/set_parameters", "args": {"parameters": parameters}}


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("call_service", {"service": "slow/"}, "safety.deny"),
        ("set_param", {"param_name": "/robot:retries", "value": 1}, "safety.deny"),
        ("set_param", {"param_name": "max_speed", "node": "robot", "value": 1.5}, "safety.bounds"),
        ("set_param", {"param_name": "/robot/max_speed", "value": "1.5", "dry_run": True}, "safety.bounds"),
        ("call_service", by_service("max_speed", 1.5), "safety.bounds"),
        ("call_service", by_service("retries", 1.0), "safety.deny"),
        ("send_action_goal", {"action_name": "count", "goal": {"order": 6}}, "safety.bounds"),
        ("send_action_goal", {"action_name": "count", "goal": {"order": "6"}}, "safety.bounds"),
    ],
)
async def test_a_refusal_names_its_rule_and_sends_nothing(rig, server, tool, arguments, rule):
    assert (await server.fails("SAFETY_REJECTED", tool, **arguments))["rule"] == rule
    assert not rig.received()


async def test_a_red_line_word_in_a_request_needs_a_token(rig, server):
    asked = await server.fails("PENDING_CONFIRMATION", "call_service", **by_service("shooter_speed", 1.0))
    assert "shooter" in asked["trigger_reason"]
    assert not rig.received()


@pytest.mark.parametrize("is_stopped", [False, True])
async def test_a_service_with_a_stop_is_undone(rig, server, is_stopped):
    duration_sec = 10 if is_stopped else 0.2
    await server.ok(
        "call_service", service="/enable", args={"data": True}, duration_sec=duration_sec, wait_sec=0
    )
    await until(lambda: rig.received("/enable"))
    if is_stopped:
        assert (await server.ok("stop"))["cancelled"]
    await until(lambda: len(rig.received("/enable")) > 1)
    assert [entry["message"]["data"] for entry in rig.received("/enable")] == [True, False]

    async def is_idle():
        return not (await server.ok("get_state"))["active_commands"]

    await until(is_idle)
