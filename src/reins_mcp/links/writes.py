"""The writes that a robot can be sent. Types are canonical, and names resolved."""

from dataclasses import dataclass
from typing import Any, Self

Message = dict[str, Any]
_CANCEL_TYPES = ("actionlib_msgs/msg/GoalID", "action_msgs/srv/CancelGoal")


@dataclass(frozen=True)
class Write:
    """Something to send to the robot: the resolved ROS name, its type, and the message as a dict."""

    name: str
    type: str
    message: Message


class Publish(Write):
    """A message for a topic. A header that is given without a stamp gets the robot's time when it is sent."""


class RepeatedStop(Publish):
    """A stop message that is repeated until the robot is at rest.

    It would be lost if it came too early, or if another node overwrote it.
    """


class UnretriedStop(Publish):
    """A stop message that is valid only now, such as a joint's present position. It is never sent late."""


class Request(Write):
    """A call of a service."""


class Goal(Write):
    """A goal for an action."""


class Assignment(Write):
    """A value for a parameter, under the name by which the safety settings know it."""

    @classmethod
    def of(cls, name: str, value: Any) -> Self:
        """Make the write that sets the parameter `name` to `value`."""
        return cls(name, "parameter", {"value": value})


StopStep = Publish | Request


def is_cancel(step: StopStep) -> bool:
    """Whether a step of a stop only cancels goals. If so, a missing server does not make the stop fail."""
    return step.type in _CANCEL_TYPES or step.name.endswith("/trajectory_execution_event")


def step_frame(step: StopStep) -> Message:
    """Encode a step of a stop as the frame that the relay and the guard receive."""
    op = "publish" if isinstance(step, Publish) else "call_service"
    frame = {"op": op, "name": step.name, "type": step.type, "message": step.message}
    return {**frame, "insist": isinstance(step, RepeatedStop), "is_cancel": is_cancel(step)}


def frame_step(frame: Message) -> StopStep:
    """Decode a frame of `step_frame` into a `Publish` or a `Request`."""
    return (Publish if frame["op"] == "publish" else Request)(frame["name"], frame["type"], frame["message"])
