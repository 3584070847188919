"""What the console shows. Live views come from the agent's own tools, so both see the same thing."""

import base64
import dataclasses
import math
from typing import Any

from reins_mcp.robot.robot import Robot
from reins_mcp.safety.approvals import Ticket
from reins_mcp.safety.intent import Trace
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.dispatch import dispatch
from reins_mcp.toolsets.host import Host
from reins_mcp.toolsets.reply import Picture, Reply

LIVE = {"state": "get_state", "camera": "get_camera_image", "map": "get_map"}
_TRAIL_ENTRIES = 120
_TRAIL_TEXT = 600
_TRACE_SAMPLES = 2000


def overview(robot: Robot) -> dict[str, Any]:
    """All that is known without asking the robot."""
    gate, approvals = robot.gate, robot.gate.approvals
    return {
        "robot": {
            "target": robot.settings.target.label,
            "mode": robot.settings.mode,
            "simulated": robot.is_simulated,
            "connected": robot.link.connected,
            "latched": gate.latch.is_set,
            "audit_path": str(gate.audit.path),
        },
        "tickets": [
            {**approvals.describe(ticket), "approved": ticket.verdict == "approved"}
            for ticket in approvals.standing()
        ],
        "grants": {kind: round(left) for kind, left in approvals.grants().items()},
        "commands": [{**c.describe(), "message": c.progress_message} for c in gate.commands.active()],
        "trail": [_brief(entry) for entry in list(gate.audit.recent)[-_TRAIL_ENTRIES:]],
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
    ]
    brief = {key: facts[key] for key in keys if key in facts}
    return {key: value[:_TRAIL_TEXT] if isinstance(value, str) else value for key, value in brief.items()}


def preview(robot: Robot, token: str) -> dict[str, Any]:
    """What a ticket would do: its picture, course or waveform, and the call that it is bound to."""
    for ticket in robot.gate.approvals.standing():
        if ticket.token == token:
            intent = ticket.intent
            return {
                "picture": _address(Picture(intent.picture)) if intent.picture else None,
                "course": dataclasses.asdict(intent.course) if intent.course else None,
                "trace": _sampled(intent.trace) if intent.trace else None,
                "arguments": Reply({**ticket.arguments}).fitted(),
            }
    return {}


def _sampled(trace: Trace) -> dict[str, Any]:
    # An irrational stride, so that a fast signal cannot pass for a slow one.
    times = [trace.duration_sec * (k + k * math.e % 1) / _TRACE_SAMPLES for k in range(_TRACE_SAMPLES)]
    points = [(time, trace.at(time)) for time in times]
    return {"label": trace.label, "duration_sec": trace.duration_sec, "points": points}


async def look(host: Host, view: str) -> dict[str, Any]:
    reply = await dispatch(host, Catalogue().find(LIVE[view], host.robot), {})
    return {**reply.fitted(), "picture": _address(reply.picture) if reply.picture else None}


async def release(host: Host) -> dict[str, Any]:
    """Release the emergency stop through the gate. The person has just said yes on the page."""

    async def yes(ticket: Ticket) -> bool:
        return True

    tool = Catalogue().find("release_emergency_stop", host.robot)
    result = (await dispatch(host, tool, {}, yes)).data
    if token := result.get("confirm_token"):
        result = (await dispatch(host, tool, {"confirm_token": token}, yes)).data
    return result


def _address(picture: Picture) -> str:
    return f"data:{picture.mime_type};base64,{base64.b64encode(picture.data).decode()}"
