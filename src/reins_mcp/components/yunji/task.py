"""Following one navigation task in the chassis' status, which lags and still shows the last task's result."""

from collections.abc import Sequence

from reins_mcp.components.yunji.queries import CATCH_UP_SEC
from reins_mcp.errors import CommandCancelledError, NoSolutionError, ReinsError, RobotError
from reins_mcp.links.writes import Message
from reins_mcp.links.yunji.status import Status

_NO_PATH = "01007"
_CAUSES = {
    _NO_PATH: "there is no path to the goal",
    "01006": "it may be trapped",
    "01012": "it could not leave its charger",
    **dict.fromkeys((f"0102{digit}" for digit in range(2, 10)), "it could not dock"),
    "01032": "a door did not open",
    "01201": "it is stuck outside the known map",
    "01202": "it is stuck at an obstacle",
    "01210": "it met a no-entry sign",
    "03001": "something is in the lidar's slot",
}


class Task:
    """Recognizes one move task in the status messages.

    `before` is the status from before the request, and `reply` the chassis' answer to it. `target` is the
    marker's name, or empty for a position.
    """

    def __init__(self, before: Status, reply: Message, target: str) -> None:
        results = reply.get("results")
        # The manual has the id at the top, some firmware has it in `results`, and old firmware has none.
        task_id = reply.get("task_id") or (results.get("task_id") if isinstance(results, dict) else None)
        self.was_seen = False
        """Whether a status has shown this task, and not just the one before it."""
        self._id = str(task_id) if task_id else None
        self._before = before
        self._target = target

    def ending(self, status: Status, age_sec: float) -> str | None:
        """The task's final `move_status`, or None while it runs. Raises if the chassis has lost it."""
        if self._shows_in(status):
            self.was_seen = True
        elif self.was_seen:
            raise CommandCancelledError(
                "Another client replaced the chassis' task.", stop_reason="cancelled_by_another"
            )
        elif age_sec < CATCH_UP_SEC:
            return None
        elif not self._is_repeat(status):
            raise RobotError("The chassis took the goal, but its status shows no such task.")
        return None if status.is_navigating else status.move_status

    def _shows_in(self, status: Status) -> bool:
        if self._id and status.task_id:
            return status.task_id == self._id
        changed = (status.move_status, status.move_target) != (
            self._before.move_status,
            self._before.move_target,
        )
        return status.move_target == self._target and (changed or self.was_seen)

    def _is_repeat(self, status: Status) -> bool:
        """With no id, a task that ends at once can look just like the last. The final pose then decides."""
        has_ids = self._id and status.task_id
        return not has_ids and status.move_target == self._target and status.move_status != "idle"


def failure(move_status: str, notifications: Sequence[Message]) -> ReinsError:
    """Return the error for a task that ended without success.

    `move_status` says how it ended. Notifications can be lost, so they are used only to name the cause.
    """
    if move_status == "canceled":
        return CommandCancelledError(
            "Another client of the chassis cancelled the goal.",
            stop_reason="cancelled_by_another",
            status_text=move_status,
        )
    codes = [code for notice in notifications if (code := str(notice.get("code"))) in _CAUSES]
    cause = f": {_CAUSES[codes[-1]]} ({codes[-1]})" if codes else ", and gave no cause"
    return (NoSolutionError if _NO_PATH in codes else RobotError)(
        f"The chassis gave up the navigation{cause}.",
        "Check the way with make_plan and probe_distance_to_obstacle, or ask the person to clear it.",
        stop_reason="aborted",
        status_text=move_status,
    )
