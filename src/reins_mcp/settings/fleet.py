"""The settings of each robot of a fleet."""

import itertools
from collections.abc import Mapping
from typing import Any

from reins_mcp.errors import SettingsError
from reins_mcp.settings.addresses import may_be_same_robot, scopes_overlap
from reins_mcp.settings.sections import MODES_BY_STRICTNESS, Mode, Settings, Target


def member_values(
    shared: Mapping[str, Any], name: str, entry: Mapping[str, Any], strictest: Mode | None
) -> dict[str, Any]:
    """Merge a robot's entry with the shared settings, without validating the result.

    An entry replaces the shared value of each key that it gives. In a mapping by name, such as
    `safety.keep_out`, it replaces only the names that it gives. The mode is no looser than `strictest`.
    """
    values = dict(shared)
    for section, given in entry.items():
        values[section] = _merged(values.get(section), given, 1 if section == "components" else 2)
    if isinstance(target := values.get("target", {}), dict):
        values["target"] = target = {**target, "name": name}
        if "url" not in target:
            raise SettingsError(f"robots.{name} has no target.url.", "Give it one, or give all robots one.")
        if (
            strictest
            and (mode := str(target.get("mode") or strictest).strip().lower()) in MODES_BY_STRICTNESS
        ):
            target["mode"] = min(mode, strictest, key=MODES_BY_STRICTNESS.index)
    return values


def _merged(shared: Any, own: Any, depth: int) -> Any:
    if not (depth and isinstance(shared, dict) and isinstance(own, dict)):
        return own
    return shared | {key: _merged(shared.get(key), value, depth - 1) for key, value in own.items()}


def require_distinct(members: Mapping[str, Settings]) -> None:
    """Refuse two entries whose addresses show that they can reach the same actuator."""
    for (name, one), (other_name, other) in itertools.combinations(members.items(), 2):
        if name.lower() == other_name.lower():
            raise SettingsError(f"The robots {name} and {other_name} differ only in letter case.")
        if _same_graph(one.target, other.target) and scopes_overlap(one.target.scope, other.target.scope):
            raise SettingsError(
                f"The robots {name} ({one.target.address}) and {other_name} ({other.target.address}) "
                "reach the same actuators, so one's limits and stops would not hold for the other.",
                "Give each an address of its own, or a target.namespace that does not contain the other's.",
            )


def _same_graph(one: Target, other: Target) -> bool:
    return one.url != "none" and (one.url == other.url or may_be_same_robot(one.label, other.label))
