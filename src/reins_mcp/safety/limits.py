"""The limits that apply to every write. They depend on its resolved name, never on the tool that sends it.

The component that owns a write adds limits of its own.
"""

import math
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.links.parameters import assignments
from reins_mcp.links.writes import Write
from reins_mcp.messages.paths import leaves
from reins_mcp.settings.sections import Safety

_BY_SETTING = "Only the configuration can allow this name."
_ROUNDING = 1e-9
_BOOKKEEPING = ("header.", "stamp.")


def require_at_most(what: str, value: float, limit: float, unit: str, rule: str) -> None:
    """Raise SafetyRejectedError if a value is over its limit or NaN. `rule` names the setting or rule."""
    if not value <= limit + _ROUNDING:
        raise SafetyRejectedError(
            f"{what} of {value:g} {unit} is over the limit of {limit:g} {unit} ({rule}).",
            rule=rule,
            value=value,
            limit=limit,
        )


def _check_denied(name: str, safety: Safety) -> None:
    if _matches(name, safety.deny):
        raise SafetyRejectedError(f"{name} is in safety.deny.", _BY_SETTING, rule="safety.deny", value=name)


def check_name(name: str, safety: Safety) -> None:
    """Raise SafetyRejectedError if a name matches `safety.deny`, or does not match `safety.allow`."""
    _check_denied(name, safety)
    if not _matches(name, safety.allow):
        raise SafetyRejectedError(
            f"{name} is not in safety.allow.", _BY_SETTING, rule="safety.allow", value=name
        )


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.strip("/"), pattern.strip("/")) for pattern in patterns)


def check_finite(write: Write) -> None:
    """Raise SafetyRejectedError if the message holds NaN or an infinity."""
    for path, value in leaves(write.message):
        if isinstance(value, float) and not math.isfinite(value):
            raise SafetyRejectedError(f"{path} is {value}; only finite numbers are sent.", rule="finite")


def check_bounds(write: Write, safety: Safety) -> None:
    """Raise SafetyRejectedError if a field is outside the range that `safety.bounds` gives it.

    If the name has bounds, a field without a range must be zero or empty, except for headers and stamps.
    """
    bound = safety.bounds.get(write.name)
    if bound is None or not bound.fields:
        return
    # An omitted field reaches the robot as zero, which may itself be out of bounds.
    given = dict(leaves(write.message))
    omitted = {path: 0 for path in bound.fields if not any(_covers(path, other) for other in given)}
    for path, value in (given | omitted).items():
        ranges = [pair for pattern, pair in bound.fields.items() if _covers(pattern, path)]
        if not ranges and (not value or path.startswith(_BOOKKEEPING)):
            continue
        low, high = ranges[-1] if ranges else (0, 0)
        if not isinstance(value, int | float) or not low <= value <= high:
            raise SafetyRejectedError(
                f"{path} of {write.name} is {value!r:.60}, outside {low:g} to {high:g} (safety.bounds).",
                rule="safety.bounds",
                value=value,
                limit=[low, high],
            )


def _covers(field: str, path: str) -> bool:
    """A bound on an array or an object holds for everything in it."""
    return path == field or path.startswith((f"{field}[", f"{field}."))


def check_write(write: Write, safety: Safety) -> None:
    """Apply `safety.deny`, `safety.allow`, the finite check and `safety.bounds` to a validated write."""
    _check_denied(write.name, safety)
    for effect in _effects(write):
        check_name(effect.name, safety)
        check_finite(effect)
        check_bounds(effect, safety)


def written_names(write: Write) -> tuple[str, ...]:
    """The names that the safety settings are matched against: the write's, or its parameters'."""
    return tuple(effect.name for effect in _effects(write))


def has_bounds(write: Write, safety: Safety) -> bool:
    """Whether `safety.bounds` gives the limits of all that a write does."""
    bounds = (safety.bounds.get(name) for name in written_names(write))
    return all(bound and bound.fields for bound in bounds)


def _effects(write: Write) -> Sequence[Write]:
    """A call of a node's parameter service meets the rules of each parameter that it sets."""
    return assignments(write) or [write]
