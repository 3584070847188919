"""What the analyses take for time, and what they make of times without samples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from reins_mcp.bags.capture import CapturedTopic
from reins_mcp.bags.timing import Timing
from reins_mcp.errors import InvalidArgumentError, NoSolutionError
from reins_mcp.signals import plots
from reins_mcp.signals.reports import analyze_log, inspect_log, propose_gains
from tests.signals.logs import capture, codes

TIME = np.arange(0, 8, 0.02)


def test_no_setpoint_is_made_up_before_its_first_sample():
    speed = 0.2 * (1 - np.exp(-np.maximum(TIME - 3, 0) / 0.1))
    late = TIME[TIME >= 3]
    log = capture(cmd_vel=(late, {"x": np.full(late.size, 0.2)}), odom=(TIME, {"x": speed}))
    result = analyze_log(log, "/cmd_vel.x", "/odom.x")
    assert "setpoint_starts_late" in codes(result)
    assert result["samples"] == late.size
    assert result["tracking_info"]["mean_abs_error"] == pytest.approx(
        np.mean(0.2 - speed[TIME >= 3]), rel=0.15
    )
    step = result["step_info"]
    assert (step["step_time_sec"], step["initial_value"]) == (3, 0)
    assert step["rise_time_sec"] == pytest.approx(0.22, abs=0.005)


def test_a_mean_over_time_is_the_same_for_a_signal_that_is_sent_only_while_it_moves():
    speed = 0.2 * ((TIME < 1) | (TIME > 7))
    sent = (speed > 0) | np.r_[False, speed[:-1] > 0]
    log = capture(cmd_vel=(TIME[sent], {"x": speed[sent]}), odom=(TIME, {"x": speed}))
    command, measured = inspect_log(log, ["/cmd_vel.x", "/odom.x"])["stats"].values()
    assert command["mean"] > 3 * measured["mean"]
    assert command["time_weighted_mean"] == pytest.approx(measured["time_weighted_mean"])
    assert measured["time_weighted_mean"] == pytest.approx(0.05, abs=0.001)


@pytest.mark.parametrize("rate", [20, 20_000])
def test_no_line_is_drawn_across_a_silence(rate, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    time = np.r_[np.arange(rate) / rate, 3, 5 + np.arange(rate) / rate]
    plots.series_plot([plots.Series("a", time, np.sin(time))])
    (line,) = figures[0].axes[0].lines
    x, y = line.get_data()
    assert np.diff(x)[np.isfinite(np.diff(y))].max() < 0.06
    assert x[line.get_markevery()].tolist() == [3]


@settings(max_examples=3)
@given(st.sampled_from([-12, 0.4, 6]), st.sampled_from([0.7, 150]), st.sampled_from([0, 21]), st.booleans())
def test_a_log_may_start_at_the_step_of_its_input(size, gain, rest, is_noisy):
    noise = np.random.default_rng(1).normal(0, 0.002 * is_noisy, (2, TIME.size))
    signals = {"u": size * (1 + noise[0]), "y": rest + gain * size * (1 - np.exp(-TIME / 0.9) + noise[1])}
    result = propose_gains(capture(a=(TIME, signals)), "u", "y")
    model = result["model"]["first_order"]
    assert (model["gain"], model["time_constant_sec"]) == pytest.approx((gain, 0.9), rel=0.03)
    assert "step_at_start" in codes(result)


def test_no_step_is_assumed_where_the_window_starts_later_or_the_output_stays():
    rising, noise = 1 - np.exp(-TIME), np.random.default_rng(1).normal(0, 0.1, TIME.size)
    for output, start in ((rising, 1), (noise, 0)):
        with pytest.raises(NoSolutionError, match="never changes"):
            propose_gains(
                capture(a=(TIME, {"u": np.ones_like(TIME), "y": output})), "u", "y", window=(start, None)
            )


@pytest.fixture(scope="module")
def three_clocks():
    """A step in the hundredth message, which arrives at 1 s, is stamped 2 s, and has a field of 3000 ms."""
    track = CapturedTopic("test")
    for k in range(300):
        stamp = {"sec": 5 + k // 50, "nanosec": k % 50 * 20_000_000}
        track.add(k / 100, {"header": {"stamp": stamp}, "ms": 30 * k, "u": int(k >= 100), "y": int(k >= 103)})
    return {"/loop": track}


@pytest.mark.parametrize(
    ("timing", "column", "unit", "step_sec"),
    [
        (Timing(), "header.stamp", "s", 2),
        (Timing("header.stamp"), "header.stamp", "s", 2),
        (Timing("arrival"), "arrival", "s", 1),
        (Timing("/loop.ms", "ms"), "ms", "ms", 3),
        (Timing("ms", sample_period_sec=0.002), "ms", "sample", 6),
        (Timing(sample_period_sec=0.04), "row number", "sample", 4),
    ],
)
def test_a_recording_is_read_on_the_time_that_is_asked_for(three_clocks, timing, column, unit, step_sec):
    result = analyze_log(three_clocks, "u", "y", timing=timing)
    assert (result["time_column"], result["time_unit"]) == (column, unit)
    assert result["step_info"]["step_time_sec"] == step_sec


@pytest.mark.parametrize(
    ("timing", "cause"),
    [
        (Timing("ms"), "unit of ms"),
        (Timing(unit="ms"), "states the unit"),
        (Timing("u", "s"), "does not rise"),
    ],
)
def test_a_time_that_does_not_fit_a_recording_is_refused(three_clocks, timing, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        analyze_log(three_clocks, "u", "y", timing=timing)
