"""What the console shows. Live views come from the agent's own tools, so both see the same thing."""

import base64
import dataclasses
import math
from typing import Any

from reins_mcp.errors import PermissionDeniedError
from reins_mcp.robot.component import own_components
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.approvals import Ticket
from reins_mcp.safety.commands import Command
from reins_mcp.safety.step import Trace
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.fleet import Fleet
from reins_mcp.toolsets.reply import Picture, Reply
from reins_mcp.toolsets.routing import Router

LIVE = {"state": "get_state", "camera": "get_camera_image", "map": "get_map", "fleet": "list_robots"}
_TRAIL_ENTRIES = 120
_TRAIL_TEXT = 600
_TRACE_SAMPLES = 2000


def overview(fleet: Fleet, chosen: str) -> dict[str, Any]:
    """Return the page's state from memory, without asking any robot.

    It has every robot's approval requests and commands, and the details and audit trail of the chosen one.
    """
    robot, gates = fleet.hosts[chosen].robot, {name: host.robot.gate for name, host in fleet.hosts.items()}
    commands: dict[Command, list[str]] = {}
    for name, gate in gates.items():
        for command in gate.commands.active():
            commands.setdefault(command, []).append(name)
    return {
        "robot": {
            "name": chosen,
            "target": robot.settings.target.address,
            "mode": robot.settings.mode,
            "simulated": robot.is_simulated,
            "connected": robot.link.connected,
            "latched": robot.gate.latch.is_set,
            "confirms_itself": robot.settings.approval.method == "token",
            "audit_path": str(path if (path := robot.gate.audit.path).exists() else path.parent),
        },
        "undelivered": [name or "the robot" for name, host in fleet.hosts.items() if _lacks_stop(host.robot)],
        **({"fleet": [_member(each, chosen) for each in fleet.robots]} if fleet.has_names else {}),
        "components": [{"name": each.name, "kind": each.kind} for each in own_components(robot)],
        "tickets": [
            {**gate.approvals.describe(ticket), "approved": ticket.verdict == "approved"}
            for gate in gates.values()
            for ticket in gate.approvals.usable()
        ],
        "grants": {
            f"{kind} of {name}" if name else kind: round(left)
            for name, gate in gates.items()
            for kind, left in gate.approvals.grants().items()
        },
        "commands": [
            {**command.describe(), "message": command.progress_message, "robots": list(filter(None, names))}
            for command, names in commands.items()
        ],
        "trail": [_brief(entry) for entry in list(robot.gate.audit.recent)[-_TRAIL_ENTRIES:]],
    }


def _lacks_stop(robot: Robot) -> bool:
    """Whether a stop is owed, or the latest failed and the robot is still out of reach."""
    if robot.link.connected or robot.link.owes_stop:
        return robot.link.owes_stop
    events = ("stop", "emergency_stop", "target")
    return next(
        (bool(e.get("errors")) for e in reversed(robot.gate.audit.recent) if e["event"] in events), False
    )


def _member(robot: Robot, chosen: str) -> dict[str, Any]:
    name = robot.settings.target.name
    return {
        "name": name,
        "chosen": name == chosen,
        "mode": robot.settings.mode,
        "connected": robot.link.connected,
        "latched": robot.gate.latch.is_set,
        "waiting": sum(each.decision.needs == "person" for each in robot.gate.approvals.pending()),
        "running": [command.tool for command in robot.gate.commands.active()],
    }


def _brief(entry: dict[str, Any]) -> dict[str, Any]:
    """An audit entry without its arguments and figures, which can run to megabytes."""
    facts = {**entry.get("result", {}), **entry}
    keys = [
        "time",
        "event",
        "tool",
        "summary",
        "decision",
        "verdict",
        "by",
        "token",
        "grant_sec",
        "state",
        "error",
        "stopped",
        "errors",
        "recording_id",
        "command_id",
        "kind",
        "name",
        "component",
        "next",
    ]
    brief = {key: facts[key] for key in keys if key in facts}
    return {key: value[:_TRAIL_TEXT] if isinstance(value, str) else value for key, value in brief.items()}


def preview(fleet: Fleet, token: str) -> dict[str, Any]:
    """Return what an approval request would do: its picture, course or waveform, and its arguments."""
    for ticket in (ticket for robot in fleet.robots for ticket in robot.gate.approvals.usable()):
        if ticket.token == token:
            step = ticket.steps[0]
            return {
                "picture": _address(Picture(step.picture)) if step.picture else None,
                "course": dataclasses.asdict(step.course) if step.course else None,
                "trace": _sampled(step.trace) if step.trace else None,
                "arguments": Reply({**ticket.arguments}).fitted(),
            }
    return {}


def _sampled(trace: Trace) -> dict[str, Any]:
    # An irrational stride, so that a fast signal cannot pass for a slow one.
    times = [trace.duration_sec * (k + k * math.e % 1) / _TRACE_SAMPLES for k in range(_TRACE_SAMPLES)]
    points = [(time, trace.at(time)) for time in times]
    about = {"label": trace.label, "unit": trace.unit, "before": trace.before}
    return {**about, "duration_sec": trace.duration_sec, "points": points}


async def look(fleet: Fleet, chosen: str, view: str) -> dict[str, Any]:
    """Call the tool behind one of the `LIVE` views, and return its result with the picture as a data URL."""
    reply = await Router(fleet, Catalogue()).call(LIVE[view], {"robot": chosen} if chosen else {})
    return {**reply.fitted(), "picture": _address(reply.picture) if reply.picture else None}


async def explain(fleet: Fleet, chosen: str, recording_id: str) -> dict[str, Any]:
    """Return a recorded motion's timeline, and its plot as a data URL."""
    given = {"command_id": recording_id, "explain": True, **({"robot": chosen} if chosen else {})}
    reply = await Router(fleet, Catalogue()).call("get_command_status", given)
    has_plot = bool(reply.data.get("timeline"))
    return {**reply.fitted(), "picture": _address(reply.pictures[-1]) if has_plot else None}


async def release(fleet: Fleet, name: str) -> dict[str, Any]:
    """Release a robot's emergency stop through its gate. The person has just said yes on the page."""

    async def yes(ticket: Ticket) -> bool:
        return True

    if fleet.hosts[fleet.name_of(name) if name else ""].robot.settings.mode == "readonly":
        raise PermissionDeniedError(
            "The emergency stop cannot be released in readonly mode.",
            "Ask the agent to change the mode, and approve that here; or start Reins with another --mode. "
            "Then press Release again.",
        )
    router, given = Router(fleet, Catalogue()), {"robot": name} if name else {}
    result = (await router.call("release_emergency_stop", given, yes)).data
    if token := result.get("confirm_token"):
        result = (await router.call("release_emergency_stop", {**given, "confirm_token": token}, yes)).data
    return result


def _address(picture: Picture) -> str:
    return f"data:{picture.mime_type};base64,{base64.b64encode(picture.data).decode()}"
