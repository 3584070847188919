"""Telling a task from the one before it."""

import pytest

from reins_mcp.components.yunji.task import Task, failure
from reins_mcp.errors import CommandCancelledError, RobotError
from reins_mcp.links.yunji.status import Status

LATE_SEC = 60


def status(move_status, target="desk", task_id=None):
    stops = dict.fromkeys(("estop_state", "soft_estop_state", "hard_estop_state"), False)
    where = {"current_pose": {"x": 0, "y": 0, "theta": 0}, "current_floor": 1, "power_percent": 90}
    return Status(move_status=move_status, move_target=target, task_id=task_id, **stops, **where)


@pytest.mark.parametrize("reply", [{"task_id": "new"}, {"results": {"task_id": "new"}}])
def test_only_the_ending_of_the_task_with_its_id_counts(reply):
    last = status("succeeded", task_id="old")
    task = Task(last, reply, "desk")
    assert task.ending(last, 0) is None
    with pytest.raises(RobotError, match="no such task"):
        task.ending(last, LATE_SEC)
    assert task.ending(status("succeeded", task_id="new"), 0) == "succeeded"


def test_a_task_that_is_replaced_is_not_followed_further():
    task = Task(status("idle"), {"task_id": "ours"}, "desk")
    assert task.ending(status("running", task_id="ours"), 0) is None
    with pytest.raises(CommandCancelledError):
        task.ending(status("succeeded", task_id="theirs"), 1)


def test_with_no_id_an_unchanged_status_is_believed_late_and_not_as_seen():
    last = status("succeeded")
    task = Task(last, {}, "desk")
    assert task.ending(last, 0) is None
    assert (task.ending(last, LATE_SEC), task.was_seen) == ("succeeded", False)
    with pytest.raises(RobotError):
        Task(last, {}, "door").ending(last, LATE_SEC)


def test_a_failure_names_its_latest_cause_if_one_was_heard():
    heard = [{"code": code} for code in ("01001", "01006", "01025", "01003")]
    assert "could not dock (01025)" in str(failure("failed", heard))
    assert "no cause" in str(failure("failed", []))
