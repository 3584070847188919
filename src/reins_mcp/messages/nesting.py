"""The limit on how deeply a value may be nested. Code that walks a value recursively relies on it."""

from typing import Any

MAX_NESTING = 32


def is_too_deep(value: Any) -> bool:
    """Whether a value has more than `MAX_NESTING` levels of dicts and lists."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        containers = (node.values() if isinstance(node, dict) else node for node in level)
        if not (level := [item for items in containers for item in items if isinstance(item, (dict, list))]):
            return False
    return True
