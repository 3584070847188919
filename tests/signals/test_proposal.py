import math

import control
import numpy as np
import pytest

from benchmarks import pid_plants
from reins_mcp.errors import NoSolutionError
from reins_mcp.signals import design, proposal
from reins_mcp.signals.model import Model
from reins_mcp.signals.reports import propose_gains
from tests.signals.logs import capture, codes
from tests.support.shared import shared

PLANTS = {plant.name: plant for plant in pid_plants.plants()}
TIME = np.arange(1000) * 0.01
STEPS = 1.0 * (TIME > 1) - 1.5 * (TIME > 5)


def test_the_benchmark_has_the_batch_and_reproduces_published_figures():
    assert len(PLANTS) == 133
    for name, sensitivity, iae in (("P1 T=1", 1.59, 2.04), ("P6 L=1.0", 1.704, 16.0)):
        assert pid_plants.judge(PLANTS[name], *PLANTS[name].simc()) == pytest.approx(
            (sensitivity, iae), rel=0.01
        )
    assert pid_plants.judge(PLANTS["P1 T=1"], 3, 1)[1] == math.inf


@pytest.mark.parametrize(("name", "closed"), [("P1 T=4", True), ("P6 L=0.3", True), ("P8 a=0.5", False)])
def test_gains_from_one_noisy_experiment_beat_simc_on_the_true_plant(name, closed):
    sensitivity, iae, _ = pid_plants.run(PLANTS[name], closed, seed=0)
    assert sensitivity < 1.8
    assert iae < 0.8


def test_predictions_agree_with_python_control():
    model = Model("second_order", (-2.0,), (0.5, 1.5, 1.0), 0.3)
    pid = design.design_pid(model, [], design.DesignConstraints(0.005, 1.4))
    predicted, _, _ = proposal.predict(model, pid, 0.005)
    process = control.tf([-2], [0.5, 1.5, 1]) * control.tf(*control.pade(0.305, 6))
    controller = pid.p + control.tf([pid.i], [1, 0]) + control.tf([pid.d, 0], [pid.filter_sec, 1])
    gain_margin, phase_margin, distance, *_ = control.stability_margins(process * controller)
    time = np.arange(0, 30, 0.002)
    step = control.step_info(control.feedback(process * controller), time, SettlingTimeThreshold=0.05)
    load = control.step_response(control.feedback(process, controller), time).outputs
    assert 1.35 < 1 / distance <= 1.4
    assert predicted["peak_sensitivity"] == pytest.approx(1 / distance, rel=0.01)
    assert predicted["phase_margin_deg"] == pytest.approx(phase_margin, rel=0.01)
    assert predicted["gain_margin"] == pytest.approx(gain_margin, rel=0.01)
    assert predicted["load_iae"] == pytest.approx(np.trapezoid(abs(load), time), rel=0.01)
    assert predicted["overshoot_pct"] == pytest.approx(step["Overshoot"], abs=0.3)


def test_bounds_on_noise_gain_and_on_each_gain_hold():
    model = Model("first_order", (1.0,), (10.0, 1.0), 0.2)
    assert design.design_pid(model, [], design.DesignConstraints(0.005)).p > 20
    assert design.design_pid(model, [], design.DesignConstraints(0.005, max_noise_gain=5)).noise_gain <= 5
    capped = design.design_pid(
        model, [], design.DesignConstraints(0.005, derivative=False, max_gains=(9, 2, 0))
    )
    assert (capped.p <= 9, capped.i <= 2 + 1e-9, capped.d) == (True, True, 0)


def test_the_heaters_log_gives_its_known_model():
    result = propose_gains(str(shared("corpus/bags/csv/tclab_heater_open_loop.csv")), "1", "2", plot=True)
    known = {"gain": 0.3636, "time_constant_sec": 139.06, "delay_sec": 13.91}
    assert result["model"]["first_order"] == pytest.approx(known, rel=0.05)
    assert result["model"]["gain"] == pytest.approx(known["gain"], rel=0.1)
    assert result["fit"]["rms_residual"] <= 0.3853
    assert result["png"].startswith(b"\x89PNG")


def test_a_log_that_starts_in_motion_with_offsets_gives_the_same_model():
    output = control.forced_response(control.c2d(control.tf([3], [0.7, 1]), 0.01), U=20 + STEPS).outputs
    log = capture(loop=(TIME[40:], {"u": 20 + STEPS[40:], "y": 5 + output[20:-20]}))
    result = propose_gains(log, "u", "y", derivative=False, max_noise_gain=0.2)
    model = result["model"]
    assert (model["gain"], *model["time_constants_sec"], model["delay_sec"]) == pytest.approx(
        (3, 0.7, 0.2), rel=0.01
    )
    assert codes(result) == ["noise_limited"]


@pytest.mark.parametrize(
    ("inputs", "outputs", "cause"),
    [
        (STEPS, np.random.default_rng(0).normal(size=1000), "explains"),
        (STEPS, np.sin(TIME**2 / 3) + STEPS, "explains|misses"),
        (STEPS * 0, STEPS, "never changes"),
    ],
)
def test_a_poor_fit_proposes_nothing(inputs, outputs, cause):
    with pytest.raises(NoSolutionError, match=cause) as refusal:
        propose_gains(capture(loop=(TIME, {"u": inputs, "y": outputs})), "u", "y")
    assert not refusal.value.data.get("gains")


@pytest.mark.parametrize("delay", [-0.008, 0.0, 0.004])
def test_a_mass_without_drag_gets_stable_gains(delay):
    pid = design.design_pid(
        Model("motor_position", (110.0,), (1.0, 0.0, 0.0), delay),
        [],
        design.DesignConstraints(0.006, filter_sec=5e-4),
    )
    s = control.tf("s")
    lag = control.tf(*control.pade(0.006 + max(delay, 0), 5))
    loop = (pid.p + pid.i / s + pid.d * s / (1 + pid.filter_sec * s)) * 110 / s**2 * lag
    assert control.feedback(loop).poles().real.max() < -1
