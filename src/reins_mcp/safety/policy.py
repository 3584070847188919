"""Whether a step may run, and what approval it needs. Pure: the same inputs always give the same decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reins_mcp.errors import PermissionDeniedError, SafetyRejectedError
from reins_mcp.messages.paths import leaves
from reins_mcp.safety.limits import check_name, check_write, require_at_most
from reins_mcp.safety.step import Step
from reins_mcp.settings.addresses import is_within
from reins_mcp.settings.sections import Safety, Settings

UNLIMITED = "Reins does not know what this does, so it cannot limit it or undo it."


@dataclass(frozen=True)
class Decision:
    """The approval that a step needs, the reason, and whether a grant may cover it.

    With "token" the caller only repeats the call with its token. With "person" someone must also approve it.
    """

    needs: Literal["nothing", "token", "person"]
    reason: str = ""
    grantable: bool = False


def check_mode(settings: Settings) -> None:
    """Raise PermissionDeniedError in `readonly` mode."""
    if settings.mode == "readonly":
        raise PermissionDeniedError(
            "Reins is in readonly mode, which allows no writes.",
            "Reading, stopping and cancelling still work. The person who runs Reins chooses the mode.",
            rule="mode",
        )


def check_permitted(step: Step, settings: Settings, *, latched: bool, why_latched: str = "") -> None:
    """Raise if the mode, the robot's namespace or the emergency stop forbids the step."""
    if not step.in_readonly:
        check_mode(settings)
    _check_namespace(step, settings.target.namespace)
    if latched and not step.while_latched:
        raise SafetyRejectedError(
            f"The emergency stop is latched, so nothing is written to the robot. {why_latched}".strip(),
            "When the person says that it is safe, call release_emergency_stop.",
            rule="emergency_stop",
        )
    if settings.mode == "unpowered" and (step.moves or not step.limited):
        raise PermissionDeniedError(
            "Reins is in unpowered mode, which refuses whatever moves or may move the robot.", rule="mode"
        )


def _check_namespace(step: Step, namespace: str | None) -> None:
    for name in step.names:
        if namespace and name.startswith("/") and not is_within(name, namespace):
            raise SafetyRejectedError(
                f"{name} is outside {namespace}, the namespace of this robot.",
                "It may belong to another robot. If so, send the call to that robot.",
                rule="target.namespace",
                value=name,
            )


def decide(step: Step, settings: Settings, *, latched: bool) -> Decision:
    """Return the approval that the step needs. Raises if no approval could allow it."""
    check_permitted(step, settings, latched=latched)
    check_limits(step, settings.safety)
    return _approval(step, settings)


def combine(steps: Sequence[Step], decisions: Sequence[Decision]) -> Decision:
    """Merge the decisions for several steps into the strictest one.

    A grant can cover the result only if it can cover every step, and all steps are of one class.
    """
    strictest = max(decisions, key=lambda decision: ("nothing", "token", "person").index(decision.needs))
    return Decision(
        strictest.needs,
        " ".join(dict.fromkeys(decision.reason for decision in decisions if decision.reason)),
        all(decision.grantable for decision in decisions) and len({step.grant_class for step in steps}) == 1,
    )


def check_limits(step: Step, safety: Safety) -> None:
    """Raise SafetyRejectedError if a step's names, writes or distance break a limit.

    These limits hold in every mode, and so for a dry run too.
    """
    for name in step.names:
        check_name(name, safety)
    for write in step.writes:
        check_write(write, safety)
    require_at_most(
        "A distance", step.distance_m, safety.max_move_distance_m, "m", "safety.max_move_distance_m"
    )


def _approval(step: Step, settings: Settings) -> Decision:
    if step.needs_person:
        return Decision("person", step.needs_person)
    if step.configured:
        return Decision("nothing")
    special = _red_line(step, settings) or step.needs_token
    if settings.mode == "sim":
        return Decision("token", special) if special else Decision("nothing")
    return Decision(
        "person" if settings.approval.method == "human" else "token",
        " ".join(filter(None, (f"In {settings.mode} mode every write needs approval.", special))),
        grantable=step.limited and not step.never_granted and not special,
    )


def _red_line(step: Step, settings: Settings) -> str | None:
    texts = list(step.names)
    for write in step.writes:
        fields = dict(leaves(write.message))
        texts += [write.type, *fields, *(value for value in fields.values() if isinstance(value, str))]
    for word in settings.safety.red_lines:
        for text in texts:
            if word.lower() in text.lower():
                return f"{text!r:.80} contains the red-line word {word!r}."
    return None
