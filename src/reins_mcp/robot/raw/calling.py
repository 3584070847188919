"""A call of any service."""

from typing import Any

from reins_mcp.errors import InvalidArgumentError, NotReadyError, RobotError
from reins_mcp.links.reads import ROSAPI_HAZARDS
from reins_mcp.links.writes import Message, Request
from reins_mcp.messages.names import resolve_name
from reins_mcp.messages.summary import abridge
from reins_mcp.robot.raw.lifecycle import require_offered
from reins_mcp.robot.raw.publishing import MAX_HOLD_SEC
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.step import Step

DEFAULT_TIMEOUT_SEC = 10
_LONGEST_SEC = 3600
# These write a parameter under a name that the rules would not see.
_BY_TOOL = ROSAPI_HAZARDS | dict.fromkeys(("rosapi/srv/SetParam", "rosapi/srv/DeleteParam"), "set_param")


async def resolve_request(robot: Robot, service: str, args: Message) -> Request:
    """Look up a service's type, and validate `args` against its definition if that is known.

    Raises if the service does not exist, or is one of the rosapi services that Reins does not call.
    """
    service, reader = resolve_name(service), await robot.link.reader()
    await robot.link.require("service", service, reader.services)
    type_name = await reader.service_type(service)
    if type_name is None:
        raise NotReadyError(f"{service} is listed, but its node does not say its type.", "It may have died.")
    if tool := _BY_TOOL.get(type_name):
        why = "can kill rosapi or hang on ROS 2" if type_name in ROSAPI_HAZARDS else "is not read back"
        raise InvalidArgumentError(f"{service} {why}, so Reins does not call it.", f"Call {tool} instead.")
    return await (await robot.link.types()).conform_if_defined(Request(service, type_name, args))


def describe_call(request: Request, values: Message | None) -> dict[str, Any]:
    """The service, its type and its abridged response, for a tool's result."""
    return {"service": request.name, "type": request.type, "values": abridge(values)}


def require_success(request: Request, values: Message) -> None:
    """Raise if the answer says, in one of the usual fields, that the service failed."""
    nested = [values.get("result"), *(values["results"] if isinstance(values.get("results"), list) else ())]
    for part in (values, *(each for each in nested if isinstance(each, dict))):
        if any(part.get(flag) is False for flag in ("success", "successful", "ok")):
            reason = next((part[key] for key in ("message", "reason", "status_message") if part.get(key)), "")
            raise RobotError(
                f"{request.name} answered that it failed{f': {reason!s:.500}' if reason else '.'}",
                "`values` has its whole answer, and get_logs may have more.",
                **describe_call(request, values),
            )


class ServiceCall(Job):
    """Calls a service, and waits `hold_sec` before the step's stop follows."""

    def __init__(self, robot: Robot, step: Step, request: Request, hold_sec: float) -> None:
        self._link = robot.link
        require_at_most("A duration", hold_sec, MAX_HOLD_SEC, "s", "a raw call is a short command")
        self.step, self._hold_sec = step, hold_sec
        self.timeout_sec = DEFAULT_TIMEOUT_SEC + hold_sec
        self._request = request
        self._values: Message | None = None

    async def check(self) -> None:
        """Refuse a lifecycle transition that the node does not offer now. Other calls pass."""
        await require_offered(self._link, self._request)

    async def run(self, handle: Handle) -> None:
        """Call the service, raise RobotError if its response reports a failure, and wait `hold_sec`."""
        self._values = await handle.call(self._request, _LONGEST_SEC)
        require_success(self._request, self._values)
        if self._hold_sec:
            await handle.sleep(self._hold_sec)

    def report(self) -> dict[str, Any]:
        """The service and its response. Without a response, a note that the call may still take effect."""
        unanswered = {"note": "There is no answer. A call cannot be recalled, so it may still take effect."}
        return describe_call(self._request, self._values) | (unanswered if self._values is None else {})
