"""The messages of /reins/events. They are built from named fields only, so no token can get into one."""

from collections.abc import Mapping
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.links.writes import Message

_MAX_TEXT = 2000
_ALLOWED_BY = {"mode": "the mode", "grant": "a grant", "token": "its token", "form": "a person"}
_REST = {True: "Rest was measured.", False: "It was still moving.", None: "Rest was not measured."}


def event(name: str, text: str, command_id: str = "", result: Mapping[str, Any] | None = None) -> Message:
    """Build a message for /reins/events. All events have the same fields; those that do not apply
    are empty.
    """
    facts = {key: str((result or {}).get(key) or "") for key in ("state", "error_code", "stop_reason")}
    return {"event": name, "text": text[:_MAX_TEXT], "command_id": command_id, **facts}


def ending(command_id: str, reason: ReinsError | None) -> Message:
    """The event for the moment from which a command may write no more, with the reason."""
    facts = reason.result() if reason else None
    return event("ending", str(reason or "The work was complete."), command_id, facts)


def outcome(result: Mapping[str, Any]) -> Message:
    """The event for a command's final result, which also says whether rest was measured."""
    text = result.get("error") or ("It succeeded." if result["success"] else "It failed inside Reins.")
    rest = f" {_REST[result['stopped']]}" if result.get("stopped", "") in list(_REST) else ""
    return event("outcome", f"{text}{rest}", result["command_id"], result)


def of_audit_entry(entry: Mapping[str, Any]) -> Message | None:
    """The event for an audit entry. None if it is not about a motion, or the gate reports it in
    another way.
    """
    name, result = entry.get("decision") or entry.get("verdict") or entry["event"], entry.get("result", {})
    tool, by = entry.get("tool"), _ALLOWED_BY.get(entry.get("by", ""), entry.get("by"))
    texts = {
        "intent": f"{tool} was called.",
        "pending": f"{tool} needs approval.",
        "allowed": f"{tool} was allowed by {by}.",
        "refused": f"{tool} was refused with {result.get('error_code')}.",
        "approved": f"A call was approved by {by}.",
        "denied": f"A call was denied by {by}.",
        "cancel": f"It was cancelled by {by}.",
        "stop": f"A stop by {by} was completed.",
        "emergency_stop": f"An emergency stop by {by} was completed.",
        "stop_confirmed": f"After an earlier stop, {entry.get('component')} was measured at rest.",
    }
    if name == "step":
        text = f"steps[{entry['index']}] " + (
            f"failed: {result['error']}" if "error" in result else "is done."
        )
        return event("step_end", text, entry["command_id"], result)
    if name not in texts:
        return None
    return event({"stop": "stop_completed"}.get(name, name), texts[name], entry.get("command_id", ""), result)
