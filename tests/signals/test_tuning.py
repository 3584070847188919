"""The tuner and the diagnosis on the simulator's axis, run faster than real time."""

from dataclasses import replace

import pytest

from reins_mcp.errors import NoSolutionError
from reins_mcp.signals.gimbal_reports import diagnose_gimbal
from reins_mcp.signals.reports import propose_gains
from reins_mcp.signals.trial import REST, SHAKE, TEST, TuningConstraints, is_better
from reins_mcp.signals.tuning import judge, retune
from reins_mcp.sim.gimbal.axis import EFFORT_LIMIT_NM, Axis, Motor
from tests.signals.bench import POSITION, SIGNALS, VELOCITY, YAW, run

BRIEF = TuningConstraints(1.6, ((4, 200, 0), (60, 0, 0)), 0.2, 0.0, EFFORT_LIMIT_NM, 0.001)
CLAMPED = {"i_clamp_min": -0.4, "i_clamp_max": 0.4, "antiwindup": True}
GOOD = {"pid": {"p": 0.45, "i": 6, **CLAMPED}, "pid_pos": {"p": 13}}


def axis_with(**changes):
    axis = Axis(Motor())
    for name, loop in axis.loops.items():
        loop.gains |= GOOD[name] | changes.get(name, {})
    return axis


def trial(motor, found):
    axis = Axis(motor)
    axis.loops["pid"].gains |= found["gains"][0] | CLAMPED
    axis.loops["pid_pos"].gains |= found["gains"][1]
    run(axis, REST)
    return judge(run(axis, TEST), SIGNALS, 0.1, 0.006)


@pytest.mark.parametrize("variation", range(1, 21))
def test_every_variation_fails_and_then_passes(variation):
    motor = Motor.variation(variation)
    before = judge(run(Axis(motor), TEST), SIGNALS, 0.1, 0.006)
    found = retune(run(Axis(motor), TEST + SHAKE), SIGNALS, BRIEF)
    assert found["model"]["numerator"][0] == pytest.approx(1 / motor.inertia, rel=0.3)
    after = trial(motor, found)
    assert (before["passed"], after["passed"], is_better(after, before)) == (False, True, True)


def test_firmer_gains_mend_a_loop_whose_delay_was_fitted_too_long():
    motor = Motor.variation(7)
    # At this pace the edges fall between the state's samples in a way that adds 2 ms to the fitted delay.
    data = run(Axis(motor), TEST + SHAKE, step_sec=1.0075)
    tests = [trial(motor, retune(data, SIGNALS, replace(BRIEF, firmer=firmer))) for firmer in (False, True)]
    assert [(test["passed"], test["oscillation"]) for test in tests] == [(False, "none"), (True, "none")]


@pytest.mark.parametrize(
    ("after", "better"),
    [
        ({"score": 0.5}, True),
        ({"score": 0.95}, False),
        ({"score": 0.5, "max_error": 2}, False),
        ({"score": 2, "passed": True}, True),
        ({"score": 0.5, "passed": True, "oscillation": "moderate"}, False),
    ],
)
def test_what_counts_as_better(after, better):
    before = {"passed": False, "score": 1, "max_error": 1, "oscillation": "none"}
    assert is_better(before | after, before) is better
    assert not is_better(before | {"score": 0.1}, before | {"passed": True})


@pytest.mark.parametrize(
    ("changes", "amplitude", "advice"),
    [
        ({}, 0.1, "nothing needs changing"),
        ({"pid": {"p": 0.08, "i": 0}, "pid_pos": {"p": 45}}, 0.1, f"Lower p of {YAW}/pid_pos"),
        ({"pid": {"p": 0.3, "i": 0}, "pid_pos": {"p": 5}}, 0.1, f"Raise i of {YAW}/pid"),
        ({"pid_pos": {"i": 120, "i_clamp_min": -9, "i_clamp_max": 9}}, 0.1, "winds up"),
        ({"pid": {"p": 8}}, 0.1, "at its limit"),
    ],
)
def test_the_first_advice_names_the_fault(changes, amplitude, advice):
    report = diagnose_gimbal(run(axis_with(**changes), TEST, amplitude), "yaw", effort_limit=EFFORT_LIMIT_NM)
    assert advice in report["recommendations"][0], report["recommendations"]


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("cascade", {POSITION: POSITION, VELOCITY: VELOCITY}),
        ("nested", {topic: topic.replace("/yaw", "/controllers/yaw") for topic in (POSITION, VELOCITY)}),
        ("single", {POSITION: VELOCITY}),
    ],
)
def test_each_layout_is_recognised(layout, names):
    capture = run(axis_with(), TEST)
    report = diagnose_gimbal({new: capture[old] for old, new in names.items()}, "yaw")
    assert (report["layout"], report["passed"], report["step_count"]) == (layout, True, 4)


def test_a_joint_that_friction_holds_gets_no_gains_from_its_one_slip():
    axis = Axis(Motor.variation(8))
    position = axis.loops["pid_pos"]
    position.gains |= {"p": 1.5, "d": 0.05}
    axis.loops["pid"].update = lambda _: position.output
    with pytest.raises(NoSolutionError, match="explains"):
        propose_gains(run(axis, TEST + SHAKE), f"{POSITION}.command", f"{POSITION}.process_value")
