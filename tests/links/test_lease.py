"""The lease by itself, as the relay and the guard hold it."""

import queue
import threading

import pytest

from reins_mcp.relay import lease as module
from reins_mcp.relay.lease import Lease
from tests.support.waiting import PATIENCE_SEC

ZERO, EVENT = {"name": "/cmd_vel", "insist": False}, {"name": "/event", "insist": True}
NEVER_SEC = 3600


class Robot:
    def __init__(self):
        self.received, self.lapsed, self.deaf_to = [], queue.Queue(), []
        self.lease = Lease(self.receive, self.lapsed.put)

    def receive(self, steps, is_repeat):
        if list(steps) == self.deaf_to:
            raise OSError("The stop was lost.")
        self.received += [(step["name"], is_repeat) for step in steps]


@pytest.fixture
def robot():
    made = Robot()
    yield made
    made.lease.close()


def test_a_lease_that_is_not_renewed_sends_its_stop_and_passes_no_later_write(robot):
    assert robot.lease.set_stop("move", [ZERO], 0.01)
    assert robot.lapsed.get(timeout=PATIENCE_SEC) == ["move"]
    assert robot.received == [("/cmd_vel", False), *[("/cmd_vel", True)] * 3]
    assert not robot.lease.write("move", pytest.fail)
    assert not robot.lease.set_stop("move", [ZERO], NEVER_SEC)


def test_a_lease_that_is_kept_passes_writes_and_sends_nothing(robot):
    written = threading.Event()
    robot.lease.set_stop("move", [ZERO], NEVER_SEC)
    robot.lease.renew()
    assert robot.lease.write("move", written.set)
    robot.lease.clear_stop("move")
    robot.lease.close()
    assert written.is_set()
    assert robot.received == []


def test_a_stop_that_fails_is_logged_each_time_and_still_insisted_on(robot, monkeypatch, caplog):
    monkeypatch.setattr(module, "REPEAT_STOP_SEC", 1.0)
    robot.deaf_to = [EVENT]
    robot.lease.set_stop("plan", [EVENT], NEVER_SEC)
    robot.lease.close()
    assert caplog.text.count("The stop of plan was not sent") == 4
    assert "A stop was not repeated" in caplog.text


def test_closing_sends_every_stop_though_one_fails_and_insists_where_asked(robot, monkeypatch):
    monkeypatch.setattr(module, "REPEAT_STOP_SEC", 1.0)
    robot.deaf_to = [ZERO]
    robot.lease.set_stop("move", [ZERO], NEVER_SEC)
    robot.lease.set_stop("plan", [EVENT], NEVER_SEC)
    robot.lease.close()
    assert robot.lapsed.get_nowait() == ["move", "plan"]
    assert {name for name, _ in robot.received} == {"/event"}
    assert len(robot.received) > 4
