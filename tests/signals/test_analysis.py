import json
import math

import control
import numpy as np
import pytest

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.signals.reports import analyze_log
from reins_mcp.signals.waveforms import Waveform
from tests.signals.logs import capture, codes
from tests.support.shared import shared

TIME = np.arange(0, 8, 0.002)
RINGING = control.tf([100], [1, 6, 100])
SYSTEMS = {
    "ringing": RINGING,
    "first order": control.tf([1], [0.3, 1]),
    "offset": control.tf([0.7 * 64], [1, 8, 64]),
    "inverse": control.tf([-0.2, 1], [0.02, 0.2, 1]),
    "third order": control.tf([50], [1, 8, 30, 50]),
}


def follow(setpoint, system=RINGING):
    return setpoint[0] + control.forced_response(control.c2d(system, 0.002), U=setpoint - setpoint[0]).outputs


def analyze(setpoint, feedback, time=TIME, **options):
    return analyze_log(capture(loop=(time, {"r": setpoint, "y": feedback})), "r", "y", **options)


def shaped(shape, frequency, rate_hz=500):
    wave = Waveform(shape, 0.5, 8, frequency)
    return np.array([wave.at(math.floor(t * rate_hz) / rate_hz) for t in TIME])


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize(("start", "size", "band"), [(0, 1, 0.05), (40, -3, 0.02)])
def test_step_figures_agree_with_python_control(name, start, size, band):
    setpoint = start + size * (TIME >= 1.0)
    info = analyze(setpoint, follow(setpoint, SYSTEMS[name]), band=band)["step_info"]
    known = control.step_info(SYSTEMS[name], np.arange(0, 7, 0.0005), SettlingTimeThreshold=band)
    assert info["rise_time_sec"] == pytest.approx(known["RiseTime"], rel=0.01)
    assert info["settling_time_sec"] == pytest.approx(known["SettlingTime"], rel=0.01)
    assert info["overshoot_pct"] == pytest.approx(known["Overshoot"], rel=0.01, abs=0.01)
    assert info["steady_state_error"] == pytest.approx(size * (1 - known["SteadyStateValue"]), abs=1e-3)


def test_each_step_of_a_square_wave_is_measured_and_judged():
    setpoint = shaped("square", 0.2)
    feedback = follow(setpoint) + 0.02 * (TIME > 5.5) * (TIME < 7.4)
    result = analyze(setpoint[:3700], feedback[:3700], TIME[:3700], threshold=0.01)
    assert [step["step_size"] for step in result["steps"]] == pytest.approx([-1, 1], abs=0.01)
    assert [step["max_steady_error"] < 0.01 for step in result["steps"]] == [True, False]
    assert (result["passed"], result["max_error"]) == (False, pytest.approx(0.02, abs=0.01))


def test_a_setpoint_sent_once_on_another_topic_is_the_step():
    feedback = follow(1.0 * (TIME >= 1.0))
    log = capture(command=([1.0], {"data": [1.0]}), state=(TIME[::5], {"x": feedback[::5]}))
    info = analyze_log(log, "/command.data", "/state.x")["step_info"]
    assert (info["step_time_sec"], info["overshoot_pct"]) == (1.0, pytest.approx(37.2, abs=0.3))


@pytest.mark.parametrize("turn", [math.tau, 360])
def test_a_step_across_the_wrap_is_a_small_step(turn):
    setpoint = turn * (0.48 + 0.04 * (TIME >= 1.0))
    wrapped = [(signal + turn / 2) % turn - turn / 2 for signal in (setpoint, follow(setpoint))]
    info = analyze(*wrapped)["step_info"]
    assert (info["step_size"], info["overshoot_pct"]) == pytest.approx((0.04 * turn, 37.23), rel=0.01)


def test_spikes_noise_and_holes_do_not_pass_for_overshoot():
    setpoint = 1.0 * (TIME >= 1.0)
    feedback = follow(setpoint, SYSTEMS["first order"]) + np.random.default_rng(1).normal(0, 0.02, TIME.size)
    feedback[[900, 2000, 2001, 2500]] = 30, 1.6, 1.7, math.nan
    result = analyze(setpoint, feedback)
    assert result["step_info"]["overshoot_pct"] < 1.5
    assert result["step_info"]["rise_time_sec"] == pytest.approx(0.3 * math.log(9), rel=0.05)
    assert result["step_info"]["settling_time_sec"] == pytest.approx(0.9, rel=0.1)
    assert codes(result) == ["non_finite", "spikes_removed"]


@pytest.mark.parametrize(
    ("feedback", "code", "absent"),
    [
        (np.ones_like(TIME), "initial_position_at_final_value", "overshoot_pct"),
        (np.zeros_like(TIME), "never_rose", "rise_time_sec"),
        ((TIME >= 1) * (1 - np.cos(9 * (TIME - 1))), "not_settled", "steady_state_error"),
        ((TIME >= 1) * (TIME - 1) / 9, "not_settled", "settling_time_sec"),
        (
            (TIME >= 1.1) * (1 + 0.1 * (np.arange(TIME.size) % 7 == 0)),
            "band_below_noise",
            "settling_time_sec",
        ),
    ],
)
def test_what_the_data_cannot_support_is_a_warning_and_no_number(feedback, code, absent):
    result = analyze(1.0 * (TIME >= 1.0), feedback, threshold=0.006)
    assert code in codes(result)
    assert (result["step_info"][absent], result["passed"]) == (None, False)


def test_too_little_data_is_refused():
    with pytest.raises(InvalidArgumentError, match="fewer than 10 samples"):
        analyze(TIME, TIME, window=(7.99, None))


@pytest.mark.parametrize(("frequency", "rate_hz"), [(0.8, 500), (2.5, 25)])
def test_gain_and_phase_agree_with_python_control(frequency, rate_hz):
    setpoint = shaped("sine", frequency, rate_hz) * (TIME > 0.5) * (TIME < 7)
    info = analyze(setpoint, follow(setpoint))["sine_info"]
    known = control.c2d(RINGING, 0.002)(np.exp(1j * math.tau * frequency * 0.002))
    assert info["frequency_hz"] == pytest.approx(frequency, rel=0.005)
    assert (info["gain"], info["phase_deg"]) == pytest.approx((abs(known), np.angle(known, True)), rel=0.01)


@pytest.mark.parametrize(("shape", "rate_hz"), [("triangle", 500), ("triangle", 10), ("chirp", 500)])
def test_other_shapes_are_judged_by_their_tracking_error(shape, rate_hz):
    setpoint = shaped(shape, 0.5, rate_hz)
    result = analyze(setpoint, setpoint - 0.01, threshold=0.006)
    assert (result["signal_type"], result["passed"]) == ("tracking", False)
    assert result["tracking_info"]["rms_error"] == pytest.approx(0.01)


def test_the_boats_step_gives_its_known_figures_and_its_collapse_is_named():
    known = json.loads(shared("corpus/expected.json").read_text())["bags"]["bags/ros1_usv_speed_step.bag"][
        "step"
    ]
    arguments = (
        str(shared("corpus/bags/ros1_usv_speed_step.bag")),
        known["setpoint_field"],
        known["feedback_field"],
    )
    whole = analyze_log(*arguments)
    assert "left_setpoint" in codes(whole)
    assert whole["step_info"]["steady_state_error"] is None
    info = analyze_log(*arguments, window=(0, known["window_end_s"]))["step_info"]
    assert info["step_time_sec"] == pytest.approx(known["step_time_s"], abs=1e-3)
    assert info["steady_state_error"] == pytest.approx(known["steady_error"], abs=0.015)
    for ours, theirs in (
        (whole["step_info"], "setpoint"),
        (info["against_setpoint"], "setpoint"),
        (info, "final_mean"),
    ):
        assert ours["rise_time_sec"] == pytest.approx(known[f"against_{theirs}"]["rise_10_90_s"], rel=0.1)
        assert ours["overshoot_pct"] == pytest.approx(known[f"against_{theirs}"]["overshoot_pct"], abs=2)


def test_the_motors_log_gives_what_its_author_reports():
    result = analyze_log(str(shared("corpus/bags/csv/stm32_pi_speed_run2.csv")), "setpoint_rpm", "actual_rpm")
    info = result["step_info"]
    assert info["against_setpoint"]["overshoot_pct"] == pytest.approx(20)
    assert info["steady_state_error"] == pytest.approx(5.75, abs=0.5)
    assert info["settling_time_sec"] is None
    assert {"spikes_removed", "no_edge", "band_below_noise"} <= set(codes(result))


def test_the_recorded_sine_gives_its_known_fit():
    field = "/fake_joints_state.position[0]"
    info = analyze_log(str(shared("corpus/bags/ros1_sine_joint_states.bag")), field, field)["sine_info"]
    assert (info["frequency_hz"], info["feedback_amplitude"]) == pytest.approx((0.5, 2.0), rel=1e-3)
