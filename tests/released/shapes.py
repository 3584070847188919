"""The shape of a result: its keys and their JSON types, without the values.

An object's shape is an object. An array's is `[]`, or a list of one shape that has the keys of all its items.
Any other is the type's name, or several with `|` between. `=` starts a value that must stay the same.
"""

import functools
import json

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}


def shape_of(value):
    if isinstance(value, dict):
        return {key: shape_of(each) for key, each in value.items()}
    if isinstance(value, list):
        return [functools.reduce(_either, map(shape_of, value))] if value else []
    return _TYPES[type(value)]


def exactly(value):
    """A shape that only this value has. An object may still gain keys."""
    if isinstance(value, dict) and value:
        return {key: exactly(each) for key, each in value.items()}
    return f"={json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)}"


def common_shape(first, second):
    """What two runs agree on. A key that only one has depends on timing, and so is not promised."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: common_shape(each, second[key]) for key, each in first.items() if key in second}
    if isinstance(first, list) and isinstance(second, list):
        return [common_shape(first[0], second[0])] if first and second else []
    return "|".join(sorted(types_of(first) | types_of(second)))


def shape_breaks(old, new, path):
    """A sentence for each key of `old` that `new` lacks or gives another type."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            sentence
            for key, each in old.items()
            for sentence in (
                shape_breaks(each, new[key], f"{path}.{key}") if key in new else [f"{path}.{key} is gone"]
            )
        ]
    if isinstance(old, list) and isinstance(new, list) and old:
        return shape_breaks(old[0], new[0], f"{path}[]") if new else [f"{path} is now empty"]
    # A key that was only seen as null has an unknown type.
    before, now = types_of(old), types_of(new)
    if before == {"null"} or (now <= before | {"null"} and now & before):
        return []
    return [f"{path} was {'|'.join(sorted(before))}, and is now {'|'.join(sorted(now))}"]


def _either(first, second):
    if isinstance(first, dict) and isinstance(second, dict):
        return (
            first | second | {key: _either(each, second[key]) for key, each in first.items() if key in second}
        )
    if isinstance(first, list) and isinstance(second, list):
        return [_either(first[0], second[0])] if first and second else first or second
    for one, other in ((first, second), (second, first)):
        if other == "null" and not isinstance(one, str):
            return one
    return "|".join(sorted(types_of(first) | types_of(second)))


def types_of(shape):
    if isinstance(shape, str):
        return set(shape.split("|"))
    return {"object" if isinstance(shape, dict) else "array"}
