"""Starting and stopping controllers, with the result verified."""

from collections.abc import Sequence
from typing import Any

from reins_mcp.errors import InvalidArgumentError, RobotError, not_found
from reins_mcp.links.writes import Message, Request
from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import Component
from reins_mcp.robot.controllers import LIST_SEC, SERVICES, Controller, controllers_of
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step
from reins_mcp.safety.stop import Stop

_SWITCH_SEC = 5


class Switch(Job):
    """Starts and stops controllers of one controller manager, with one `switch_controller` call."""

    timeout_sec = _SWITCH_SEC + 3 * LIST_SEC

    def __init__(
        self, robot: Robot, manager: str, start: Sequence[str], stop: Sequence[str], strictness: int
    ) -> None:
        self._robot, self._manager, self._strictness = robot, manager, strictness
        self._asked = start, stop
        self._after: list[Controller] | None = None

    async def check(self) -> None:
        """Find the controllers, leave out those already in the wanted state, and build the step."""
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
        self._latent = await self._with_old_commands([each for each in start if each.name in self._start])
        actions = [f"{verb} {', '.join(names)}" for verb, names in self._changes.items() if names]
        self.step = Step(
            summary=f"In {self._manager}, {' and '.join(actions) or 'change nothing'}. "
            "A joint whose controller stops may fall, and one whose controller starts may move.",
            category="controller switches",
            components=self._robot.discovery.owners(self._request),
            names=(self._request.name, *(name for each in self._latent for name in each.commands)),
            writes=(self._request,),
            resources=frozenset({self._manager}).union(*(each.resources for each in self._latent)),
            never_granted=True,
            assumptions={"actions": " ".join(actions)},
        )

    @property
    def _changes(self) -> dict[str, list[str]]:
        return {"stop": self._stop, "start": self._start}

    async def _make_request(self) -> Request:
        """Each distribution names the lists and types the timeout in its own way."""
        types, kind = await self._robot.link.types(), f"{SERVICES}/SwitchController"
        await types.load(kind)
        fields = {field.name: field for field in types.definitions[f"{kind}_Request"].fields}
        start, stop = ("activate", "deactivate") if "activate_controllers" in fields else ("start", "stop")
        message: Message = {f"{start}_controllers": self._start, f"{stop}_controllers": self._stop}
        message["strictness"] = self._strictness
        if timeout := fields.get("timeout"):
            message["timeout"] = {"sec": _SWITCH_SEC} if timeout.is_message else _SWITCH_SEC
        return await types.conform(Request(f"{self._manager}/switch_controller", kind, message))

    async def _with_old_commands(self, starting: Sequence[Controller]) -> list[Component]:
        """The components whose last command would be taken up again when these controllers start."""
        spaces = {controller.namespace for controller in starting}
        return [
            each
            for each in (await self._robot.discovery.current()).of(Component)
            if each.keeps_command_when_inactive and spaces & set(map(namespace, each.commands))
        ]

    async def run(self, handle: Handle) -> None:
        """Clear old commands that a starting controller would resume, switch, and verify the new states."""
        await self._robot.gate.send_stop(Stop(*self._latent))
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
        """The controllers that were started and stopped, and the state of all. Empty before the switch."""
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
