"""Message definitions: parsed from `.msg` text, or taken from the standard packages or the catalogue.

The parts of a service or an action are messages named with a suffix, such as
`std_srvs/srv/SetBool_Request` and `nav2_msgs/action/NavigateToPose_Goal`. ROS 1's `time` and `duration`
appear as `builtin_interfaces/msg/Time` and `Duration`.
"""

import functools
import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import RobotError
from reins_mcp.messages import catalogue
from reins_mcp.messages.names import canonical_type
from reins_mcp.messages.nesting import MAX_NESTING
from reins_mcp.messages.stamps import TIME_TYPES

MAX_DEFINITION_CHARS = 2**18
PARTS = {"msg": ("",), "srv": ("_Request", "_Response"), "action": ("_Goal", "_Result", "_Feedback")}


@dataclass(frozen=True)
class Field:
    """One field. An array has a fixed `length`, a `max_length`, or neither."""

    name: str
    type: str
    is_array: bool = False
    length: int | None = None
    max_length: int | None = None

    @property
    def is_message(self) -> bool:
        """Whether its type, or that of its items, is a message and not a primitive."""
        return "/" in self.type

    @property
    def is_bytes(self) -> bool:
        """Whether the field travels as bytes (base64 in JSON)."""
        return self.is_array and self.type in ("uint8", "char")

    @property
    def brackets(self) -> str:
        """The array suffix as a `.msg` file writes it: `[]`, `[3]` or `[<=3]`. Empty for a single value."""
        if not self.is_array:
            return ""
        return f"[<={self.max_length}]" if self.max_length else f"[{self.length or ''}]"


@dataclass(frozen=True)
class Definition:
    """The fields and constants of a message, or of one part of a service or an action."""

    fields: tuple[Field, ...]
    constants: Mapping[str, Any]
    constant_types: Mapping[str, str]


class Definitions:
    """The message types of one ROS system. Those given to `add` override those that ship with Reins."""

    def __init__(self, ros_version: int) -> None:
        self.ros_version = ros_version
        self._added: dict[str, Definition] = {}

    def add(self, name: str, text: str) -> None:
        """Learn a type from its `.msg`, `.srv` or `.action` text.

        Dependencies may follow, each behind a line of `=` and `MSG: package/Name`, as bags store them.
        """
        if len(text) > MAX_DEFINITION_CHARS:
            raise RobotError(
                f"The definition of {name} has {len(text)} characters, "
                f"over the limit of {MAX_DEFINITION_CHARS}."
            )
        new = {}
        own, *dependencies = re.split(r"(?m)^={3,}[ \t\r]*\nMSG: *", text)
        for section in dependencies:
            title, _, body = section.partition("\n")
            new[canonical_type(title)] = _parse(canonical_type(title), body)
        suffixes = ("",) if _is_part(name) else PARTS[name.split("/")[1]]
        bodies = re.split(r"(?m)^---.*$", own)
        if len(bodies) != len(suffixes):
            raise RobotError(f"The definition of {name} has {len(bodies)} parts, not {len(suffixes)}.")
        for suffix, body in zip(suffixes, bodies, strict=True):
            new[name + suffix] = _parse(name, body)
        self._check_depth(name, new)
        self._added |= new

    def _check_depth(self, name: str, new: Mapping[str, Definition]) -> None:
        level = set(new)
        for _ in range(MAX_NESTING):
            known = filter(None, (new.get(each) or self._added.get(each) for each in level))
            level = {field.type for definition in known for field in definition.fields if field.is_message}
        if level:
            raise RobotError(f"{name} contains itself, or is nested deeper than the limit of {MAX_NESTING}.")

    def get(self, name: str) -> Definition | None:
        """The definition of a canonical type name, or None if it is unknown. Indexing raises RobotError."""
        version = self.ros_version
        return self._added.get(name) or _standard(version, name) or _catalogued(version, name)

    def __getitem__(self, name: str) -> Definition:
        definition = self.get(name)
        if definition is None:
            raise RobotError(f"The definition of {name} is not known.")
        return definition

    def names(self) -> list[str]:
        """All known type names, sorted. Services and actions are listed by their parts."""
        listed = (catalogue.interfaces(package, self.ros_version) for package in catalogue.packages())
        parts = (name + suffix for names in listed for name in names for suffix in PARTS[name.split("/")[1]])
        return sorted({*self._added, *_standard_store(self.ros_version), *parts})


def _is_part(name: str) -> bool:
    return "/msg/" not in name and name.endswith(PARTS["srv"] + PARTS["action"])


def _parse(name: str, text: str) -> Definition:
    from rosbags.typesys import TypesysError, get_types_from_msg

    # rosbags parses messages only, and needs just the package to resolve relative names.
    stand_in = f"{name.partition('/')[0]}/msg/Parsed"
    try:
        return _from_rosbags(get_types_from_msg(text + "\n", stand_in)[stand_in])
    except (TypesysError, ValueError) as error:
        raise RobotError(f"The definition of {name} cannot be read: {str(error)[:200]}") from error


@functools.cache
def _standard_store(ros_version: int) -> Mapping[str, Any]:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS1_NOETIC if ros_version == 1 else Stores.ROS2_JAZZY).fielddefs


@functools.lru_cache(maxsize=1024)
def _standard(ros_version: int, name: str) -> Definition | None:
    if ros_version == 1 and name == "tf2_msgs/msg/TFMessage":  # rosbags has it for ROS 2 only
        return _standard(2, name)
    found = _standard_store(2 if name in TIME_TYPES else ros_version).get(name)
    return _from_rosbags(found) if found else None


@functools.lru_cache(maxsize=1024)
def _catalogued(ros_version: int, name: str) -> Definition | None:
    whole = name.rpartition("_")[0] if _is_part(name) else name
    text = catalogue.text_of(whole, ros_version)
    if text is None:
        return None
    parsed = Definitions(ros_version)
    parsed.add(whole, text)
    return parsed._added.get(name)


def _from_rosbags(parsed: Any) -> Definition:
    constants, fields = parsed
    return Definition(
        tuple(_field(name, *node) for name, node in fields if name != "structure_needs_at_least_one_member"),
        {name: value for name, _, value in constants},
        {name: kind for name, kind, _ in constants},
    )


def _field(name: str, kind: Any, detail: Any) -> Field:
    # rosbags appends _ to a name that is a Python keyword; the wire does not.
    name = name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name
    if kind.name in ("BASE", "NAME"):
        return Field(name, _type(detail))
    (_, element), size = detail
    if kind.name == "ARRAY":
        return Field(name, _type(element), is_array=True, length=size)
    return Field(name, _type(element), is_array=True, max_length=size or None)


def _type(detail: Any) -> str:
    name: str = detail if isinstance(detail, str) else detail[0]
    return "string" if name.endswith("/wstring") else name
