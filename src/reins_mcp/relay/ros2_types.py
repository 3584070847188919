"""ROS 2's generated classes: finding them, reading their fields, and their definitions as text."""

from __future__ import annotations

import array
import functools
import re
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory

from .frames import LONG_INT8, RelayError
from .ros import SEPARATOR, import_type

# An action travels over services and topics whose classes hang off the action's own.
_ACTION_PARTS = {
    "SendGoal": "SendGoalService",
    "GetResult": "GetResultService",
    "FeedbackMessage": "FeedbackMessage",
}
_PRIMITIVES = (float, int, str, bool)


@functools.lru_cache(maxsize=None)
def load(type_name: str) -> Any:
    """Return the class of `package/kind/Name`, or of an action's part such as `Name_SendGoal`."""
    package, kind, name = type_name.split("/")
    whole, _, part = name.partition("_")
    if kind == "action" and part in _ACTION_PARTS:
        return getattr(import_type(package, kind, whole).Impl, _ACTION_PARTS[part])
    return import_type(package, kind, name)


@functools.lru_cache(maxsize=None)
def fields(kind: Any) -> dict[str, tuple[str, Any, bool]]:
    """Return, for each field of a message class, its attribute, element type and whether it is an array."""
    found, blank = {}, kind()
    for name, declared in kind.get_fields_and_field_types().items():
        element = re.split(r"[<>,\[]", declared[len("sequence<") :] if "sequence<" in declared else declared)[
            0
        ]
        is_array = "sequence<" in declared or "[" in declared
        if "/" in element:
            # The name of an action's part does not say where its class is, but a blank value does.
            element = load(element.replace("/", "/msg/")) if is_array else type(getattr(blank, name))
        found[name] = (name, element, is_array)
    return found


def plain(value: Any) -> Any:
    """Convert a message or a field's value to dicts, lists, numbers, strings and bytes.

    A long `int8` array stays an `array.array`.
    """
    kind: Any = type(value)
    if kind in _PRIMITIVES:
        return value
    if kind is list:
        return [plain(item) for item in value]
    if kind is bytes:  # one `byte`
        return value[0]
    if kind is array.array:
        if value.typecode == "b" and len(value) > LONG_INT8:
            return value
        return value.tobytes() if value.typecode == "B" else value.tolist()
    if hasattr(value, "dtype"):
        return value.tobytes() if value.dtype == "uint8" else value.tolist()
    return {name: plain(getattr(value, name)) for name in fields(kind)}


def definition(type_name: str) -> str:
    """Return the text of a type's definition file, followed by those of the types that it contains."""
    kind = load(type_name)
    parts = {"srv": ("Request", "Response"), "action": ("Goal", "Result", "Feedback")}
    pending = [getattr(kind, part) for part in parts.get(type_name.split("/")[1], ())] or [kind]
    sections = {}
    while pending:
        for _, element, _ in fields(pending.pop()).values():
            if not isinstance(element, str) and element not in sections:
                package, name = element.__module__.partition(".")[0], element.__name__
                sections[element] = f"{package}/{name}\n{_source(package, 'msg', name)}"
                pending.append(element)
    return SEPARATOR.join([_source(*type_name.split("/")), *sections.values()])


def _source(package: str, kind: str, name: str) -> str:
    try:
        return Path(get_package_share_directory(package), kind, f"{name}.{kind}").read_text("utf-8")
    except (OSError, KeyError) as error:
        raise RelayError(f"The source of {package}/{kind}/{name} is not installed: {error}") from None
