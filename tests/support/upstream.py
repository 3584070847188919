"""Serializing a message under ROS 2's own definition files, with none of Reins' code."""

import re

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tests.support.shared import shared

_EMPTY = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


class Upstream:
    def __init__(self, *packages):
        self.store, types = get_typestore(Stores.ROS2_JAZZY), {}
        for package in packages:
            for file in shared(f"interfaces/ros2/{package}").glob("*/*.*"):
                # A service is taken as its request, and an action as its goal.
                name = file.stem if file.suffix == ".msg" else f"{file.stem}_Sent"
                text = re.split(r"(?m)^---", file.read_text())[0]
                types |= get_types_from_msg(text, f"{package}/msg/{name}")
        self.store.register(types)

    def round_trip(self, type_name, message):
        """The message after CDR and back. A field that upstream lacks, or of another type, raises."""
        name = re.sub(r"/(srv|action)/(\w+)", r"/msg/\2_Sent", type_name)
        return self.store.deserialize_cdr(self.store.serialize_cdr(self._build(name, message), name), name)

    def _build(self, name, given):
        fields = dict(self.store.fielddefs[name][1])
        assert set(given) <= set(fields), f"{name} has no {set(given) - set(fields)}"
        return self.store.types[name](
            **{key: self._value(kind, given.get(key)) for key, kind in fields.items()}
        )

    def _value(self, kind, given):
        node, detail = kind
        if node == Nodetype.NAME:
            return self._build(detail, given or {})
        if node == Nodetype.BASE:
            empty = _EMPTY.get(detail[0], 0)
            assert given is None or type(given) is type(empty), f"{given!r} is no {detail[0]}"
            return empty if given is None else given
        item, size = detail
        items = [self._value(item, each) for each in given or [None] * size * (node == Nodetype.ARRAY)]
        assert not size or len(items) <= size
        is_numeric = item[0] == Nodetype.BASE and item[1][0] != "string"
        return np.array(items, dtype=item[1][0]) if is_numeric else items
