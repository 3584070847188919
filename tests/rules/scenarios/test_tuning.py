"""What `tune_pid` does with each verdict. The analysis is scripted, so only the decisions are tested here."""

import asyncio
import itertools
import math

import pytest

from reins_mcp.errors import NoSolutionError
from reins_mcp.robot.tuning import captures, loops
from reins_mcp.robot.tuning.divergence import Divergence
from reins_mcp.signals import tuning
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.controllers import Gimbal

NODE, STATE = "/gimbal_controller", "/gimbal_controller/yaw/pos_state"
GAIN, FLOAT = f"{NODE}/yaw.pid.p", "std_msgs/msg/Float64"
LOOP = {
    "command_topic": f"{NODE}/command",
    "command_field": "traj_yaw",
    "setpoint_field": f"{STATE}.set_point",
    "feedback_field": f"{STATE}.process_value",
    "output_field": f"{STATE}.command",
    "gains_node": NODE,
    "gains_prefix": "yaw.pid.",
}


@pytest.fixture
def script(monkeypatch):
    """The error of each step test in turn, and the p that each fit gives, or None for no model."""

    def follow(errors, gains):
        errors, gains = iter(errors), iter(gains)

        def judge(*_):
            error = next(errors)
            return {"passed": error < 0.006, "oscillation": "none", "max_error": error, "score": error}

        def retune(capture, signals, brief):
            if (p := next(gains)) is None:
                raise NoSolutionError("No model fits.")
            loops = [{"p": p, "i": 0.0, "d": 0.0}] * len(brief.ceilings)
            return {"model": {}, "fit": {}, "gains": loops, "clamp": 1.0}

        monkeypatch.setattr(tuning, "judge", judge)
        monkeypatch.setattr(tuning, "retune", retune)

    return follow


def sent_gains(graph):
    return [write.message["value"] for write in graph.record.received if write.name == GAIN]


@pytest.mark.parametrize(
    ("errors", "gains", "held", "note"),
    [
        ([0.1, 0.05, 0.001], [6.0, 7.0], 7.0, "The gains last"),
        ([0.1, 0.05, 0.04, 0.001], [6.0, 7.0, 8.0], 8.0, "The gains last"),
        ([0.1, 0.05, 0.04], [6.0, 7.0, None], 7.0, "still fails its threshold"),
        ([0.1, 0.1, 0.1, 0.1], [6.0, 7.0, 8.0], 5.0, "old ones are back"),
    ],
)
@scenario(Gimbal)
async def test_the_gains_that_stay_are_the_last_that_proved_better(
    graph, server, script, errors, gains, held, note
):
    script(errors, gains)
    assert note in (await server.ok("tune_pid", axis="yaw", wait_sec=200))["note"]
    assert graph.parameters[NODE]["yaw.pid.p"] == held


@pytest.mark.parametrize(("most", "tried"), [(100.0, [10.0, 20.0, 40.0, 5.0]), (15.0, [10.0, 5.0])])
@scenario(Gimbal)
async def test_a_loop_that_gives_no_model_is_made_stronger_within_its_range_and_put_back(
    graph, server, script, most, tried, monkeypatch
):
    script([0.1], [None] * 4)
    monkeypatch.setattr(loops, "_MOST_TIMES_P", most / 5)
    assert (await server.fails("NO_SOLUTION", "No model", "tune_pid", axis="yaw", wait_sec=200))["restored"]
    assert sent_gains(graph) == tried


@scenario(Gimbal)
async def test_old_gains_that_do_not_read_back_are_sent_again_and_reported(graph, server, script):
    script([0.1] * 3, [6.0, 6.0])
    node, type_name, assign = graph.services[service := f"{NODE}/set_parameters_atomically"]

    def keep_the_new(request):
        answer = assign(request)
        graph.parameters[NODE]["yaw.pid.p"] = 6.0
        return answer

    graph.services[service] = (node, type_name, keep_the_new)
    answer = await server.fails(
        "ROBOT_ERROR", "do not read back", "tune_pid", loop=LOOP, amplitude=0.1, wait_sec=200
    )
    assert (answer["restored"], answer["kept"]) == (False, False)
    assert sent_gains(graph) == [6.0, 6.0, 5.0, 5.0]


@scenario(Gimbal)
async def test_old_gains_are_owed_when_the_link_is_lost(graph, server, script):
    script([0.1], [6.0])
    started = await server.ok("tune_pid", axis="yaw", wait_sec=8)
    assert sent_gains(graph) == [6.0]
    graph.networks["server"].drop(5, holder_is_on_robot=False)
    ended = await server.fails(
        "ROBOT_UNREACHABLE", "", "get_command_status", command_id=started["command_id"], wait_sec=9
    )
    assert ended["restored"] is None
    await asyncio.sleep(15)
    assert graph.parameters[NODE]["yaw.pid.p"] == 5.0


@scenario(Gimbal)
async def test_a_loop_whose_output_falls_silent_is_not_tuned_on(graph, server):
    tuning_it = server.fails("SAFETY_STOP", "has been silent", "tune_pid", axis="yaw")
    await during(graph, tuning_it, graph.begin_fault, "silent", f"{NODE}/yaw/state", 100)
    assert set(sent_gains(graph)) <= {5.0}
    assert len(commands(graph)) < 30


@scenario(Gimbal)
async def test_a_loop_whose_feedback_has_no_value_is_not_tuned(graph, server):
    graph.alter(STATE, lambda state: state | {"process_value": None})
    await server.fails("ROBOT_ERROR", "has no value", "tune_pid", axis="yaw")
    assert not commands(graph)


@scenario(Gimbal)
async def test_a_test_that_overfills_its_capture_changes_no_gain(graph, server, monkeypatch):
    monkeypatch.setattr(captures, "MAX_NUMBERS", 100)
    await server.fails("ROBOT_ERROR", "too long", "tune_pid", axis="yaw")
    assert set(sent_gains(graph)) <= {5.0}


@pytest.mark.parametrize(
    ("feedback", "words"), [([math.nan], "is nan"), ([0.4, 0.6], "went 0.6"), ([0.1, -0.1] * 4, "oscillates")]
)
def test_a_feedback_that_runs_away_is_told_at_its_first_such_sample(feedback, words):
    divergence = Divergence(0.0, 0.1, 0.0, None, angle=False)
    divergence.has_new_gains = True
    *before, reason = map(divergence.feedback, feedback)
    assert not any(before)
    assert words in reason


@scenario(Gimbal, lambda site: site.graph.subscribe("/heater", "/heater/target", FLOAT, lambda _: None))
async def test_a_setpoint_with_no_stop_is_put_back_where_it_was(graph, server, script):
    script([0.1, 0.001], [6.0])
    graph.alter(STATE, lambda state: state | {"set_point": 0.3, "process_value": 0.3})
    loop = LOOP | {"command_topic": "/heater/target", "command_field": "data"}
    assert (await server.ok("tune_pid", loop=loop, amplitude=0.1, wait_sec=200))["kept"]
    assert commands(graph, "/heater/target")[-1] == {"data": 0.3}


@pytest.mark.parametrize("falls_silent", [False, True])
@scenario(Gimbal)
async def test_a_joint_that_is_picked_by_name_is_watched_by_itself(graph, server, script, falls_silent):
    """Two publishers take turns on the topic, and the other one's joint is far off."""
    script([0.1, 0.001], [6.0])
    turns, others = itertools.count(), {"name": ["other"], "position": [50.0]}

    def with_joints(state):
        is_own = next(turns) % 2 and not (falls_silent and commands(graph))
        return state | ({"name": ["yaw"], "position": [state["process_value"]]} if is_own else others)

    graph.alter(STATE, with_joints)
    loop = LOOP | {"feedback_field": f"{STATE}.position[yaw]"}
    result = await server.approved("tune_pid", loop=loop, amplitude=0.1, wait_sec=200)
    assert (result["success"], result.get("stop_reason")) == (
        (False, "feedback_stale") if falls_silent else (True, None)
    ), result


@scenario(Gimbal)
async def test_no_step_begins_while_the_feedback_is_silent_but_not_yet_stale(graph, server, script):
    """The first step is due after 0.4 s."""
    script([0.1, 0.001], [6.0])

    def with_joint(state):
        return state | {"name": ["other" if commands(graph) else "yaw"], "position": [state["process_value"]]}

    graph.alter(STATE, with_joint)
    loop = LOOP | {"feedback_field": f"{STATE}.position[yaw]"}
    result = await server.approved("tune_pid", loop=loop, amplitude=0.1, step_sec=1, wait_sec=200)
    assert result["stop_reason"] == "feedback_stale"
    assert max(abs(command["traj_yaw"]) for command in commands(graph)) < 0.01
