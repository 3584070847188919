"""The definitions by which a ROS channel may be decoded: the bag's own, and those that Reins brings.

ROS 2 bags before Iron store none. `control_types.txt` has the field lists of the ros2_control messages that
such bags hold, once for each form that a message has had.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from reins_mcp.messages import catalogue

Fields = list[tuple[str, Any]]

_ROS2_RELEASES = (Stores.ROS2_HUMBLE, Stores.ROS2_FOXY, Stores.ROS2_JAZZY)
_FIELD = re.compile(r"(?m)^[ \t]*([\w/]+(?:<=\d+)?(?:\[[<=\d]*\])?)[ \t]+(\w+)\b(?![ \t]*=)")
_CONSTANT = re.compile(r"[ \t]*\w+[ \t]+\w+[ \t]*=|[ \t]*(#|@|$)")


@dataclass(frozen=True)
class Candidate:
    """One set of type definitions that may decode a channel."""

    store: Typestore
    is_own: bool
    """Whether all of it is the bag's own. Any other definition must fit a message exactly."""


def full_name(type_name: str) -> str:
    """Expand `package/Name` to `package/msg/Name`. A name with three parts is unchanged."""
    return type_name if type_name.count("/") == 2 else type_name.replace("/", "/msg/")


def candidates(name: str, definition: str, is_ros1: bool) -> Iterator[Candidate]:
    """Yield the definitions to try for a type: the bag's own first, then those of known ROS releases."""
    own = parse(name, definition) if definition.strip() or name.endswith("/Empty") else {}
    if own and (store := _store(name, own, None)):
        yield Candidate(store, is_own=True)
    seen = []
    for given in [own] * bool(own) + ([] if is_ros1 else _control_forms(name)) + [{}]:
        for release in (Stores.ROS1_NOETIC,) if is_ros1 else _ROS2_RELEASES:
            if (store := _store(name, given, release)) and store.fielddefs not in seen:
                seen.append(store.fielddefs)
                yield Candidate(store, is_own=False)


@functools.lru_cache(maxsize=256)
def parse(name: str, definition: str) -> dict[str, Fields]:
    """Parse a `.msg` or IDL definition into the fields of each type. The result is empty if it is invalid."""
    text = "\n".join(definition.splitlines()) + "\n"
    types: dict[str, Any] = {}
    try:
        for idl in re.split(r"(?m)^=+\nIDL: .*\n", text)[1:]:
            types |= get_types_from_idl(idl)
        if not types:
            parts = [name, *re.split(r"(?m)^={3,}\s*\nMSG: *(\S+) *$", text)]
            for title, body in zip(parts[::2], parts[1::2], strict=True):
                types |= get_types_from_msg(_fields_only(body), full_name(title))
    except (TypesysError, ValueError):
        return {}
    return {title: fields for title, (_, fields) in types.items()}


def blank_message(store: Typestore, name: str) -> Any:
    """A message with zeros, empty texts and empty sequences."""

    def blank(kind: Any, detail: Any) -> Any:
        if kind.name == "NAME":
            return blank_message(store, detail)
        if kind.name == "BASE":
            return "" if detail[0] == "string" else 0
        (item_kind, item), count = detail[0], detail[1] if kind.name == "ARRAY" else 0
        if item_kind.name == "BASE" and item[0] != "string":
            return np.zeros(count, {"char": "uint8"}.get(item[0], item[0]))
        return [blank(item_kind, item)] * count

    return store.types[name](*(blank(*description) for _, description in store.fielddefs[name][1]))


def _fields_only(text: str) -> str:
    """Constants and defaults are not in a message's bytes, and ROS takes spellings that rosbags refuses."""
    lines = (line for line in text.split("\n") if not _CONSTANT.match(line))
    return "".join(f"{' '.join(m.groups()) if (m := _FIELD.match(line)) else line}\n" for line in lines)


def _store(name: str, given: dict[str, Fields], release: Stores | None) -> Typestore | None:
    """A store of a type and all that it contains, from `given` or else from a release of ROS."""
    store = get_typestore(Stores.EMPTY)
    found: dict[str, Any] = {}
    needed = [name]
    while needed:
        if (each := needed.pop()) in found or each in store.fielddefs:
            continue
        fields = given[each] if each in given else _known(each, release) if release else None
        if fields is None:
            return None
        found[each] = ([], fields)
        for _, (kind, detail) in fields:
            kind, detail = detail[0] if kind.name in ("ARRAY", "SEQUENCE") else (kind, detail)
            if kind.name == "NAME":
                needed.append(detail)
    store.register(found)
    return store


def _known(name: str, release: Stores) -> Fields | None:
    version = 1 if release == Stores.ROS1_NOETIC else 2
    if text := catalogue.text_of(name, version) if "/msg/" in name else None:
        return parse(name, text).get(name)
    if version == 2 and (forms := _control_forms(name)):
        return forms[0][name]
    standard = _standard(release).get(name)
    return standard[1] if standard else None


@functools.cache
def _standard(release: Stores) -> dict[str, Any]:
    return get_typestore(release).fielddefs


@functools.lru_cache(maxsize=256)
def _control_forms(name: str) -> list[dict[str, Fields]]:
    text = resources.files(__package__).joinpath("control_types.txt").read_text(encoding="utf-8")
    sections = (section.partition("\n") for section in re.split(r"(?m)^== ", text))
    return [parse(name, body) for title, _, body in sections if f"control_msgs/msg/{title}" == name]
