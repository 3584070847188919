"""The limits on a single write. They follow its type and its resolved name, never the tool."""

import math
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.links.writes import Write
from reins_mcp.messages.paths import leaves
from reins_mcp.messages.velocity import VELOCITY_TYPES, Velocity
from reins_mcp.settings.sections import Safety

_ROUNDING = 1e-9
_BOOKKEEPING = ("header.", "stamp.")


def require_at_most(what: str, value: float, limit: float, unit: str, rule: str) -> None:
    """Refuse a value over its limit. `rule` names the setting or the fixed rule."""
    if not value <= limit + _ROUNDING:
        raise SafetyRejectedError(
            f"{what} of {value:g} {unit} is over the limit of {limit:g} {unit} ({rule}).",
            rule=rule,
            value=value,
            limit=limit,
        )


def check_name(name: str, safety: Safety) -> None:
    remediation = "Only the configuration can allow this name."
    if _matches(name, safety.deny):
        raise SafetyRejectedError(f"{name} is in safety.deny.", remediation, rule="safety.deny", value=name)
    if not _matches(name, safety.allow):
        raise SafetyRejectedError(
            f"{name} is not in safety.allow.", remediation, rule="safety.allow", value=name
        )


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.strip("/"), pattern.strip("/")) for pattern in patterns)


def _check_finite(write: Write, safety: Safety) -> None:
    for path, value in leaves(write.message):
        if isinstance(value, float) and not math.isfinite(value):
            raise SafetyRejectedError(f"{path} is {value}; only finite numbers are sent.", rule="finite")


def _check_velocity(write: Write, safety: Safety) -> None:
    if write.type in VELOCITY_TYPES:
        velocity = Velocity.from_message(write.type, write.message)
        require_at_most("A speed", velocity.linear, safety.max_linear_mps, "m/s", "safety.max_linear_mps")
        require_at_most(
            "A turning speed", velocity.angular, safety.max_angular_rps, "rad/s", "safety.max_angular_rps"
        )


def _check_bounds(write: Write, safety: Safety) -> None:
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


def _covers(bounded: str, path: str) -> bool:
    """A bound on an array or an object holds for everything in it."""
    return path == bounded or path.startswith((f"{bounded}[", f"{bounded}."))


_CHECKS: tuple[Callable[[Write, Safety], None], ...] = (_check_finite, _check_velocity, _check_bounds)


def check_write(write: Write, safety: Safety) -> None:
    """Refuse a conformed write that breaks a limit."""
    check_name(write.name, safety)
    for check in _CHECKS:
        check(write, safety)
