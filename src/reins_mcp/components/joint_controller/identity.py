"""What the numbers on a controller's command topic mean: which joints, and which quantity."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from reins_mcp.errors import ReinsError
from reins_mcp.links.parameters import rcl_value
from reins_mcp.links.writes import Request
from reins_mcp.messages.names import namespace
from reins_mcp.robot.controllers import Controller, controllers_of
from reins_mcp.robot.discovery.options import TopicOptions
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Word

Quantity = Literal["position", "velocity", "effort"]

SCALAR, ARRAY = "std_msgs/msg/Float64", "std_msgs/msg/Float64MultiArray"
MULTI_DOF = "control_msgs/msg/MultiDOFCommand"
COMMAND_TYPES = (SCALAR, ARRAY, MULTI_DOF)

_LEAVES = ("command", "commands", "reference")
_JOINT_KEYS = ("joints", "joint", "dof_names")
_KEYS = (*_JOINT_KEYS, "interface_name", "reference_and_state_interfaces", "type")
_TYPE = re.compile(r"/Joint(?:Group)?(Position|Velocity|Effort)Controller$")
_WORD = re.compile(r"(?:^|_)(position|velocity|effort)(?=_|$)")
_ANSWER_SEC = 5
# How long a survey waits for a first answer, and for one that would replace an earlier one.
_FIRST_SEC, _AGAIN_SEC = 1.5, 0.3


class JointControllerOptions(TopicOptions):
    """The settings of a `joint_controller` entry under `components:`."""

    quantity: Annotated[Quantity | None, Word] = None
    """What its numbers are. By default read from the controller."""
    joints: tuple[str, ...] = ()
    """Its joints, in the order of its numbers. By default read from the controller."""


@dataclass(frozen=True)
class Identity:
    """The quantity that a controller takes, and its joints in the order of its values."""

    quantity: Quantity | None = None
    """None if it is a joint controller that does not say."""
    joints: tuple[str, ...] = ()
    """Empty if they are not known."""


class Identities:
    """Asks controllers what they command.

    It keeps the last answer for each topic, so that a controller that is slow to answer does not delay a
    stop.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._known: dict[str, Identity | None] = {}

    async def read(self, survey: Survey, topic: str, given: JointControllerOptions | None) -> Identity | None:
        """The identity of the controller on `topic`, or None if nothing shows that it is a joint controller.

        The settings in `given` override what the controller says.
        """
        if given and given.quantity and given.joints:
            return Identity(given.quantity, given.joints)
        with suppress(TimeoutError, ReinsError):
            async with asyncio.timeout(_AGAIN_SEC if topic in self._known else _FIRST_SEC):
                self._known[topic] = await self._ask(survey, namespace(topic))
        # Until a node that may be a controller has answered, nothing is written to it.
        found = self._known.get(topic, Identity())
        if given:
            found = found or Identity()
            return Identity(given.quantity or found.quantity, given.joints or found.joints)
        return found

    async def _ask(self, survey: Survey, space: str) -> Identity | None:
        listed, parameters = await asyncio.gather(
            survey.once("controllers", lambda: self._controllers(survey)), self._parameters(survey, space)
        )
        return identify(space, next((each for each in listed if each.namespace == space), None), parameters)

    async def _controllers(self, survey: Survey) -> list[Controller]:
        managers = [namespace(name) for name in await survey.services() if name.endswith("/list_controllers")]
        return [each for manager in managers for each in await controllers_of(self._robot, manager)]

    async def _parameters(self, survey: Survey, space: str) -> dict[str, Any]:
        if survey.reader.ros_version == 1:
            keys = ("joints", "joint", "type")
            values = await asyncio.gather(*(survey.reader.get_parameter(f"{space}/{key}") for key in keys))
            return dict(zip(keys, values, strict=True))
        if f"{space}/get_parameters" not in await survey.services():
            return {}
        # A node answers nothing at all if one of the names is not declared.
        listing = Request(f"{space}/list_parameters", "rcl_interfaces/srv/ListParameters", {})
        declared = (await self._robot.link.query(listing, _ANSWER_SEC))["result"]["names"]
        names = [key for key in _KEYS if key in declared]
        request = Request(f"{space}/get_parameters", "rcl_interfaces/srv/GetParameters", {"names": names})
        values = (await self._robot.link.query(request, _ANSWER_SEC))["values"] if names else []
        return dict(zip(names, map(rcl_value, values), strict=False))


def is_candidate(topic: str) -> bool:
    """Whether a topic is named like a controller's input: `NAME/command`, `commands` or `reference`."""
    return topic.rpartition("/")[2] in _LEAVES and bool(namespace(topic))


def identify(space: str, listed: Controller | None, parameters: Mapping[str, Any]) -> Identity | None:
    """Work out a controller's joints and quantity. None if it is not a joint controller.

    The quantity comes from the controller manager's listing, else the parameters, else a word in the name.
    """
    joints = next((_names(parameters[key]) for key in _JOINT_KEYS if parameters.get(key)), ())
    if listed and not joints and len(claimed := {claim.partition("/")[0] for claim in listed.claimed}) == 1:
        joints = tuple(claimed)
    leaf = space.rpartition("/")[2]
    words = _WORD.findall(leaf) if joints or listed or "controller" in leaf else []
    signs = [
        *(
            match[1].lower()
            for kind in (listed and listed.type, parameters.get("type"))
            if (match := _TYPE.search(str(kind)))
        ),
        *_names(parameters.get("interface_name") or ()),
        *_names(parameters.get("reference_and_state_interfaces") or ())[:1],
        *(words if len(words) == 1 else ()),
    ]
    if not signs:
        return Identity(None, joints) if joints else None
    # Some other interface, such as a digital output, is no joint's motion.
    return next((Identity(quantity, joints) for quantity in get_args(Quantity) if quantity == signs[0]), None)


def _names(value: object) -> tuple[str, ...]:
    return (
        tuple(map(str, value))
        if isinstance(value, Sequence) and not isinstance(value, str)
        else (str(value),)
    )
