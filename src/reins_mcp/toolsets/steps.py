"""Turning a tool call into a step of a mission, without running it."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from reins_mcp.errors import InvalidArgumentError, PermissionDeniedError, RobotError
from reins_mcp.messages.names import resolve_name
from reins_mcp.missions.mission import Entry
from reins_mcp.robot.discovery.capability import Absent, require
from reins_mcp.robot.raw.publishing import quote
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.gate import Gate
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job, LocalChange
from reins_mcp.safety.prediction import Prediction
from reins_mcp.safety.program import Program
from reins_mcp.safety.step import local_step
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import Tool
from reins_mcp.toolsets.dispatch import invoke
from reins_mcp.toolsets.reply import Reply

_OF_THE_MISSION = ("confirm_token", "wait_sec")
_LONGEST_SEC = 3600
"""Of a step that only reads. Its tool has a deadline of its own."""


class _JobFoundError(Exception):
    """Ends a tool's function at the point where it would run its job."""

    def __init__(self, job: Job) -> None:
        self.job = job


class _PreparingCall(Call):
    async def run(self, job: Job | Program, gate_of: Sequence[Gate] = ()) -> NoReturn:
        assert isinstance(job, Job), "a mission cannot be a step"
        raise _JobFoundError(job)

    async def change(self, change: LocalChange) -> NoReturn:
        raise _JobFoundError(change)


class _ReadingCall(Call):
    async def run(self, job: Job | Program, gate_of: Sequence[Gate] = ()) -> NoReturn:
        raise PermissionDeniedError("This step was approved as one that only reads, and would now write.")


class Reading(Job):
    """A mission step that writes nothing to the robot. Its tool is called when the step's turn comes."""

    needs_robot = False
    timeout_sec = _LONGEST_SEC

    def __init__(self, mission: Call, tool: Tool, given: Mapping[str, Any]) -> None:
        self._call = _ReadingCall(
            mission.host, mission.robot, Caller(tool.function.__name__, {}), context=mission.context
        )
        self._tool, self._given, self._values = tool, given, tool.read(given)
        self._result: dict[str, Any] = {}
        self.entry: Entry
        words = f"Without moving, call {tool.name}{f' with {quote(dict(given))}' if given else ''}."
        self.step = dataclasses.replace(
            local_step(words),
            plan=(tool.name, dict(given)),
            duration_sec=self._values.get("duration_sec") or self._values.get("for_sec") or 0,
        )

    async def predict_step(self, prediction: Prediction) -> None:
        """Before approval, raise if the robot lacks the step's topic or the capability that its
        tool needs.
        """
        robot, tool = self._call.robot, self._tool
        if topic := self._values.get("topic"):
            await robot.link.topic_type(resolve_name(topic))
        elif tool.needs and isinstance(lack := (await robot.discovery.current()).finding(tool.needs), Absent):
            require(lack)

    async def run(self, handle: Handle) -> None:
        """Call the tool, and keep its result and picture. A failed result is raised as RobotError."""
        self._call.caller = Caller(self._tool.function.__name__, {})
        outcome = await invoke(self._call, self._tool, self._given)
        reply = outcome if isinstance(outcome, Reply) else Reply(outcome)
        self._result = reply.fitted()
        self.entry.picture = (reply.picture.data, reply.picture.mime_type) if reply.picture else None
        if self._result.get("success") is False:
            raise RobotError(
                self._result.get("error", f"{self._tool.name} failed."), self._result.get("remediation")
            )

    def report(self) -> dict[str, Any]:
        """Return the tool's result, which is empty until it has run."""
        return self._result


def robot_of_step(robot: str | None, given: Mapping[str, Any]) -> str | None:
    """Return the robot that a step names, in its `robot` key or in its arguments, or None.

    Raises InvalidArgumentError if the two name different robots.
    """
    named = {
        str(each).strip().lower() for each in (robot, given.get("robot")) if each not in (None, "", "null")
    }
    if len(named) > 1:
        raise InvalidArgumentError(f"A step names two robots: {' and '.join(sorted(named))[:200]}.")
    return next(iter(named), None)


async def _on_robot(mission: Call, robot: str | None) -> Call:
    """The mission's call, as if it were for the step's robot."""
    if robot is None:
        return mission
    fleet = mission.context.fleet
    assert fleet, "this entry point offers one robot"
    mission.context.access.check_robot(name := fleet.name_of(robot))
    await fleet.require_distinct(name)
    return dataclasses.replace(mission, host=fleet.hosts[name], robot=fleet.hosts[name].robot)


async def prepare_step(mission: Call, name: str, given: Mapping[str, Any], robot: str | None) -> Entry:
    """Turn a tool call into an entry of a mission, without running it or changing anything.

    A tool that writes to the robot is run only up to the point where it would hand its job to the gate.
    Raises InvalidArgumentError if the tool cannot be a step.
    """
    find_tool, mission = mission.context.find_tool, await _on_robot(mission, robot_of_step(robot, given))
    assert find_tool, "this entry point offers no missions"
    tool, given = (
        find_tool(name, mission.robot),
        {key: value for key, value in given.items() if key != "robot"},
    )
    if not tool.is_step:
        raise InvalidArgumentError(
            f"{tool.name} cannot be a step.", "Call it by itself, before or after the mission."
        )
    if unwanted := [key for key in _OF_THE_MISSION if given.get(key) is not None and tool.is_gated]:
        raise InvalidArgumentError(f"A step takes no {unwanted[0]}.", "Give it to run_mission itself.")
    values, call = (
        tool.read(given),
        _PreparingCall(mission.host, mission.robot, Caller(tool.function.__name__, {})),
    )

    def present(result: dict[str, Any]) -> dict[str, Any]:
        return tool.present(result, values)

    try:
        # A gated tool that returns has only read: it was a dry run, or a query.
        if tool.is_gated:
            await invoke(call, tool, given)
    except _JobFoundError as found:
        return Entry(mission.robot, tool.name, found.job, call.caller.timeout_sec, present)
    reading = Reading(mission, tool, given)
    reading.entry = Entry(mission.robot, tool.name, reading, None, present)
    return reading.entry
