"""The page of commands, environment variables and settings."""

import argparse
import ast
import inspect
import itertools
import json
from collections.abc import Iterator
from typing import get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from reins_mcp.cli import make_parser
from reins_mcp.cli.robot_options import add_robot_options
from reins_mcp.robot.discovery.kinds import registered_kinds
from reins_mcp.settings.loading import ENVIRONMENT
from reins_mcp.settings.sections import Settings
from scripts.reference.markdown import codes, page, table

_SOURCES = """\
Flags outrank the environment, which outranks the file, except that of those two the stricter mode wins. The
file is YAML, and is named by `--config` or `REINS_CONFIG`. Every key is optional, and an unknown one is an
error.

```yaml
# reins.yaml
target: {url: "ssh://ubuntu@robot.local", env: {ROS_DOMAIN_ID: "7"}}
base: {radius_m: 0.3}
safety:
  max_linear_mps: 0.2
  geofence: {frame: odom, polygon: [[-2, -2], [2, -2], [2, 2], [-2, 2]]}
```

```sh
reins-mcp call get_capabilities --config reins.yaml    # shows the limits in force
```"""
_VARIABLES = {
    "REINS_CONFIG": "The file of settings.",
    "REINS_HOME": "The folder for all that Reins writes. By default `~/.reins`.",
    "REINS_HTTP_TOKEN": "The bearer token of `--http`.",
    "REINS_MODE": "`target.mode`",
    "TARGET_MODE": "`target.mode`",
    "ROSBRIDGE_MCP_READONLY": "If true, `target.mode` is `readonly`.",
}


def settings_page() -> str:
    variables = _VARIABLES | {name: f"`{'.'.join(path)}`" for name, path in ENVIRONMENT.items()}
    return page(
        "Settings and commands",
        [
            _SOURCES,
            "## The file",
            *_sections(),
            "## The environment",
            table(("Variable", "Sets"), [(f"`{name}`", variables[name]) for name in sorted(variables)]),
            "## The command line",
            *_commands(),
        ],
    )


def _sections() -> Iterator[str]:
    for name, section in Settings():
        yield f"### {name}"
        if isinstance(section, BaseModel):
            yield table(("Key", "Default", "Meaning"), _keys(type(section)))
        elif name == "robots":
            yield "Each entry is `NAME: {SECTION: …}`, with any section above. See [Fleets](fleets.md)."
        else:
            yield from _components()


def _components() -> Iterator[str]:
    yield (
        "Each entry is `NAME: {kind: KIND, ...}`, with the options of its kind. `kind: none` takes "
        "only a `topic`, "
        "and says that it moves nothing. [Components](components.md#correcting-discovery) has an example."
    )
    kinds = sorted((kind for kind in registered_kinds() if kind.options_type), key=lambda kind: kind.kind)
    rows = [(f"`{kind.kind}`", *row) for kind in kinds for row in _keys(kind.options_type)]
    yield table(("Kind", "Key", "Default", "Meaning"), rows)


def _meanings(model: type[BaseModel]) -> dict[str, str]:
    """The docstring under each field. Pydantic can collect these, but would do so at every start of Reins."""
    sections = [each for each in reversed(model.__mro__) if each.__module__.startswith("reins_mcp.")]
    meanings = {}
    for section in sections:
        for pair in itertools.pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(section)).body[0])):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    meanings[name] = inspect.cleandoc(text)
    return meanings


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, ...]]:
    meanings = _meanings(model)
    for name, field in model.model_fields.items():
        default = "required" if field.is_required() else f"`{json.dumps(to_jsonable_python(field.default))}`"
        yield f"`{prefix}{name}`", default, meanings.get(name, "")
        step = ".NAME." if get_origin(field.annotation) is dict else "."
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from _keys(inner, prefix + name + step)


def _commands() -> Iterator[str]:
    (choice,) = [a for a in make_parser()._actions if isinstance(a, argparse._SubParsersAction)]
    robot = argparse.ArgumentParser()
    add_robot_options(robot)
    shared = _options(robot)
    yield table(("Command", "Does"), [(f"`{name}`", c.description) for name, c in choice.choices.items()])
    commands = {name: _options(command) for name, command in choice.choices.items() if name != "sim"}
    reaching = [name for name, options in commands.items() if shared.items() <= options.items()]
    rows = [(codes(reaching), option, meaning) for option, meaning in shared.items()]
    for name, options in commands.items():
        rows += [(f"`{name}`", *item) for item in options.items() if item not in shared.items()]
    yield table(("Command", "Option", "Meaning"), rows)
    yield "The options of `sim` are in [The simulator](simulator.md)."


def _options(parser: argparse.ArgumentParser) -> dict[str, str]:
    options = {}
    for action in parser._actions:
        if action.help and action.dest != "help":
            value = action.metavar or "|".join(map(str, action.choices or ()))
            options[f"`{' '.join(filter(None, [*action.option_strings, value]))}`"] = action.help
    return options
