"""A base is called stuck only after both its own clock and this machine's have run."""

from types import SimpleNamespace

import pytest

from reins_mcp.components.base import progress


@pytest.mark.parametrize(
    ("robot_sec", "wall_sec", "idle_sec"),
    [
        pytest.param(3, 3, 3, id="wall time"),
        pytest.param(3, 0.25, 0.25, id="a backlog of /clock"),
        pytest.param(0.5, 3, 0.5, id="a slow simulation"),
    ],
)
def test_the_time_without_progress(monkeypatch, robot_sec, wall_sec, idle_sec):
    readings = iter([90, 100, 100 + wall_sec])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=readings.__next__))
    timer = progress.ProgressTimer(0)
    timer.restart(7)
    assert timer.idle_sec(7 + robot_sec) == idle_sec
