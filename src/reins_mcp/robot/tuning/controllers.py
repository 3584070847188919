"""The controllers of ros_control and ros2_control: listing them, and a switch that is verified."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, RobotError, not_found
from reins_mcp.links.writes import Message, Publish, Request
from reins_mcp.messages.names import namespace, resolve_name
from reins_mcp.robot.discovery.gimbal import quiet
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job

_SERVICES = "controller_manager_msgs/srv"
_LIST_SEC, _SWITCH_SEC = 5, 5


@dataclass(frozen=True)
class Controller:
    name: str
    type: str
    state: str
    claimed: Sequence[str]
    """Its joints, or on ROS 2 its command interfaces."""
    namespace: str
    """Where its topics and parameters are."""

    @property
    def running(self) -> bool:
        return self.state in ("running", "active")

    def describe(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"running": self.running}


async def managers(robot: Robot) -> list[str]:
    await robot.link.settle()
    services = await (await robot.link.reader()).services()
    return sorted(namespace(service) for service in services if service.endswith("/list_controllers"))


async def choose_manager(robot: Robot, wanted: str | None) -> str:
    found = await managers(robot)
    if not found:
        raise CapabilityUnavailableError(
            "No controller manager is running.", "Launch the robot's hardware node, or its simulation."
        )
    if wanted and resolve_name(wanted) not in found:
        raise not_found("controller manager", wanted, found, f"There are: {', '.join(found)}.")
    if not wanted and len(found) > 1:
        raise InvalidArgumentError(
            f"There are several controller managers: {', '.join(found)}.", "Give controller_manager."
        )
    return resolve_name(wanted) if wanted else found[0]


async def controllers_of(robot: Robot, manager: str) -> list[Controller]:
    request = Request(f"{manager}/list_controllers", f"{_SERVICES}/ListControllers", {})
    return [_controller(manager, each) for each in (await robot.link.query(request, _LIST_SEC))["controller"]]


async def all_controllers(robot: Robot) -> list[Controller]:
    return [each for manager in await managers(robot) for each in await controllers_of(robot, manager)]


def _controller(manager: str, listed: Message) -> Controller:
    joints = [joint for claim in listed.get("claimed_resources", ()) for joint in claim["resources"]]
    name = listed["name"]
    space = name if name.startswith("/") else f"{namespace(manager)}/{name}"
    return Controller(name, listed["type"], listed["state"], listed.get("claimed_interfaces", joints), space)


class Switch(Job):
    timeout_sec = _SWITCH_SEC + 3 * _LIST_SEC

    def __init__(
        self, robot: Robot, manager: str, start: Sequence[str], stop: Sequence[str], strictness: int
    ) -> None:
        self._robot, self._manager, self._strictness = robot, manager, strictness
        self._asked = start, stop
        self._after: list[Controller] | None = None

    async def check(self) -> None:
        listed = await controllers_of(self._robot, self._manager)
        start, stop = ([_named(listed, name) for name in dict.fromkeys(names)] for names in self._asked)
        for controller in start:
            if controller.state == "unconfigured":
                raise InvalidArgumentError(
                    f"{controller.name} is loaded but not configured.",
                    f"Call the service {self._manager}/configure_controller first.",
                )
        self._wanted = {each.name: False for each in stop} | {each.name: True for each in start}
        # A strict switch fails as a whole for a controller that is already as asked.
        self._stop = [each.name for each in stop if each.running]
        self._start = [each.name for each in start if not each.running or each.name in self._stop]
        self._request = await self._make_request()
        self._quiets = await self._gimbal_quiets([each for each in start if each.name in self._start])
        actions = [f"{verb} {', '.join(names)}" for verb, names in self._changes.items() if names]
        self.intent = Intent(
            summary=f"In {self._manager}, {' and '.join(actions) or 'change nothing'}. "
            "A joint whose controller stops may fall, and one whose controller starts may move.",
            kind="controller switches",
            names=(self._request.name, *(write.name for write in self._quiets)),
            writes=(self._request,),
            actuators=frozenset({self._manager, *(write.name for write in self._quiets)}),
            singly=True,
            basis={"actions": " ".join(actions)},
        )

    @property
    def _changes(self) -> dict[str, list[str]]:
        return {"stop": self._stop, "start": self._start}

    async def _make_request(self) -> Request:
        """Each distribution names the lists and types the timeout in its own way."""
        types, kind = await self._robot.link.types(), f"{_SERVICES}/SwitchController"
        await types.load(kind)
        fields = {field.name: field for field in types.definitions[f"{kind}_Request"].fields}
        start, stop = ("activate", "deactivate") if "activate_controllers" in fields else ("start", "stop")
        message: Message = {f"{start}_controllers": self._start, f"{stop}_controllers": self._stop}
        message["strictness"] = self._strictness
        if timeout := fields.get("timeout"):
            message["timeout"] = {"sec": _SWITCH_SEC} if timeout.is_message else _SWITCH_SEC
        return await types.conform(Request(f"{self._manager}/switch_controller", kind, message))

    async def _gimbal_quiets(self, starting: Sequence[Controller]) -> list[Publish]:
        """A gimbal's last command outlives a stop of its controller, and would be taken up again."""
        gimbal = (await self._robot.discovery.current()).usable("gimbal")
        spaces = {controller.namespace for controller in starting}
        return [quiet(t) for t in (gimbal.details["topics"] if gimbal else ()) if namespace(t) in spaces]

    async def run(self, handle: Handle) -> None:
        for write in self._quiets:
            await handle.publish(write)
            await handle.flush()
        changes = self._start or self._stop
        answer = await handle.call(self._request, _SWITCH_SEC + 2) if changes else {"ok": True}
        self._after = await controllers_of(self._robot, self._manager)
        now = {each.name: each for each in self._after}
        wrong = [name for name, on in self._wanted.items() if (name in now and now[name].running) != on]
        if wrong or not answer["ok"]:
            states = ", ".join(f"{name} is {now[name].state if name in now else 'gone'}" for name in wrong)
            said = "answered ok, but" if answer["ok"] else "refused the switch:"
            raise RobotError(
                f"{self._manager} {said} {states or 'nothing changed'}. {answer.get('message', '')}".strip(),
                "Two controllers may claim one joint. get_logs has the manager's reason.",
            )

    def report(self) -> dict[str, Any]:
        if self._after is None:
            return {}
        running = {each.name for each in self._after if each.running}
        return {
            "started": [name for name in self._start if name in running],
            "stopped_controllers": [name for name in self._stop if name not in running],
            "controllers": [each.describe() for each in self._after],
        }


def _named(listed: Sequence[Controller], name: str) -> Controller:
    known = {controller.name.strip("/"): controller for controller in listed}
    if name.strip("/") not in known:
        raise not_found("loaded controller", name, known, "list_controllers shows what is loaded.")
    return known[name.strip("/")]
