"""Picking an item of an array by its name, as in `position[elbow]` and `transforms[base_link]`.

A message is a dict, or an object whose attributes are its fields.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

ITEM_NAMES = ("child_frame_id", "name", "joint_name", "key")
"""The fields by which an item names itself."""
NAME_LISTS = ("name", "joint_names", "names", "dof_names", "interface_names", "multi_dof_joint_names")
"""The arrays that name the items of the other arrays in their message."""
# A trajectory may have as many points as joints, but its points are not joints.
_NEVER_NAMED = frozenset({*NAME_LISTS, "points"})


@dataclass(frozen=True)
class Pick:
    """A step of a path that takes the item of this name."""

    name: str


Step = str | int | Pick


class AbsentNameError(LookupError):
    """The array has no item of that name. Another message on the topic may have one."""

    def __init__(self, name: str, names: Sequence[str]) -> None:
        super().__init__(name)
        self.name, self.names = name, names


def members_of(value: Any) -> Mapping[str, Any]:
    """The fields of a message by name, whether it is a dict or an object. Empty for a primitive."""
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})


def follow(message: Any, steps: Sequence[Step], named: list[Step] | None = None) -> Any:
    """Return the value at a parsed field path. Raises `LookupError` or `TypeError` if there is none.

    `named` is filled with the steps taken, with a `Pick` in place of each index whose item has a name.
    """
    value, field = message, ""
    holders: list[Mapping[str, Any]] = []
    for step in steps:
        taken = step
        if isinstance(step, str):
            holders.append(members_of(value))
            value, field = holders[-1][step], step
        elif isinstance(value, str | dict):
            raise TypeError(f"{field} is not an array")
        elif isinstance(step, Pick):
            value = value[_index_of(step.name, value, field, holders)]
        else:
            items, value = value, value[step]
            if named is not None and (names := _names(items, field, holders)) and names[step]:
                taken = Pick(names[step])
        if named is not None:
            named.append(taken)
    return value


def names_in(message: Mapping[str, Any]) -> list[Any]:
    """Return the item names of each array in a message, such as the joint names of a JointState.

    If two messages give the same names, an index means the same item in both.
    """
    arrays = ((field, value) for field, value in message.items() if isinstance(value, list))
    return [value if field in NAME_LISTS else _names(value, field, ()) for field, value in arrays]


def spell(steps: Sequence[Step]) -> str:
    """Write steps as a field path, such as `position[elbow]`."""
    parts = []
    for step in steps:
        if isinstance(step, Pick):
            parts.append(f"['{step.name}']" if step.name.isdigit() else f"[{step.name}]")
        else:
            parts.append(f".{step}" if isinstance(step, str) else f"[{step}]")
    return "".join(parts).removeprefix(".")


def mixed_index(path: str, meanings: Sequence[str]) -> str:
    """The warning that a path's index means different items in different messages.

    `meanings` has a path for each of those items, which picks it by name.
    """
    return (
        f"The index in {path} names different joints or frames in different messages. "
        f"Pick one by name: {', '.join(meanings[:6])}."
    )


def _index_of(name: str, items: Any, field: str, holders: Sequence[Mapping[str, Any]]) -> int:
    names = _names(items, field, holders)
    if names is None and len(items):
        raise KeyError(name)
    if names is None or name not in names:
        raise AbsentNameError(name, names or [])
    return names.index(name)


def _names(items: Any, field: str, holders: Sequence[Mapping[str, Any]]) -> list[str] | None:
    """The name of each item, without the slash that ROS 1 allows before a frame's name."""
    if field in _NEVER_NAMED or not len(items):
        return None
    first = members_of(items[0])
    for key in ITEM_NAMES:
        if isinstance(first.get(key), str):
            return [str(members_of(item).get(key, "")).lstrip("/") for item in items]
    for holder in reversed(holders):
        for key in NAME_LISTS:
            names = holder.get(key)
            if isinstance(names, list) and len(names) == len(items) and isinstance(names[0], str):
                return [str(name).lstrip("/") for name in names]
    return None
