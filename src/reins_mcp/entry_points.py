"""Loading the entry points that packages register with Reins. A plug-in that fails does not affect others."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, Generic, TypeVar

logger = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass
class Loaded(Generic[T]):
    """The entry points of one group that loaded, and the reasons why others did not, both by name."""

    found: dict[str, T] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """A sentence for each name that is not in `found`, or that a second package also has."""


def load_entry_points(group: str, what: str, take: Callable[[str, Any], T]) -> Loaded[T]:
    """Load every entry point of a group, Reins' own first. A plug-in's failure is logged and listed.

    `take` gets an entry's name and object, and returns what to keep or raises to reject it. `what` names the
    sort of entry in messages.
    """
    loaded = Loaded[T]()
    for entry in sorted(metadata.entry_points(group=group), key=lambda each: not _is_own(each)):
        try:
            if entry.name in loaded.found:
                raise ValueError("another package has that name")
            loaded.found[entry.name] = take(entry.name, entry.load())
        except (Exception, SystemExit) as error:
            if not _is_own(entry):
                loaded.failures[entry.name] = (
                    f"The {what} {entry.name}, of the plug-in {entry.module}, failed to load: {error!r:.200}."
                )
                logger.exception("%s", loaded.failures[entry.name])
            elif isinstance(error, ModuleNotFoundError):
                logger.warning("The %s %s is registered, but not installed: %s", what, entry.name, error)
            else:
                raise
    return loaded


def _is_own(entry: metadata.EntryPoint) -> bool:
    return entry.module.startswith("reins_mcp.")
