"""Stops that meet a graph or a link that is changing."""

import asyncio
import random
import time
from functools import partial

import pytest

from reins_mcp.components.base.drive import Drive
from reins_mcp.errors import DeadlineError, RobotError
from tests.rules import virtual_time
from tests.rules.carrier import MemorySession
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.controllers import Gimbal, JointController
from tests.rules.stand_ins.site import Site
from tests.rules.stand_ins.vehicles import Base

LIFT = partial(JointController, stem="lift", quantity="position", count=1)
RAISING = {"topic": "/lift_controller/commands", "message": {"data": [1.0]}, "duration_sec": 5}


@pytest.fixture
def slow_discovery(monkeypatch):
    monkeypatch.setattr(MemorySession, "discovery_sec", 3)


@scenario(Base)
async def test_a_stop_does_not_wait_for_discovery_to_end(graph, server, slow_discovery):
    graph.act(graph.parts[0].drive_from_elsewhere)
    asked = time.monotonic()
    assert (await server.ok("stop"))["stopped"] is True
    assert graph.record.received[0].time - asked < 0.1


@scenario(Base)
async def test_a_stop_stands_when_the_graph_cannot_be_listed_again(graph, server):
    async def fail():
        raise RobotError("The listing failed.")

    graph.act(graph.parts[0].drive_from_elsewhere)
    graph.networks["server"].session.topics = fail
    assert (await server.ok("stop"))["stopped"] is True
    assert not any(graph.parts[0].command)


@scenario(Base)
async def test_a_stop_is_judged_by_rest_when_its_subscribers_cannot_be_listed(graph, server):
    async def fail(_):
        raise RobotError("The listing failed.")

    await server.ok("get_capabilities")
    graph.act(graph.parts[0].drive_from_elsewhere)
    graph.networks["server"].session.endpoints_of = fail
    assert (await server.ok("stop"))["stopped"] is True
    assert not any(graph.parts[0].command)
    assert not server.host.robot.link.owed_names


@scenario(Base, Gimbal)
async def test_a_base_that_leaves_the_graph_in_mid_move_is_counted_once(graph, server):
    moving = server.approved("move", direction="forward", distance_m=3, timeout_sec=2)
    assert not (await during(graph, moving, graph.begin_fault, "unsubscribed", "/cmd_vel", 60))["success"]
    await asyncio.sleep(25)
    assert (await server.call("stop", {}))["at_rest"] == {"base": False, "gimbal": True}


@scenario(sites={"/old": [Base]})
async def test_a_base_that_has_left_is_told_from_the_one_that_took_its_name(graph, server):
    graph.act(graph.parts[0].drive_from_elsewhere)
    graph.begin_fault("unsubscribed", "/old/cmd_vel", 60)
    Base(Site(graph, "/new", random.Random(0)))
    await asyncio.sleep(5)
    assert (await server.call("stop", {}))["at_rest"]["/old/cmd_vel"] is False


@scenario(Base)
async def test_an_owed_stop_outlives_a_session_that_is_lost_at_once(graph, server):
    network = graph.networks["server"]

    async def open_and_lose():
        del network.open
        session = await network.open()
        session.lose("It was lost again.")
        return session

    network.open = open_and_lose
    moving = server.approved("move", direction="forward", distance_m=3)
    await during(graph, moving, partial(network.drop, 0, holder_is_on_robot=False))
    await asyncio.sleep(10)
    assert "open" not in vars(network)
    assert not any(graph.parts[0].command)


@scenario(LIFT)
async def test_a_lease_s_holder_that_answers_late_is_asked_one_thing_at_a_time(graph, server):
    session, asked = graph.networks["server"].session, []

    async def slow(*_):
        asked.append(time.monotonic())
        await asyncio.sleep(0.3)
        raise DeadlineError("The holder did not answer.")

    started = await server.ok("publish_message", **RAISING, wait_sec=0.5)
    session.set_stop = slow
    await asyncio.sleep(0.2)
    await server.call("cancel_command", {"command_id": started["command_id"]})
    await server.fails("CANCELLED", "", "get_command_status", command_id=started["command_id"])
    assert len(asked) == 1
    assert commands(graph)[-1]["data"][0] < 1


def with_a_clock(site):
    site.graph.stream(
        "/simulator", "/clock", "rosgraph_msgs/msg/Clock", lambda: {"clock": site.graph.stamp()}
    )


@scenario(Base, with_a_clock)
async def test_a_silent_clock_keeps_a_base_still(graph, server):
    graph.begin_fault("silent", "/clock", 100)
    await server.fails("ROBOT_NOT_READY", "paused", "move", direction="forward", distance_m=1)
    assert not commands(graph)


@scenario(Base, with_a_clock)
async def test_a_simulated_clock_stands_while_the_link_is_down(graph, server):
    clock = await server.host.robot.clock()
    before = clock.now()
    graph.networks["server"].drop(5, holder_is_on_robot=False)
    await asyncio.sleep(1)
    assert clock.now() == before


@pytest.mark.parametrize(("owner", "method"), [(Drive, "monitor"), (MemorySession, "renew")])
@scenario(Base)
async def test_no_write_follows_a_freeze_that_comes_after_its_checks(
    graph, server, monkeypatch, owner, method
):
    original, before = getattr(owner, method), []

    def freezing(self):
        original(self)
        if not before and len(commands(graph)) > 3:
            before.append(len(commands(graph)))
            virtual_time.freeze(2)

    monkeypatch.setattr(owner, method, freezing)
    answer = await server.call("move", {"direction": "forward", "distance_m": 1})
    assert (answer["stop_reason"], [len(commands(graph))]) == ("lease_lapsed", before)
