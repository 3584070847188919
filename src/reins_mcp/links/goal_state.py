"""The progress and outcome of one action goal, and the step that cancels it."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from reins_mcp.links.writes import Goal, Message, Publish, Request, StopStep
from reins_mcp.messages.summary import abridge

Status = Literal["succeeded", "aborted", "canceled", "rejected"]

CANCEL_GOAL = "action_msgs/srv/CancelGoal"
GOAL_ID = "actionlib_msgs/msg/GoalID"
_ROS2_ENDINGS: dict[int, Status] = {4: "succeeded", 5: "canceled", 6: "aborted"}


@dataclass(frozen=True)
class Outcome:
    """How a goal ended, as its server said."""

    status: Status
    code: int
    """The status as that version of ROS numbers it."""
    result: Message = field(default_factory=dict)
    text: str = ""

    @classmethod
    def of_ros2(cls, code: int, result: Message) -> "Outcome":
        """Make an outcome from an action_msgs/GoalStatus code. An unknown code counts as aborted."""
        return cls(_ROS2_ENDINGS.get(code, "aborted"), code, result)


@dataclass
class GoalState:
    """The state of one goal, filled in by the protocol that sends it."""

    goal: Goal
    command: str
    permit: Callable[[], None]
    """Raises if the goal may no longer be sent."""
    on_feedback: Callable[[Message], None] | None = None
    id: uuid.UUID = field(default_factory=uuid.uuid4)
    sent: bool = False
    accepted: asyncio.Event = field(default_factory=asyncio.Event)
    overdue: bool = False
    """Whether Reins gave up waiting for it to be accepted."""
    feedback: Message | None = None

    def begin(self) -> None:
        """Mark the goal as sent. Call it just before sending: it raises if that is no longer permitted."""
        self.permit()
        self.sent = True

    def take_feedback(self, feedback: Message) -> None:
        """Store and pass on a feedback message, which also shows that the goal was accepted."""
        self.accepted.set()
        self.feedback = feedback
        if self.on_feedback:
            self.on_feedback(feedback)


def describe_goal(goal: Goal, outcome: Outcome | None, feedback: Message | None) -> dict[str, Any]:
    """Return the keys that the result of every goal has: its status, result and last feedback."""
    return {
        "action": goal.name,
        "type": goal.type,
        "status": outcome and outcome.code,
        "status_text": outcome.status if outcome else None,
        "values": abridge(outcome.result) if outcome else None,
        "last_feedback": abridge(feedback),
    }


def cancel_step(action: str, ros_version: int, goal_id: uuid.UUID | None = None) -> StopStep:
    """The step that cancels one goal or, without an id, every goal of an action, whoever sent it."""
    if ros_version == 1:
        return Publish(f"{action}/cancel", GOAL_ID, {"id": actionlib_id(goal_id)} if goal_id else {})
    which = {"goal_info": {"goal_id": {"uuid": list(goal_id.bytes)}}} if goal_id else {}
    return Request(f"{action}/_action/cancel_goal", CANCEL_GOAL, which)


def actionlib_id(goal_id: uuid.UUID) -> str:
    """Return the text that identifies this goal in an actionlib_msgs/GoalID."""
    return f"reins-{goal_id.hex}"
