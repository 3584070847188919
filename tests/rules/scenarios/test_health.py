"""Lifecycle nodes, /diagnostics, sensors that only repeat themselves, and bandwidth."""

import asyncio

import pytest

from tests.rules.scenario import commands, scenario
from tests.rules.stand_ins.errands import Lamp
from tests.rules.stand_ins.vehicles import Base


def with_a_lamp(site):
    site.graph.lamp = Lamp(Base(site))


@scenario(with_a_lamp)
async def test_a_mission_that_has_changed_a_node_s_state_does_not_claim_rest(graph, server):
    turn = {"tool": "move", "arguments": {"direction": "rotate_left", "angle_deg": 5}}
    change = {"tool": "set_node_state", "arguments": {"node": "/lamp", "state": "restart"}}
    look = {"tool": "get_state"}
    assert (await server.ok("run_mission", steps=[turn, look]))["stopped"] is True
    assert (await server.ok("run_mission", steps=[turn, change]))["stopped"] is None


async def finding(server, name):
    await asyncio.sleep(2)  # Until the last look at the graph is old.
    return next(each for each in (await server.ok("preflight"))["checks"] if each["name"] == name)


@pytest.mark.parametrize(
    ("before", "wanted", "sent", "after"),
    [
        ("active", "unconfigured", [4, 2], "unconfigured"),
        ("unconfigured", "active", [1, 3], "active"),
        ("inactive", "inactive", [], "inactive"),
        ("active", "restart", [4, 2, 1, 3], "active"),
    ],
)
@scenario(with_a_lamp)
async def test_a_node_is_taken_through_each_transition_and_read_back(
    graph, server, before, wanted, sent, after
):
    graph.lamp.state = before
    assert (
        (await server.ok("set_node_state", node="lamp", state=wanted))["state"] == after == graph.lamp.state
    )
    assert [request["transition"]["id"] for request in commands(graph)] == sent


@scenario(with_a_lamp)
async def test_a_state_that_is_not_reached_is_a_failure(graph, server):
    lamp, activating = graph.lamp, {"node": "/lamp", "state": "active"}
    lamp.state, lamp.failing = "unconfigured", {3}
    assert (await server.fails("ROBOT_ERROR", "failed to activate", "set_node_state", **activating))[
        "state"
    ] == "inactive"
    assert (await finding(server, "lifecycle"))["detail"] == "/lamp is inactive."
    lamp.failing, lamp.relapses = set(), True
    await server.fails("ROBOT_ERROR", "but is inactive", "set_node_state", **activating)
    lamp.state = "finalized"
    await server.fails("ROBOT_NOT_READY", "finalized", "set_node_state", **activating)
    await server.fails("NOT_FOUND", "Did you mean /lamp", "set_node_state", node="/lmap", state="active")


@scenario(with_a_lamp)
async def test_no_node_is_changed_under_a_motion(graph, server):
    await server.ok("move", direction="forward", distance_m=2, wait_sec=1)
    await server.fails("BUSY", "is using", "set_node_state", node="/lamp", state="inactive")
    assert graph.lamp.state == "active"


@pytest.mark.parametrize(("level", "status"), [(0, "pass"), (1, "warn"), (b"\x02", "fail"), (3, "warn")])
@scenario(Base)
async def test_diagnostics_are_judged_by_their_worst_level(graph, server, level, status):
    entries = [
        {"name": "Power", "level": 0, "message": "OK"},
        {"name": "Motor", "level": level, "message": "Hot"},
    ]
    graph.stream(
        "/driver", "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", lambda: {"status": entries}
    )
    found = await finding(server, "diagnostics")
    assert (found["status"], "Motor says 'Hot'" in found["detail"]) == (status, status != "pass")


@scenario(Base)
async def test_a_sensor_that_repeats_one_stamp_fails(graph, server):
    header = graph.header()
    graph.stream("/imu", "/imu", "sensor_msgs/msg/Imu", lambda: {"header": header})
    graph.stream("/sonar", "/sonar", "sensor_msgs/msg/Range", lambda: {"header": graph.header()})
    found = await finding(server, "all_sensors")
    assert (found["status"], found["detail"]) == ("fail", "Silent, or repeating one stamp: /imu.")


@scenario(Base)
async def test_bandwidth_is_the_rate_times_the_serialized_size(graph, server):
    # A dimension's label, size and stride; the offset; and 100 doubles. Each array and text has its length.
    array = {
        "layout": {"dim": [{"label": "row", "size": 1, "stride": 1}], "data_offset": 0},
        "data": [0.5] * 100,
    }
    graph.stream("/talker", "/numbers", "std_msgs/msg/Float64MultiArray", lambda: array)
    info = await server.ok("get_topic_info", topic="/numbers")
    assert info["bandwidth_bytes_per_sec"] == pytest.approx(10 * (4 + 7 + 8 + 4 + 4 + 800), rel=0.02)
