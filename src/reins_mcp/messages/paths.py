"""Field paths such as `twist.linear.x` and `position[2]`."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from reins_mcp.errors import InvalidArgumentError, did_you_mean
from reins_mcp.messages.nesting import MAX_NESTING

_PATH = re.compile(r"\w+(\[\d{1,9}\])?(\.\w+(\[\d{1,9}\])?)*", re.ASCII)
_MAX_INDEX = 4096


@functools.lru_cache(maxsize=1024)
def split_path(path: str) -> tuple[str | int, ...]:
    """The names and indices along a path."""
    if path.count(".") + path.count("[") >= MAX_NESTING:
        raise InvalidArgumentError(f"{path!r:.80} has more steps than the limit of {MAX_NESTING}.")
    if not _PATH.fullmatch(path):
        raise InvalidArgumentError(
            f"{path!r:.80} is not a field path.", "Write it as twist.linear.x or position[2]."
        )
    return tuple(name or int(index) for index, name in re.findall(r"\[(\d+)\]|(\w+)", path))


def get_path(message: Any, path: str) -> Any:
    """The value at `path`, or an error that offers the paths that exist."""
    value = message
    try:
        for step in split_path(path):
            value = value[step]
    except (KeyError, IndexError, TypeError):
        known = [name for name, _ in leaves(message, max_items=8)]
        raise InvalidArgumentError(
            f"The message has no field {path}.{did_you_mean(path, known)}",
            f"Its fields are: {', '.join(known[:40])}.",
        ) from None
    return value


def set_path(message: dict[str, Any], path: str, value: Any) -> None:
    """Put `value` at `path`, making the objects on the way. A list is padded with zeros to reach an index."""
    steps = split_path(path)
    node: Any = message
    for step, following in zip(steps, (*steps[1:], None), strict=True):
        fits = isinstance(node, list if isinstance(step, int) else dict)
        if not fits:
            raise InvalidArgumentError(f"{path} does not fit the other fields given.")
        blank = float if following is None else list if isinstance(following, int) else dict
        if isinstance(step, str):
            node.setdefault(step, blank())
        elif step > _MAX_INDEX:
            raise InvalidArgumentError(f"The index in {path} is over {_MAX_INDEX}.")
        else:
            node.extend(blank() for _ in range(step + 1 - len(node)))
        if following is None:
            node[step] = value
        node = node[step]


def leaves(value: Any, path: str = "", max_items: int | None = None) -> Iterator[tuple[str, Any]]:
    """Every plain value with its path. A list longer than `max_items` is given whole."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{path}.{name}" if path else str(name), max_items)
    elif isinstance(value, list | tuple) and (max_items is None or len(value) <= max_items):
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]", max_items)
    else:
        yield path, value
