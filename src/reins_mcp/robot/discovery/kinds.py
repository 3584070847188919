"""The registered kinds of component, and the `components:` settings as each kind reads them."""

import functools
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any, Protocol, cast

from pydantic import ValidationError

from reins_mcp.entry_points import Loaded, load_entry_points
from reins_mcp.errors import SettingsError, did_you_mean
from reins_mcp.robot.discovery.capability import Finding
from reins_mcp.robot.discovery.options import Entry, Options, TopicOptions
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.safety.actuator import Actuator
from reins_mcp.settings.sections import Settings

ENTRY_POINTS = "reins_mcp.components"
INERT = "none"
"""In the settings, the kind of a topic that moves nothing."""


class Kind(Protocol):
    """What discovery needs of a kind. `robot.component.Component` has the whole interface."""

    kind: str
    precedence: int
    options_type: type[Options] | None
    topic_types: tuple[str, ...]

    def known(self, robot: Any) -> Sequence[Actuator]:
        """The components that are known from the settings alone, without the graph."""

    def discover(self, robot: Any, survey: Survey) -> Awaitable[Sequence[Actuator]]:
        """Find the robot's components of this kind in a survey."""

    def capabilities(self, survey: Survey) -> Awaitable[Sequence[Finding]]:
        """This kind's entries in `get_capabilities`, once every kind has been discovered."""


@functools.cache
def _loaded() -> Loaded[Kind]:
    return load_entry_points(ENTRY_POINTS, "kind of component", _as_kind)


def _as_kind(name: str, loaded: Any) -> Kind:
    if not (isinstance(loaded, type) and issubclass(loaded, Actuator) and hasattr(loaded, "discover")):
        raise TypeError("it is not a subclass of Component")
    kind = cast(Kind, loaded)
    if kind.kind != name or not isinstance(kind.precedence, int):
        raise ValueError(f"its `kind` must be {name!r}, and its `precedence` a whole number")
    return kind


@functools.cache
def registered_kinds() -> tuple[Kind, ...]:
    """All kinds that loaded, by rising `precedence`: the order in which they may claim names."""
    return tuple(sorted(_loaded().found.values(), key=lambda kind: (kind.precedence, kind.kind)))


def load_failures() -> Mapping[str, str]:
    """A sentence for each plug-in's kind that could not be loaded, by its name."""
    return _loaded().failures


def is_built_in(kind: Kind) -> bool:
    """Whether a kind is part of Reins, and not a plug-in's."""
    return kind.__module__.startswith("reins_mcp.")


def read_entries(settings: Settings) -> dict[str, Entry]:
    """The configured components by name. Raises SettingsError for an unknown kind or a wrong option."""
    models = {kind.kind: kind.options_type for kind in registered_kinds() if kind.options_type}
    models[INERT] = TopicOptions
    entries, owners = {}, dict[str, str]()
    for name, given in settings.components.items():
        if given.kind in load_failures():
            continue  # The other components must still be stopped.
        if given.kind not in models:
            raise SettingsError(
                f"components.{name}.kind is {given.kind!r:.60}.{did_you_mean(given.kind, models)}",
                f"Give one of {', '.join(sorted(models))}.",
            )
        entries[name] = Entry(given.kind, _options(name, models[given.kind], given.model_extra or {}))
        for command in entries[name].options.commands:
            if owners.setdefault(command, name) != name:
                raise SettingsError(
                    f"{command} is in both components.{owners[command]} and components.{name}."
                )
    return entries


def _options(name: str, model: type[Options], given: dict[str, Any]) -> Options:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise SettingsError(
                f"components.{name}.{key} is not an option of its "
                f"kind.{did_you_mean(key, model.model_fields)}",
                f"Its options are {', '.join(model.model_fields)}.",
            ) from None
        problem = first["msg"].removeprefix("Value error, ")
        raise SettingsError(f"components.{name}{f'.{key}' if key else ''}: {problem}.") from None
