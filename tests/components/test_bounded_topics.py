"""Topics that Reins knows only from `safety.bounds`, or not at all: the caller never chooses the stop."""

import pytest

from tests.support.arms import outcome
from tests.support.nodes.models import NUMBER
from tests.support.processes import killed
from tests.support.stand_ins import (
    REAL,
    confirmed,
    each_host,
    end_commands,
    model,
    patient_reins,
    sent,
    stand_in,
    until_zeroed,
    words,
)
from tests.support.waiting import until

HEATER, VALVE, PUMP, FAN = "/heater/power", "/valve/opening", "/pump/flow", "/fan/level"
MIXER, LAMP = "/mixer/shares", "/lamp/level"
TOPICS = dict.fromkeys((HEATER, VALVE, PUMP, FAN, LAMP), NUMBER) | {MIXER: "geometry_msgs/Vector3"}
PLANT = model("Listener", node="/plant", topics=TOPICS)
BOUNDS = {
    HEATER: {"fields": {"data": [-1, 1]}},
    VALVE: {"fields": {"data": [0, 1]}, "stop": {"data": 0.25}},
    FAN: {"fields": {"data": [0.5, 1]}, "stop": {"data": 0}},
    MIXER: {"fields": {"x": [-1, 1], "y": [-1, 1]}},
}


@pytest.fixture(scope="module", params=each_host("bounded", REAL))
async def rig(request, tmp_path_factory):
    async with stand_in(
        request.param, tmp_path_factory.mktemp("robot"), plant=PLANT, sensor=model("Thermometer")
    ) as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with patient_reins(rig, tmp_path_factory.mktemp("server"), {"bounds": BOUNDS}) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await end_commands(shared_server)
    await rig.command("clear")
    return shared_server


def step(topic, offset, amplitude, seconds=0.2, field="data", **more):
    shape = {"waveform": "step", "offset": offset, "amplitude": amplitude, "duration_sec": seconds}
    return {"topic": topic, "field": field, **shape, **more}


async def begin(rig, server, topic, offset, amplitude, **more):
    started = await confirmed(
        server, "inject_signal", **step(topic, offset, amplitude, 60, wait_sec=0, **more)
    )
    assert started["success"], started
    await until(lambda: any(offset + amplitude in each for each in sent(rig, topic)), "the signal")
    return started


async def all_sent(rig, server, topic, field="data"):
    """What has been sent on a topic so far. Nothing is still on its way once a later message has arrived."""

    def marker_index():
        return [index for index, values in enumerate(sent(rig, topic)) if values[0] == 0.875]

    await end_commands(server)
    assert (await confirmed(server, "publish_message", topic=topic, message={field: 0.875}))["success"]
    return sent(rig, topic)[: (await until(marker_index, "the marker"))[0]]


@pytest.mark.parametrize("tool", ["inject_signal", "capture_inject_sync"])
async def test_an_offset_outside_the_bounds_is_refused_although_the_step_lies_within(rig, server, tool):
    arguments = step(HEATER, 1000, -999.5)
    if tool == "capture_inject_sync":
        topic = arguments.pop("topic")
        arguments |= {"inject_topic": topic, "capture_topic": "/temperature", "quiet_window_sec": 0}
    result = await confirmed(server, tool, **arguments)
    assert {value for (value,) in await all_sent(rig, server, HEATER)} == set()
    assert result["error_code"] == "SAFETY_REJECTED"


async def test_an_emergency_stop_sends_no_offset_from_outside_the_bounds(rig, server):
    started = await confirmed(server, "inject_signal", **step(HEATER, -1000, 1000.5, 60, wait_sec=0))
    if started["success"]:
        await until(lambda: sent(rig, HEATER))
    result = await server.call("emergency_stop")
    assert [values for values in await all_sent(rig, server, HEATER) if abs(values[0]) > 1] == []
    assert result["stopped"] is None


async def test_a_signal_that_runs_to_its_end_finishes_on_its_offset(rig, server):
    await server.ok("inject_signal", **step(HEATER, 0.5, 0.25))
    messages = await all_sent(rig, server, HEATER)
    assert ([0.75] in messages, messages[-1]) == (True, [0.5])


@pytest.mark.parametrize(
    ("topic", "ending"), [(HEATER, "cancel_command"), (HEATER, "emergency_stop"), (LAMP, "stop")]
)
async def test_an_interrupted_signal_does_not_send_its_offset_as_a_stop(rig, server, topic, ending):
    started = await begin(rig, server, topic, 0.5, 0.25)
    named = {"command_id": started["command_id"]} if ending == "cancel_command" else {}
    answer = await server.call(ending, **named)
    result = await outcome(server, started)
    assert (await all_sent(rig, server, topic))[-1] == [0.75]
    assert (answer.get("stopped"), result.get("stopped")) == (None, None)
    assert any(word in words(result) + words(answer) for word in ("nothing", "no stop")), result


async def test_an_interrupted_signal_sends_zero_only_if_all_else_is_zero(rig, server):
    started = await begin(rig, server, MIXER, 0, 0.25, field="x")
    await server.call("cancel_command", command_id=started["command_id"])
    await until_zeroed(rig, MIXER)

    await rig.command("clear")
    started = await begin(rig, server, MIXER, 0, 0.25, field="x", extra_fields={"y": 0.5})
    await server.call("cancel_command", command_id=started["command_id"])
    assert (await all_sent(rig, server, MIXER, "x"))[-1] == [0.25, 0.5, 0]


@pytest.mark.parametrize(("topic", "stop"), [(VALVE, 0.25), (FAN, 0)])
async def test_an_interrupted_signal_sends_the_configured_stop(rig, server, topic, stop):
    started = await begin(rig, server, topic, 0.5, 0.25)
    await server.call("cancel_command", command_id=started["command_id"])
    await until(lambda: sent(rig, topic)[-1] == [stop], "the stop")
    assert [0.5] not in sent(rig, topic)


async def test_stop_sends_the_configured_stops_and_does_not_claim_rest(rig, server):
    result = await server.ok("stop")
    await until(lambda: sent(rig, VALVE) and sent(rig, FAN), "the configured stops")
    assert (sent(rig, VALVE)[-1], sent(rig, FAN)[-1]) == ([0.25], [0])
    assert (result["stopped"], bool(result["warnings"])) == (None, True)


@pytest.mark.xdist_group("bounded-alone")
async def test_a_stop_outside_its_own_bounds_is_never_sent_and_bars_the_topic(tmp_path):
    bounds = {PUMP: {"fields": {"data": [0, 1]}, "stop": {"data": 5}}}
    async with (
        stand_in("sim-ros1", tmp_path, plant=PLANT) as rig,
        patient_reins(rig, tmp_path, {"bounds": bounds}) as server,
    ):
        published = await confirmed(server, "publish_message", topic=PUMP, message={"data": 0.5})
        injected = await confirmed(server, "inject_signal", **step(PUMP, 0.25, 0.25))
        await server.call("stop")
        assert sent(rig, PUMP) == []
        assert not published["success"]
        assert not injected["success"]


@pytest.mark.xdist_group("bounded-alone")
async def test_a_killed_server_leaves_only_the_configured_stop_behind(tmp_path):
    async with (
        stand_in("sim-ros1", tmp_path, plant=PLANT) as rig,
        patient_reins(rig, tmp_path, {"bounds": BOUNDS}) as server,
    ):
        for topic in (HEATER, VALVE):
            await begin(rig, server, topic, 0.5, 0.25)
        async with killed(server):
            await until(lambda: sent(rig, VALVE)[-1] == [0.25], "the stop")
        assert sent(rig, HEATER)[-1] == [0.75]
