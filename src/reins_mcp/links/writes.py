"""The writes that a robot can be sent. Types are canonical, and names resolved."""

from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]


@dataclass(frozen=True)
class Write:
    name: str
    type: str
    message: Message


class Publish(Write):
    """A message for a topic. A header that is given without a stamp gets the robot's time when it is sent."""


class Request(Write):
    """A call of a service."""


StopStep = Publish | Request


def step_frame(step: StopStep) -> Message:
    """A step of a stop as the relay and the guard receive it."""
    op = "publish" if isinstance(step, Publish) else "call_service"
    return {"op": op, "name": step.name, "type": step.type, "message": step.message}


def frame_step(frame: Message) -> StopStep:
    """The reverse of `step_frame`."""
    return (Publish if frame["op"] == "publish" else Request)(frame["name"], frame["type"], frame["message"])
