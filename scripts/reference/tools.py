"""The page of tools, resources and prompts."""

import inspect
import json
from collections.abc import Iterator
from typing import Any

from reins_mcp.toolsets.catalogue import TOOLSETS, Toolset, load_toolsets
from reins_mcp.toolsets.declaring import DEFAULT_WAIT_SEC, Tool
from scripts.reference.markdown import codes, page, table

_TARGETS = {"ros": "ROS", "yunji": "Yunji", "none": "`none`"}
_EFFECTS = {
    "read": "Changes nothing.",
    "local": "Changes only what Reins keeps, and is not gated.",
    "stop": "Always allowed, in every mode.",
    "write": "Passes the [gate](safety.md). Takes `confirm_token`, from `PENDING_CONFIRMATION`.",
    "command": "A write that lasts. Also takes `wait_sec`, after which it returns `done: false` and goes on "
    f"({DEFAULT_WAIT_SEC}; 0 returns at once), and `timeout_sec`, after which it is stopped.",
}
_BOUNDS = {"exclusiveMinimum": ">", "minimum": "≥", "exclusiveMaximum": "<", "maximum": "≤"}
_SELECTION = """\
`--toolsets auto` lists every toolset but those that the connected robot plainly lacks, and only ever adds. It
leaves out the tools for docking, lifecycle nodes and the controller manager until their servers are seen.
A tool that is not listed can still be called. In a [fleet](fleets.md) every tool also takes `robot`,
and `list_robots` is listed.
`discovered` lists only the tools that the robot can serve now. A list such as `graph,sense` is fixed, and
always has `core`. The names of other servers are in [Migrating](migrating.md)."""
_RESULTS = """\
A result is one JSON object with `success`, in SI units. A failure adds `error_code`, `error` and
`remediation`. A reading has `data_age_sec` and `stale`; a command has `command_id`, `state` and `done`; the
simulator's results have `simulated: true`. A picture is an image block beside the JSON. A number that is not
finite is the string `"inf"`, `"-inf"` or `"nan"`. What is cut to fit says so."""


def tools_page() -> str:
    toolsets = load_toolsets().values()
    index = [
        (
            f"[{toolset.name}](#{toolset.name})",
            ", ".join(label for kind, label in _TARGETS.items() if kind in TOOLSETS[toolset.name]),
            ", ".join(f"[{tool.name}](#{tool.name})" for tool in toolset.tools),
        )
        for toolset in toolsets
    ]
    resources = [found for toolset in toolsets for found in toolset.resources]
    prompts = [found.function for toolset in toolsets for found in toolset.prompts]
    return page(
        "Tools",
        [
            table(("Toolset", "Targets", "Tools"), index),
            _SELECTION,
            _RESULTS,
            table(("A tool's effect", "Meaning"), _EFFECTS.items()),
            *(block for toolset in toolsets for block in _toolset(toolset)),
            "## Resources",
            table(("URI", "Holds"), [(f"`{r.uri}`", inspect.getdoc(r.function) or "") for r in resources]),
            "## Prompts",
            table(
                ("Prompt", "Arguments", "Does"),
                [
                    (f"`{p.__name__}`", codes(inspect.signature(p).parameters), inspect.getdoc(p) or "")
                    for p in prompts
                ],
            ),
        ],
    )


def _toolset(toolset: Toolset) -> Iterator[str]:
    yield f"## {toolset.name}"
    for tool in toolset.tools:
        yield f"### {tool.name}"
        yield f"*{tool.effect.capitalize()}.* {tool.arguments.description}"
        yield table(("Argument", "Type", "Default", "Meaning"), _arguments(tool))


def _arguments(tool: Tool) -> Iterator[tuple[str, ...]]:
    schema = tool.arguments.schema
    for name, argument in schema["properties"].items():
        if name in tool.shared_arguments and name not in tool.parameters:
            continue
        default = f"`{json.dumps(argument['default'])}`" if "default" in argument else ""
        is_required = name in schema.get("required", ())
        meaning = argument.get("description", "")
        yield f"`{name}`", _kind(argument), "required" if is_required else default, meaning


def _kind(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return codes(schema["enum"])
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    if "properties" in schema:
        return f"`{_shape(schema)}`"
    if schema["type"] == "array":
        return "array" if "anyOf" in schema["items"] else f"array of {_kind(schema['items'])}"
    bounds = [f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema]
    return f"{schema['type']} {', '.join(bounds)}"


def _shape(schema: dict[str, Any]) -> str:
    """An object's keys, with `?` after an optional one."""
    keys = [
        name
        + ("" if name in schema.get("required", ()) else "?")
        + (f": {_shape(inner)}" if "properties" in inner else "")
        for name, inner in schema["properties"].items()
    ]
    return "{" + ", ".join(keys) + "}"
