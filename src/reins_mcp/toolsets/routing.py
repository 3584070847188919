"""Calling a tool by its name: which robot it is for, and whether the caller's key allows it."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

from reins_mcp.errors import CommandCancelledError, InvalidArgumentError, NotFoundError, ReinsError
from reins_mcp.robot.fleet_stop import stop_fleet
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.stopping import AGENT
from reins_mcp.safety.caller import Ask, Caller
from reins_mcp.safety.gate import Gate
from reins_mcp.toolsets.access import Access
from reins_mcp.toolsets.call import CallContext, OnProgress
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.declaring import Tool
from reins_mcp.toolsets.dispatch import dispatch
from reins_mcp.toolsets.fleet import Fleet
from reins_mcp.toolsets.reply import Reply
from reins_mcp.toolsets.steps import robot_of_step

_STOPS = ("stop", "emergency_stop")
_LEFT_OUT = (None, "", "null")


class Router:
    """The entry point of every tool call. It chooses the robot, checks the caller's key and runs the tool."""

    def __init__(self, fleet: Fleet, catalogue: Catalogue) -> None:
        self.fleet, self.catalogue = fleet, catalogue

    async def call(
        self,
        name: str,
        given: Mapping[str, Any],
        ask: Ask | None = None,
        on_progress: OnProgress | None = None,
        access: Access | None = None,
        began: float | None = None,
    ) -> Reply:
        """Run the tool `name`. A failure is returned as a result; only cancellation is raised.

        `began` is as in `dispatch`.
        """
        access, arguments, began = access or Access(), dict(given), began or time.monotonic()
        wanted = arguments.pop("robot", None) if self.fleet.has_names else None
        try:
            tool = self.catalogue.named(name)
            if self.fleet.has_names and tool.function.__name__ in _STOPS and not self._is_robot(wanted):
                return await self._stop_all(tool, wanted, arguments)
            robot = self._choose(tool, wanted, arguments, access)
            await self._admit(tool, robot, access)
        except ReinsError as error:
            return Reply(error.result())
        context = CallContext(self.catalogue.find, self.fleet, access)
        reply = await dispatch(self.fleet.hosts[robot], tool, arguments, ask, on_progress, context, began)
        if not robot or tool.function.__name__ == "list_robots":
            return reply
        return dataclasses.replace(reply, data={**reply.data, "robot": robot})

    def gate_of(self, reply: Reply) -> Gate:
        """Return the gate of the robot that gave this reply."""
        return self._robot_of(reply).gate

    async def finished(self, name: str, reply: Reply) -> Reply:
        """A call's result once its command has ended. Cancelling this stops the command."""
        if reply.data.get("done") is not False:
            return reply
        robot = self._robot_of(reply)
        command = robot.gate.commands.get(reply.data["command_id"])
        try:
            await command.done.wait()
        finally:
            command.end(CommandCancelledError("The client cancelled the call.", stop_reason="cancelled"))
        await robot.recorder.wait_until_closed(command)
        passing = ("progress", "recording_warning")
        before = {key: value for key, value in reply.data.items() if key not in passing}
        ended = Reply.of_command(
            self.catalogue.named(name).present({**before, **command.result()}, {}), command
        )
        return ended if ended.picture else dataclasses.replace(reply, data=ended.data)

    def _robot_of(self, reply: Reply) -> Robot:
        return self.fleet.hosts[reply.data["robot"] if self.fleet.has_names else ""].robot

    def _is_robot(self, wanted: object) -> bool:
        try:
            return bool(self.fleet.name_of(wanted)) and wanted not in _LEFT_OUT
        except NotFoundError:
            return False

    def _choose(self, tool: Tool, wanted: object, arguments: Mapping[str, Any], access: Access) -> str:
        if not self.fleet.has_names:
            return ""
        if wanted in _LEFT_OUT and tool.function.__name__ == "run_mission":
            wanted = _first_robot(tool, arguments)
        if wanted not in _LEFT_OUT:
            return self.fleet.name_of(wanted)
        if (command := arguments.get("command_id")) and command != "latest":
            if name := self.fleet.holding(lambda robot: str(command) in robot.gate.commands):
                return name
            raise NotFoundError(
                f"No robot has a command {command!r:.80}.", "list_robots gives the active ones."
            )
        names = [name for name in self.fleet.hosts if access.has_robot(name)]
        is_for_any = tool.function.__name__ == "list_robots" or "bag_path" in arguments
        if tool.effect == "read" and (is_for_any or len(names) == 1):
            return names[0]
        raise InvalidArgumentError(
            f"This server has a fleet, so {tool.name} must name its robot.",
            f"Give robot: {', '.join(names[:20])}{', …' * (len(names) > 20)}.",
        )

    async def _admit(self, tool: Tool, name: str, access: Access) -> None:
        robot = self.fleet.hosts[name].robot
        try:
            if tool.effect != "stop":
                access.check_robot(name)
            access.check_tool(tool)
            self.catalogue.find(tool.name, robot)
            if tool.is_gated:
                await self.fleet.require_distinct(name)
        except ReinsError as error:
            if "rule" in error.data and tool.is_gated:
                robot.gate.record_refusal(Caller(tool.function.__name__, {}, key=access.key), error)
            raise

    async def _stop_all(self, tool: Tool, wanted: object, arguments: Mapping[str, Any]) -> Reply:
        """A stop with a mistake in it goes to every robot, and never to none."""
        robots = dict(zip(self.fleet.hosts, self.fleet.robots, strict=True))
        try:
            report = await stop_fleet(robots, AGENT, emergency=tool.function.__name__ == "emergency_stop")
        except ReinsError as error:
            report = error.result()
        if wanted not in _LEFT_OUT:
            report.setdefault("warnings", []).append(
                f"There is no robot {wanted!r:.80}, so all were stopped."
            )
        return Reply(
            tool.present({"success": True, **report}, arguments), text_bytes=1000 * (20 + len(robots))
        )


def _first_robot(tool: Tool, arguments: Mapping[str, Any]) -> str:
    """A mission that names no robot itself must name one in every step."""
    steps = tool.read(arguments)["steps"]
    for index, step in enumerate(steps):
        if not robot_of_step(step.robot, step.arguments or {}):
            raise InvalidArgumentError(
                f"steps[{index}] ({step.tool:.60}) must name its robot.",
                "Give robot in each step, or give it to run_mission for the steps that have none.",
                step_index=index,
            )
    return str(robot_of_step(steps[0].robot, steps[0].arguments or {}))
