"""Loops as ros_control has them, tuned from end to end and judged by a step that the test gives."""

import asyncio
import math
from functools import partial

import pytest

from benchmarks.friction import SERVO_LOOP, tune_gimbal, tune_servo
from reins_mcp.sim.gimbal.axis import Motor
from tests.rules.scenario import commands, scenario
from tests.rules.stand_ins.motors import GimbalYaw, JointLoop

SERVO = partial(JointLoop, quantity="velocity", gains={"p": 0.05})


@pytest.mark.no_cover
@pytest.mark.parametrize("effort", [3.0, 100.0], ids=["a limit cuts the kick", "none does"])
def test_a_position_loop_around_an_inertia_is_improved(effort):
    result, before, after = tune_servo(effort=effort)
    assert (result["kept"], after < 0.6 * before) == (True, True), result


def test_a_motor_that_its_friction_holds_is_improved():
    result, before, after = tune_gimbal(Motor(0.01, 0.54))
    assert (result["kept"], after < 0.6 * before) == (True, True), result


@scenario(SERVO, ros_version=1)
async def test_clamps_that_are_infinite_are_left_as_they_are(graph, server):
    gains = graph.parts[0].pid.gains
    unclamped = {"i_clamp_min": -math.inf, "i_clamp_max": math.inf}
    graph.declare_reconfigurable("/servo/pid", p=0.05, i=0.0, d=0.0, **unclamped)
    assert (await server.ok("tune_pid", loop=SERVO_LOOP, amplitude=1, wait_sec=200))["kept"]
    assert gains["i"] > 0
    assert gains | unclamped == gains


class Loaded(JointLoop):
    """A speed loop that has long run with a steady error, so the integral of its error is large."""

    fastest = 0.0

    def __init__(self, site, gains):
        super().__init__(site, "velocity", gains)
        self.pid._integral = 500.0

    def cycle(self):
        super().cycle()
        self.fastest = max(self.fastest, abs(self.joint.speed))


WIDE = {"i_clamp_min": -5.0, "i_clamp_max": 5.0}


async def tunes_without_a_kick(graph, server):
    answer = await server.approved("tune_pid", loop=SERVO_LOOP, amplitude=1, wait_sec=200)
    assert graph.parts[0].fastest < 2
    assert answer["kept"], answer
    assert graph.parts[0].pid.gains | answer["gains"]["/servo/pid"] == graph.parts[0].pid.gains
    assert graph.parts[0].pid.gains["i_clamp_max"] == 5


@scenario(partial(Loaded, gains={"p": 0.05, "antiwindup": True, **WIDE}), ros_version=1)
async def test_error_that_built_up_while_i_was_0_gives_no_kick(graph, server):
    await tunes_without_a_kick(graph, server)


@scenario(partial(Loaded, gains={"p": 0.05, "i": 1e-5, "antiwindup": True, **WIDE}), ros_version=1)
async def test_raising_a_small_i_does_not_multiply_the_stored_term(graph, server):
    await tunes_without_a_kick(graph, server)


@scenario(partial(Loaded, gains={"p": 0.05, **WIDE}), ros_version=1, safety={"sensor_stale_sec": 5})
async def test_the_clamps_are_not_opened_for_a_new_i_while_the_controller_is_silent(graph, server):
    gains = graph.parts[0].pid.gains
    before = dict(gains)
    started = await server.ok("tune_pid", loop=SERVO_LOOP, amplitude=1, wait_sec=0)
    while not gains["i"]:  # noqa: ASYNC110
        await asyncio.sleep(0.001)
    graph.parts[0].states = dict
    await server.fails(
        "ROBOT_ERROR", "fell silent", "get_command_status", command_id=started["command_id"], wait_sec=60
    )
    assert (commands(graph, "/servo/pid/i_clamp_max"), gains) == ([{"value": 0}], before)


@scenario(SERVO, ros_version=1)
async def test_a_stopped_controller_gets_no_signal(graph, server):
    await server.ok("switch_controller", stop_controllers=["servo"])
    signal = {"field": "data", "waveform": "step", "amplitude": 1, "duration_sec": 1}
    await server.fails(
        "ROBOT_NOT_READY", "servo is stopped", "inject_signal", topic="/servo/command", **signal
    )
    assert not commands(graph, "/servo/command")


def lifecycle_node(site):
    """It is unconfigured, and dies of any transition but the one that it offers."""
    offered = {"available_transitions": [{"transition": {"id": 1, "label": "configure"}}]}
    services = "lifecycle_msgs/srv"
    site.graph.serve(
        "/lamp", "/lamp/get_available_transitions", f"{services}/GetAvailableTransitions", lambda _: offered
    )
    site.graph.parts[0].service(
        "/lamp", "/lamp/change_state", f"{services}/ChangeState", "unknown", lambda _: {"success": True}
    )


@scenario(SERVO, lifecycle_node)
async def test_a_lifecycle_node_is_asked_only_for_a_transition_that_it_offers(graph, server):
    for wrong in ({"id": 3}, {"id": 1, "label": "activate"}):
        call = {"service": "/lamp/change_state", "args": {"transition": wrong}}
        refusal = await server.fails("INVALID_ARGUMENT", "does not offer", "call_service", **call)
        assert "configure (1)" in refusal["remediation"]
    assert not commands(graph)
    await server.ok("call_service", service="/lamp/change_state", args={"transition": {"id": 1}})
    assert len(commands(graph)) == 1


@scenario(partial(GimbalYaw, motor=Motor(0.01, 5.0)), ros_version=1)
async def test_a_seized_motor_gets_its_own_gains_back(graph, server):
    gains = graph.parts[0].axis.loops["pid"].gains
    before = dict(gains)
    answer = await server.approved("tune_pid", axis="yaw", wait_sec=300)
    assert (answer["success"], gains) == (False, before), answer
