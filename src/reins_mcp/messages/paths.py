"""Field paths such as `twist.linear.x`, `position[2]` and, for reading, `position[elbow]`."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from reins_mcp.errors import InvalidArgumentError, did_you_mean
from reins_mcp.messages.nesting import MAX_NESTING
from reins_mcp.messages.picking import AbsentNameError, Pick, Step, follow

_ITEM = r"""\[(?:(\d{1,9})|(?!\d+\])([\w/][^\[\]]*)|'([^']+)'|"([^"]+)")\]"""
_MAX_CHARS = 2000
_MAX_INDEX = 4096


class AbsentItemError(InvalidArgumentError):
    """This message lacks a joint or a frame that a path names. The next one may have it."""


@functools.lru_cache(maxsize=1024)
def read_steps(path: str, any_keys: bool = False) -> tuple[Step, ...]:
    """Parse a path for reading into field names, indices and `Pick`s. Raises InvalidArgumentError.

    With `any_keys` a field may have any name, as in JSON.
    """
    if path.count(".") + path.count("[") >= MAX_NESTING:
        raise InvalidArgumentError(f"{path!r:.80} has more steps than the limit of {MAX_NESTING}.")
    field = r"([^.\[\]]+)" if any_keys else r"([A-Za-z0-9_]+)"
    part = f"{field}(?:{_ITEM}){'*' if any_keys else '?'}"
    if len(path) > _MAX_CHARS or not re.fullmatch(rf"{part}(?:\.{part})*", path):
        raise InvalidArgumentError(
            f"{path!r:.80} is not a field path.",
            "Write it as twist.linear.x, position[2] or position[elbow].",
        )
    return tuple(
        name or (int(index) if index else Pick("".join(picked).lstrip("/")))
        for name, index, *picked in re.findall(f"{field}|{_ITEM}", path)
    )


def split_path(path: str) -> tuple[str | int, ...]:
    """Parse a path for writing or limiting into field names and indices. Items cannot be picked by name."""
    steps = read_steps(path)
    plain = tuple(step for step in steps if not isinstance(step, Pick))
    if len(plain) < len(steps):
        raise InvalidArgumentError(
            f"{path!r:.80} picks an item by name, which is possible only for reading.",
            "Give the item's index, as in position[2].",
        )
    return plain


def get_path(message: Any, path: str) -> Any:
    """The value at `path`. If there is none, raises InvalidArgumentError, which lists the paths
    that exist.
    """
    try:
        return follow(message, read_steps(path))
    except AbsentNameError as error:
        raise AbsentItemError(
            f"The message has no item {error.name} for {path}.{did_you_mean(error.name, error.names)}",
            f"Its items are: {', '.join(error.names[:40]) or 'none'}.",
        ) from None
    except (LookupError, TypeError):
        known = [name for name, _ in leaves(message, max_items=8)]
        raise InvalidArgumentError(
            f"The message has no field {path}.{did_you_mean(path, known)}",
            f"Its fields are: {', '.join(known[:40])}.",
        ) from None


def by_name(paths: Iterable[str]) -> list[str]:
    """The paths that pick an item by its name."""
    return [path for path in paths if any(isinstance(step, Pick) for step in read_steps(path))]


def absent_items(message: Any, paths: Iterable[str]) -> dict[str, AbsentItemError]:
    """The paths that name a joint or a frame which this message lacks, each with its error."""
    absent = {}
    for path in paths:
        try:
            get_path(message, path)
        except AbsentItemError as error:
            absent[path] = error
        except InvalidArgumentError:
            continue
    return absent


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
    """Yield the path and value of every primitive. A list longer than `max_items` is yielded as one value."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{path}.{name}" if path else str(name), max_items)
    elif isinstance(value, list | tuple) and (max_items is None or len(value) <= max_items):
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]", max_items)
    else:
        yield path, value
