"""wait_for, in virtual time."""

import asyncio
import math
import time

import pytest

from tests.rules.scenario import scenario
from tests.rules.stand_ins.vehicles import Base

LEVEL = {"topic": "/level", "field": "data"}


def offer(graph, value_at, kind="Float32"):
    began = time.monotonic()
    graph.stream(
        "/gauge", "/level", f"std_msgs/msg/{kind}", lambda: {"data": value_at(time.monotonic() - began)}
    )


@pytest.mark.parametrize(
    ("condition", "seconds"),
    [({"above": 50}, 50), ({"above": 3, "below": 9, "for_sec": 4}, 7), ({"below": 2}, 0)],
    ids=str,
)
@scenario(Base)
async def test_it_returns_when_the_condition_has_held(graph, server, condition, seconds):
    offer(graph, lambda t: t)
    result = await server.ok("wait_for", **LEVEL, **condition, timeout_sec=100)
    assert (result["value"], result["waited_sec"]) == pytest.approx((seconds, seconds), abs=0.7)


@pytest.mark.parametrize(
    ("value", "equals", "is_met"),
    [
        (0.10000000149, 0.1, True),
        (0.11, 0.1, False),
        (3, "3", True),
        (10**9 + 1, 10**9, False),
        (False, False, True),
        (True, "False", False),
        ("docked", "docked", True),
        ("3", 3, True),
        (math.nan, 0, False),
        (None, 0, False),
    ],
)
@scenario(Base)
async def test_equality(graph, server, value, equals, is_met):
    offer(graph, lambda _: value)
    result = await server.approved("wait_for", **LEVEL, equals=equals, timeout_sec=2)
    assert result.get("error_code") == (None if is_met else "TIMEOUT")


@scenario(Base)
async def test_a_value_that_keeps_dipping_has_not_held(graph, server):
    offer(graph, lambda t: float(t % 3 > 0.5))
    await server.fails("TIMEOUT", "above 0.5 for 3 s", "wait_for", **LEVEL, above=0.5, for_sec=3)


@scenario(Base)
async def test_a_sensor_that_falls_silent_or_repeats_itself_proves_nothing(graph, server):
    at_rest = {
        "topic": "/odom",
        "field": "twist.twist.linear.x",
        "below": 0.01,
        "for_sec": 4,
        "timeout_sec": 9,
    }
    await server.ok("wait_for", **at_rest)
    asyncio.get_running_loop().call_later(1, graph.begin_fault, "silent", "/odom", 9)
    assert (await server.fails("TIMEOUT", "fallen silent", "wait_for", **at_rest))["stale"]
    frozen = graph.parts[0].odometry()
    graph.alter("/odom", lambda _: frozen)
    await server.fails("TIMEOUT", "fallen silent", "wait_for", **at_rest)


@scenario(Base)
async def test_a_latched_value_holds_and_a_silent_topic_is_named(graph, server):
    graph.latch("/gauge", "/level", "std_msgs/msg/Bool", {"data": True})
    graph.stream("/gauge", "/silent", "std_msgs/msg/Bool")
    assert (await server.ok("wait_for", **LEVEL, equals=True, for_sec=2))["waited_sec"] == pytest.approx(
        2, abs=0.3
    )
    await server.fails("TIMEOUT", "gave no message", "wait_for", topic="/silent", field="data", equals=True)


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("Give either", {}),
        ("Give either", {"equals": 1, "above": 0}),
        ("No value is", {"above": 2, "below": 1}),
        ("less than timeout_sec", {"above": 0, "for_sec": 30}),
        ("no field", {"above": 0, "field": "twist.linear.x"}),
        ("not a single value", {"above": 0, "field": "twist"}),
        ("takes only equals", {"above": 0, "field": "child_frame_id"}),
        ("never equals", {"equals": "fast"}),
    ],
)
@scenario(Base)
async def test_a_condition_that_cannot_hold_is_refused_at_once(graph, server, words, arguments):
    began, given = time.monotonic(), {"topic": "/odom", "field": "twist.twist.linear.x"} | arguments
    await server.fails("INVALID_ARGUMENT", words, "wait_for", **given)
    assert time.monotonic() - began < 3
