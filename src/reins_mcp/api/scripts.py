"""The calls of an audit log, as a Python script or a mission that repeats them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from reins_mcp.errors import InvalidArgumentError, ReinsError
from reins_mcp.terminal import printable
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.core.missions import MAX_STEPS
from reins_mcp.toolsets.declaring import Tool

MAX_LOG_BYTES = 256 * 2**20
_NEVER = {
    "release_emergency_stop": "a release of the emergency stop is a person's decision",
    "set_keep_out_zone": "zones are stored, and stay as they are now",
    "save_place": "places are stored, and stay as they are now",
    "configure_target": "it changed the target or the mode",
}


class _Entry(BaseModel):
    format_version: Literal[1]
    event: str
    target: str
    mode: str
    robot: str | None = None
    namespace: str | None = None
    command_id: str | None = None
    tool: str = ""
    arguments: dict[str, Any] = {}
    decision: str | None = None
    result: dict[str, Any] = {}


@dataclass
class Repeated:
    """A call in an audit log that the gate allowed."""

    tool: str
    arguments: dict[str, Any]
    robot: str | None
    result: dict[str, Any] | None = None
    """None if the log ends before its outcome."""

    @property
    def why_not(self) -> str | None:
        """Why the call cannot be repeated, or None if it can."""
        if self.result is None:
            return "the log ends before its outcome"
        if not self.result.get("success"):
            return f"it ended as {self.result.get('state')}, and may have moved the robot part of the way"
        if self.tool == "execute_motion_plan" and "positions" not in self.result:
            return "its plan is gone, and the log does not say where it ended"
        return _NEVER.get(self.tool)


@dataclass
class Run:
    """The allowed calls of one audit log, in order, and the targets that they went to."""

    calls: list[Repeated]
    targets: dict[str | None, str]
    """Each robot's target by its name, which is None outside a fleet."""
    has_namespaces: bool


def read_run(path: Path) -> Run:
    """Read an audit log. Refused and unapproved calls moved nothing, and are left out.

    Raises InvalidArgumentError if the log is unreadable or has no call that can be repeated.
    """
    intents: dict[str | None, Repeated] = {}
    run, allowed = Run([], {}, has_namespaces=False), set[str | None]()
    for entry in _entries(path):
        run.targets.setdefault(entry.robot, entry.target)
        run.has_namespaces |= entry.namespace is not None
        call = Repeated(entry.tool, entry.arguments, entry.robot)
        if entry.event == "intent" and entry.command_id:
            intents.setdefault(entry.command_id, call)
        elif entry.decision == "allowed" and entry.command_id in intents.keys() - allowed:
            allowed.add(entry.command_id)
            run.calls.append(intents[entry.command_id])
        elif entry.event == "outcome" and entry.command_id in intents:
            intents[entry.command_id].result = entry.result
        elif entry.event == "scene_change":
            call.result = {"success": True}
            run.calls.append(call)
    if all(call.why_not for call in run.calls):
        raise InvalidArgumentError(
            f"{path} has no call that succeeded and can be repeated.", "Give another log."
        )
    return run


def _entries(path: Path) -> Iterator[_Entry]:
    try:
        if path.stat().st_size > MAX_LOG_BYTES:
            raise InvalidArgumentError(f"{path} is over the limit of {MAX_LOG_BYTES} bytes.")
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise InvalidArgumentError(
            f"{path} cannot be read as UTF-8: {error}.", "Give an audit log."
        ) from None
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield _Entry.model_validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
            raise InvalidArgumentError(
                f"{path}, line {number} is not an entry of an audit log ({cause}).",
                "Give a file from the folder audit in REINS_HOME, or remove that line from a copy of it.",
            ) from None


def as_script(run: Run, config: Path | None) -> str:
    """Return a Python script that repeats the calls.

    Without `config`, it connects to the log's targets in their default modes.
    """
    if config:
        target = f"config={str(config)!r}"
    elif run.has_namespaces:
        raise InvalidArgumentError(
            "The log's robots have namespaces.", "Give --config the file that sets them."
        )
    else:
        target = repr(run.targets.get(None) or run.targets)
    lines = []
    for call in run.calls:
        if call.why_not:
            lines.append(printable(f"# Left out: {call.tool:.80}, since {call.why_not}."))
        elif call.tool == "execute_motion_plan" and call.result:
            planning = _line("plan_to_joint_goal", {"positions": call.result["positions"]}, call.robot)
            executing = _line("execute_motion_plan", {"plan_id": ""}, call.robot)
            lines += [f"plan = {planning}", executing.replace("plan_id=''", 'plan_id=plan["plan_id"]', 1)]
        else:
            lines.append(_line(call.tool, call.arguments, call.robot))
    head = ['"""The calls of an audit log. Start the robot where it started then."""', ""]
    head += ["from reins_mcp.sync import connect", "", f"with connect({target}) as robot:"]
    return "\n".join([*head, *(f"    {line}" for line in lines), ""])


def _line(name: str, arguments: dict[str, Any], robot: str | None) -> str:
    """Only the names of a real tool and of its arguments become code. All else is a literal."""
    tool, given = _checked(name, arguments)
    words = [f"{key}={value!r}" for key, value in {**given, **({"robot": robot} if robot else {})}.items()]
    if tool.plugin:
        return f"robot.call({', '.join([repr(tool.name), *words])})"
    return f"robot.{tool.name}({', '.join(words)})"


def as_mission(run: Run) -> tuple[dict[str, Any], Sequence[str]]:
    """Return the `run_mission` arguments that repeat the calls, and a sentence for each call left out.

    Raises InvalidArgumentError if the log has a tool that cannot be a step, or has too many steps.
    """
    steps: list[dict[str, Any]] = []
    for call in (call for call in run.calls if not call.why_not):
        tool, given = _checked(call.tool, call.arguments)
        named = {"robot": call.robot} if call.robot else {}
        if tool.name == "run_mission":
            inner = given["steps"]
            steps += [
                step if "robot" in step.get("arguments", ()) else named | step for step in inner
            ] * given.get("repeat", 1)
        elif tool.is_step and "plan_id" not in given:
            steps.append({"tool": tool.name, "arguments": given, **named})
        else:
            raise InvalidArgumentError(
                f"The log has {tool.name}, which a mission cannot repeat.", "Make a script of it."
            )
    if len(steps) > MAX_STEPS:
        raise InvalidArgumentError(
            f"Its {len(steps)} steps are over a mission's limit of {MAX_STEPS}.", "Make a script of it."
        )
    return {"steps": steps}, [
        f"Left out: {call.tool:.80}, since {call.why_not}." for call in run.calls if call.why_not
    ]


def _checked(name: str, arguments: dict[str, Any]) -> tuple[Tool, dict[str, Any]]:
    """The tool, and the arguments that differ from its defaults."""
    try:
        tool = Catalogue().named(name)
        tool.read(arguments)
    except ReinsError as error:
        raise InvalidArgumentError(
            f"The log's call of {name!r:.80} cannot be repeated. {error}", error.remediation
        ) from None
    if tool.name == "run_mission":
        steps = [
            {key: value for key, value in step.items() if value is not None} for step in arguments["steps"]
        ]
        arguments = {**arguments, "steps": steps}
    known = tool.arguments.schema["properties"]
    return tool, {
        key: value for key, value in arguments.items() if key in known and value != known[key].get("default")
    }
