"""Aliases: a Reins tool under another server's name, with its arguments and result keys adapted."""

import functools
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.toolsets.arguments import Arguments
from reins_mcp.toolsets.declaring import Tool


@dataclass(frozen=True)
class Converted:
    """An optional argument of an alias that the Reins tool lacks.

    `convert` turns its value into arguments of the Reins tool.
    """

    kind: Any
    about: str
    convert: Callable[[Any], dict[str, Any]] = lambda value: {}


@dataclass(frozen=True)
class Alias:
    """Another server's name for a tool, with how its arguments and result differ.

    The keys of `renames`, `converts` and `keys` are the other server's names. All other argument and result
    names are the tool's own.
    """

    name: str
    tool: str
    about: str | None = None
    """In place of the tool's description."""
    renames: Mapping[str, str] = field(default_factory=dict)
    """Each argument's name here, and the tool's name for it."""
    converts: Mapping[str, Converted] = field(default_factory=dict)
    presets: Mapping[str, Any] = field(default_factory=dict)
    """Arguments that the caller cannot give. None leaves one out."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Other defaults. `...` makes an argument required."""
    keys: Mapping[str, str | Callable[[Mapping[str, Any]], Any]] = field(default_factory=dict)
    """More result keys, each from the tool's result or arguments. One with no source is left out."""
    drops: tuple[str, ...] = ()
    """Result keys that are left out."""

    def of(self, tool: Tool) -> Tool:
        """Return the tool under this alias's name, arguments and result keys."""
        return _Aliased(
            tool.function, tool.effect, tool.needs, tool.deadline_sec, tool.is_step, tool.service, tool, self
        )


@dataclass(frozen=True)
class _Aliased(Tool):
    tool: Tool
    alias: Alias

    @property
    def name(self) -> str:
        return self.alias.name

    @functools.cached_property
    def arguments(self) -> Arguments:
        alias, own = self.alias, self.tool.arguments
        spelling = {ours: theirs for theirs, ours in alias.renames.items()}
        fields = {
            spelling.get(name, name): (
                (kind, Field(alias.defaults[name], description=info.description))
                if name in alias.defaults
                else (kind, info)
            )
            for name, (kind, info) in own.fields.items()
            if name not in alias.presets
        }
        for name, extra in alias.converts.items():
            fields[name] = (extra.kind | None, Field(None, description=extra.about))
        return own.with_fields(alias.about or own.description, fields)

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        alias = self.alias
        if alias.name == alias.tool and not given.keys() & {*alias.renames, *alias.converts}:
            return self.tool.read(given)
        # Checked as it was spelt, so that an error names what the caller wrote.
        checked = self.arguments.validate(given)
        ours = {
            alias.renames.get(name, name): value
            for name, value in given.items()
            if name not in alias.converts and not self.arguments.is_left_out(name, value)
        }
        for name, extra in alias.converts.items():
            converted = {} if checked[name] is None else extra.convert(checked[name])
            if clashes := [key for key, value in converted.items() if ours.get(key, value) != value]:
                raise InvalidArgumentError(f"Give {name} or {clashes[0]}, not both.")
            ours |= converted
        return self.tool.read({**alias.defaults, **ours, **alias.presets})

    def present(self, result: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
        known = {**arguments, **result}
        shown = {key: value for key, value in result.items() if key not in self.alias.drops}
        for key, source in self.alias.keys.items():
            with suppress(KeyError):
                shown[key] = known[source] if isinstance(source, str) else source(known)
        return shown
