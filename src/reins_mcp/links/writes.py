"""The writes that a robot can be sent. Types are canonical, and names resolved."""

from dataclasses import dataclass
from typing import Any, Self

Message = dict[str, Any]
_CANCEL_TYPES = ("actionlib_msgs/msg/GoalID", "action_msgs/srv/CancelGoal")


@dataclass(frozen=True)
class Write:
    name: str
    type: str
    message: Message


class Publish(Write):
    """A message for a topic. A header that is given without a stamp gets the robot's time when it is sent."""


class Insistent(Publish):
    """A stop that is repeated until rest: it is lost if it comes early, or another node overwrites it."""


class Momentary(Publish):
    """A stop that is right only now, such as the position that a joint has. It is never sent late."""


class Request(Write):
    """A call of a service."""


class Goal(Write):
    """A goal for an action."""


class Assignment(Write):
    """A value for a parameter, under the name by which the safety settings know it."""

    @classmethod
    def of(cls, name: str, value: Any) -> Self:
        return cls(name, "parameter", {"value": value})


StopStep = Publish | Request


def is_cancel(step: StopStep) -> bool:
    """Whether it only ends a server's goals, so that it has nothing to end where that server has gone."""
    return step.type in _CANCEL_TYPES or step.name.endswith("/trajectory_execution_event")


def step_frame(step: StopStep) -> Message:
    """A step of a stop as the relay and the guard receive it."""
    op = "publish" if isinstance(step, Publish) else "call_service"
    frame = {"op": op, "name": step.name, "type": step.type, "message": step.message}
    return {**frame, "insist": isinstance(step, Insistent), "is_cancel": is_cancel(step)}


def frame_step(frame: Message) -> StopStep:
    """The write that a frame of `step_frame` asks for."""
    return (Publish if frame["op"] == "publish" else Request)(frame["name"], frame["type"], frame["message"])
