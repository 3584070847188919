"""A goal for any action."""

from typing import Any

from reins_mcp.errors import (
    CommandCancelledError,
    InvalidArgumentError,
    ReinsError,
    RobotError,
)
from reins_mcp.links.action_lookup import action_type
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.goal_state import Outcome, describe_goal
from reins_mcp.links.writes import Goal, Message
from reins_mcp.messages.names import canonical_type, resolve_name
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

DEFAULT_TIMEOUT_SEC = 120


async def resolve_goal(robot: Robot, action: str, goal: Message, type_name: str | None) -> Goal:
    """Look up an action's type, and validate `goal` against its definition if that is known.

    `type_name` is needed only if the robot does not report the type.
    """
    action, given = resolve_name(action), canonical_type(type_name, "action") if type_name else None
    served = await action_type(robot.link, action)
    if given and served and given != served:
        raise InvalidArgumentError(f"{action} is of type {served}, not {given}.", "Leave action_type out.")
    if not (type_name := served or given) or "/action/" not in type_name:
        raise InvalidArgumentError(
            f"The robot does not say the type of {action}.", "Give action_type, as package/action/Name."
        )
    return await (await robot.link.types()).conform_if_defined(Goal(action, type_name, goal))


def require_succeeded(goal: Goal, outcome: Outcome) -> None:
    """Raise CommandCancelledError if the goal was cancelled, and RobotError if it failed otherwise."""
    reason = f": {outcome.text:.500}" if outcome.text else "."
    if outcome.status == "canceled":
        raise CommandCancelledError(f"{goal.name} cancelled the goal, which Reins had not asked for{reason}")
    if outcome.status != "succeeded":
        raise RobotError(
            f"{goal.name} {outcome.status} the goal{reason}",
            "`values` has its result, and get_logs may have more.",
            **{key: value for key, value in describe_goal(goal, outcome, None).items() if value is not None},
        )


class ActionGoal(Job):
    """Sends a goal and follows it. Its cancel is part of whatever stop ends the command."""

    timeout_sec = DEFAULT_TIMEOUT_SEC

    def __init__(self, step: Step, goal: Goal) -> None:
        self.step, self._goal = step, goal
        self._handle: Handle | None = None

    @property
    def _running(self) -> RunningGoal | None:
        return self._handle.goals[0] if self._handle and self._handle.goals else None

    async def run(self, handle: Handle) -> None:
        """Send the goal and wait for its result. Raises unless it succeeds."""
        self._handle = handle
        running = await handle.send_goal(self._goal)
        handle.progress(0, "The goal was accepted.")
        require_succeeded(self._goal, await handle.watch(running.wait()))

    async def settle(self, error: ReinsError | None) -> None:
        """Raise RobotError if the command was cancelled, but the server ended the goal in another way."""
        outcome = self._running.outcome if self._running else None
        if isinstance(error, CommandCancelledError) and outcome and outcome.status != "canceled":
            raise RobotError(
                f"{error} But {self._goal.name} did not cancel the goal: it {outcome.status} it."
                if outcome.status != "succeeded"
                else f"{error} But {self._goal.name} did not cancel the goal: it carried it out.",
                "Check the robot's state.",
                **error.data,
            )

    def report(self) -> dict[str, Any]:
        """The goal's outcome and latest feedback, with the command's id as `goal_id`."""
        running = self._running
        outcome, feedback = (running.outcome, running.feedback) if running else (None, None)
        report = describe_goal(self._goal, outcome, feedback)
        return report | {"goal_id": self._handle.command.id} if self._handle else report
