"""Whether an intent may run, and on whose word. Pure: the same inputs always give the same decision."""

from dataclasses import dataclass
from typing import Literal

from reins_mcp.errors import PermissionDeniedError, SafetyRejectedError
from reins_mcp.messages.paths import leaves
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.limits import check_name, check_write, require_at_most
from reins_mcp.settings.sections import Safety, Settings

UNLIMITED = "Reins does not know what this does, so it cannot limit it or undo it."


@dataclass(frozen=True)
class Decision:
    needs: Literal["nothing", "token", "person"]
    reason: str = ""
    grantable: bool = False


def check_mode(settings: Settings) -> None:
    if settings.mode == "readonly":
        raise PermissionDeniedError(
            "Reins is in readonly mode, which allows no writes.",
            "Reading, stopping and cancelling still work. The person who runs Reins chooses the mode.",
            rule="mode",
        )


def decide(intent: Intent, settings: Settings, *, latched: bool) -> Decision:
    """What the intent needs before it runs. Raises if no approval could allow it."""
    if not intent.needs_person:
        check_mode(settings)
    if latched and not intent.while_latched:
        raise SafetyRejectedError(
            "The emergency stop is latched, so nothing is written to the robot.",
            "When the person says that it is safe, call release_emergency_stop.",
            rule="emergency_stop",
        )
    if settings.mode == "unpowered" and (intent.moves or not intent.limited):
        raise PermissionDeniedError(
            "Reins is in unpowered mode, which refuses whatever moves or may move the robot.", rule="mode"
        )
    check_limits(intent, settings.safety)
    return _approval(intent, settings)


def check_limits(intent: Intent, safety: Safety) -> None:
    """What holds in every mode, and so for a dry run too."""
    for name in intent.names:
        check_name(name, safety)
    for write in intent.writes:
        check_write(write, safety)
    require_at_most(
        "A distance", intent.distance_m, safety.max_move_distance_m, "m", "safety.max_move_distance_m"
    )


def _approval(intent: Intent, settings: Settings) -> Decision:
    if intent.needs_person:
        return Decision("person", intent.needs_person)
    if intent.configured:
        return Decision("nothing")
    special = _red_line(intent, settings) or intent.needs_token
    if settings.mode == "sim":
        return Decision("token", special) if special else Decision("nothing")
    return Decision(
        "person" if settings.approval.method == "human" else "token",
        " ".join(filter(None, (f"In {settings.mode} mode every write needs approval.", special))),
        grantable=intent.limited and not intent.singly and not special,
    )


def _red_line(intent: Intent, settings: Settings) -> str | None:
    texts = list(intent.names)
    for write in intent.writes:
        fields = dict(leaves(write.message))
        texts += [write.type, *fields, *(value for value in fields.values() if isinstance(value, str))]
    for word in settings.safety.red_lines:
        for text in texts:
            if word.lower() in text.lower():
                return f"{text!r:.80} contains the red-line word {word!r}."
    return None
