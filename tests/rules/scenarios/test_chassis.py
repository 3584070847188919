"""A Yunji chassis whose status contradicts its answers."""

import asyncio
from functools import partial

import pytest

from reins_mcp.errors import RobotError
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.vehicles import Chassis

chassis = partial(scenario, Chassis, scheme="yunji")
STATUS = "/api/robot_status"


def showing(graph, **changes):
    graph.alter(STATUS, lambda status: status | changes)


def refusing(graph, refused):
    answer = graph.parts[0].answer

    def refuse(path, parameters):
        if path == refused:
            raise RobotError(f"{path} failed.")
        return answer(path, parameters)

    graph.parts[0].answer = refuse


def answering(graph, **changes):
    """Both the stream of statuses and the query show these."""
    answer = graph.parts[0].answer
    graph.parts[0].answer = lambda path, given: answer(path, given) | (changes if path == STATUS else {})
    showing(graph, **changes)


@chassis()
async def test_a_refused_velocity_is_explained_by_a_status_that_is_not_yet_streamed(graph, server):
    async def refuse(write, command):
        graph.parts[0].answer = lambda path, given: answer(path, given) | {"hard_estop_state": True}
        raise RobotError("REQUEST_DENIED")

    answer, graph.networks["server"].session.publish = graph.parts[0].answer, refuse
    await server.fails("SAFETY_STOP", "hardware emergency stop", "move", direction="forward", distance_m=1)


@chassis()
async def test_an_emergency_stop_that_does_not_show_is_a_failure(graph, server):
    answering(graph, soft_estop_state=False)
    answer = await server.fails("ROBOT_ERROR", "does not show it as on", "emergency_stop")
    assert (answer["latched"], answer["chassis_emergency_stop"]) == (True, False)


@pytest.mark.parametrize(
    ("shown", "words"),
    [({"move_status": "running"}, "still has a task"), ({"soft_estop_state": True}, "still shows")],
)
@chassis()
async def test_a_release_that_does_not_show_leaves_the_latch_set(graph, server, shown, words):
    await server.ok("emergency_stop")
    answering(graph, **shown)
    assert (await server.fails("ROBOT_ERROR", words, "release_emergency_stop"))["latched"]
    assert bool(commands(graph, "/api/estop")) == ("soft_estop_state" in shown)


@chassis()
async def test_a_chassis_that_is_rolling_gets_no_goal(graph, server):
    graph.begin_fault("slipping", "/chassis", 10)
    await server.fails("BUSY", "already moving", "navigate", x=1, y=0)
    assert not commands(graph)


@chassis()
async def test_a_change_of_floor_ends_a_navigation(graph, server):
    going = server.fails("SAFETY_STOP", "floor 2", "navigate", x=2, y=0)
    await during(graph, going, partial(showing, graph, current_floor=2))
    assert graph.parts[0].x < 0.2
    assert not any(graph.parts[0].command)


@chassis(safety={"sensor_stale_sec": 10, "odom_stale_sec": 10})
async def test_a_navigation_outlasts_a_gap_in_the_status_and_a_path_that_is_not_told(graph, server):
    refusing(graph, "/api/get_planned_path")
    await during(graph, server.ok("navigate", x=1, y=0), graph.begin_fault, "silent", STATUS, 4)
    assert graph.parts[0].x == pytest.approx(1, abs=0.1)


@chassis()
async def test_a_task_that_the_status_never_shows_is_cancelled_and_judged_by_the_pose(graph, server):
    answering(graph, task_id="", move_status="succeeded")
    answer = await server.fails("ROBOT_ERROR", "from its goal", "navigate", x=3, y=0)
    assert (answer["stop_reason"], graph.parts[0].command[0]) == ("missed_goal", 0)


@chassis()
async def test_a_task_that_outlives_its_cancel_is_not_called_stopped(graph, server):
    going = server.fails("ROBOT_ERROR", "still moving", "navigate", x=3, y=0, timeout_sec=1)
    answer = await during(graph, going, partial(answering, graph, move_status="running"))
    assert answer["stopped"] is False


@chassis()
async def test_a_status_that_cannot_be_read_leaves_rest_unknown(graph, server):
    def fail():
        refusing(graph, STATUS)
        graph.begin_fault("silent", STATUS, 100)

    going = asyncio.ensure_future(server.approved("navigate", x=3, y=0))
    answer = await during(graph, going, fail)
    assert (answer["success"], answer["stopped"]) == (False, None)
    assert not any(graph.parts[0].command)
