from types import SimpleNamespace

import pytest

from reins_mcp.sim import clock as module


@pytest.mark.parametrize(("simulated", "elapsed_sec"), [(False, 3.1), (True, 0.3)])
def test_only_a_robot_on_wall_time_makes_up_for_a_stall(monkeypatch, simulated, elapsed_sec):
    real_sec = 0
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: real_sec, time=lambda: real_sec))
    clock = module.Clock(simulated, lambda start, end: None)
    for passed_sec in (3, 0.1):
        real_sec += passed_sec
        while clock.lag() > 2 * module.TICK_SEC:
            clock.catch_up()
    assert clock.elapsed() == pytest.approx(elapsed_sec, abs=0.003)
