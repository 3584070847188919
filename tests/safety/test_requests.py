"""The rules over services, actions and parameters."""

import asyncio

import pytest

from reins_mcp.errors import CommandCancelledError, PermissionDeniedError, SafetyRejectedError
from reins_mcp.links.parameters import Parameter, change_request
from reins_mcp.links.writes import Assignment, Goal, Request
from reins_mcp.safety import execution
from reins_mcp.safety.limits import check_write, has_bounds
from reins_mcp.safety.policy import decide
from reins_mcp.settings.sections import Safety, Settings
from tests.safety.jobs import caller, finished, step, without_component
from tests.support.sim import sim_robot

pytestmark = pytest.mark.xdist_group("requests")

BOUNDS = {"/robot/max_speed": {"fields": {"value": [0, 1]}}, "/count": {"fields": {"goal": [0, 100]}}}
STUBBORN = 77


def setting(ros_version, **values):
    declared = {name: Parameter(name, 0.0, "double") for name in values}
    return change_request("/robot", ros_version, declared, values)


def count_to(number):
    return Goal("/count", "actionlib/action/Test", {"goal": number})


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("safety", "rule"),
    [
        ({"bounds": BOUNDS}, "safety.bounds"),
        ({"deny": ["*/max_speed"]}, "safety.deny"),
        ({"deny": ["*/set_parameters*"]}, "safety.deny"),
        ({"allow": ["/robot/other", "*/set_parameters*"]}, "safety.allow"),
    ],
)
def test_a_parameter_meets_its_rules_inside_a_service_call(version, safety, rule):
    with pytest.raises(SafetyRejectedError) as caught:
        check_write(setting(version, other=0.0, max_speed=1.5), Safety(**safety))
    assert caught.value.data["rule"] == rule


@pytest.mark.parametrize("version", [1, 2])
def test_a_call_has_bounds_only_if_each_of_its_parameters_is(version):
    safety = Safety(bounds=BOUNDS, allow=["/robot/max_speed"])
    check_write(setting(version, max_speed=1.0), safety)
    assert has_bounds(setting(version, max_speed=1.0), safety)
    assert not has_bounds(setting(version, max_speed=1.0, other=1.0), safety)


@pytest.mark.parametrize(
    "write",
    [
        Request("/switch", "a/srv/B", {"start": ["gimbal", "Shooter_controller"]}),
        Request("/switch", "a/srv/B", {"wheels": [{"friction_speed": 3}]}),
        Goal("/go", "a/action/Balance", {}),
        setting(1, chassis_gain=1.0),
        setting(2, chassis_gain=1.0),
    ],
)
def test_a_red_line_word_is_found_anywhere_in_a_request(write):
    settings = Settings.model_validate({"target": {"mode": "sim"}})
    assert decide(step(writes=(write,)), settings, latched=False).needs == "token"


@pytest.fixture(scope="module")
async def simulator(tmp_path_factory):
    async with sim_robot("ros1", tmp_path_factory.mktemp("sim"), module="tests.support.sim_worker") as rig:
        yield rig


def pursuing(goal, accepted=None):
    async def script(handle):
        running = await handle.send_goal(goal, accepted and (lambda _: accepted.set()))
        await running.wait()

    return without_component(script, names=("/count",))


async def test_a_goal_out_of_bounds_is_not_sent(rig, open_gate):
    gate = open_gate(safety={"bounds": BOUNDS})
    assert (await finished(await gate.submit([pursuing(count_to(101))], caller())))["rule"] == "safety.bounds"
    assert not rig.received()
    assert (await finished(await gate.submit([pursuing(count_to(1))], caller())))["success"]
    assert (len(rig.received("/count/goal")), rig.received("/count/cancel")) == (1, [])


@pytest.mark.parametrize(("number", "state"), [(600, "CANCELLED"), (STUBBORN, "FAILED")])
async def test_cancelled_means_that_the_server_said_so(rig, open_gate, monkeypatch, number, state):
    if number == STUBBORN:
        monkeypatch.setattr(execution, "CONFIRM_CANCEL_SEC", 1.0)
    gate, accepted = open_gate(), asyncio.Event()
    command = await gate.submit([pursuing(count_to(number), accepted)], caller())
    await accepted.wait()
    gate.halt(CommandCancelledError("It was stopped."))
    result = await finished(command)
    assert (result["state"], result.get("stopped")) == (state, False if number == STUBBORN else None)
    assert rig.received("/count/cancel")[0]["message"]["id"].startswith("reins-")


async def test_the_handle_sets_only_the_parameter_that_was_approved(rig, open_gate):
    async def script(handle):
        await handle.set_parameter(Assignment.of("/plain/label", "right"))
        await handle.set_parameter(Assignment.of("/plain/other", "wrong"))

    gate = open_gate()
    result = await finished(await gate.submit([without_component(script, names=("/plain/label",))], caller()))
    assert result["rule"] == "intent"
    reader = await gate._writer.link.reader()
    assert [await reader.get_parameter(f"/plain/{name}") for name in ("label", "other")] == ["right", None]


async def test_only_known_reads_pass_without_the_gate(rig, open_gate):
    link = open_gate("readonly")._writer.link
    assert "/robot" in (await link.query(Request("/rosapi/nodes", "rosapi/srv/Nodes", {})))["nodes"]
    with pytest.raises(PermissionDeniedError):
        await link.query(Request("/enable", "std_srvs/srv/SetBool", {}))
    assert not rig.received("/enable")
