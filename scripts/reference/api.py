"""The methods of the Python API, from the definitions that MCP lists."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from reins_mcp.toolsets.catalogue import load_toolsets
from reins_mcp.toolsets.declaring import Tool

_HEAD = '''\
"""A method for each tool. `make reference` writes this file from the tools' own definitions."""

# ruff: noqa
# fmt: off

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

R = TypeVar("R")


class Tools(ABC, Generic[R]):
    """In a fleet, `robot` names the robot. With no `wait_sec`, a command returns when it has ended."""

    @abstractmethod
    def call(self, tool: str, /, **arguments: Any) -> R:
        """Call a tool by its name."""

    def _pass(self, tool: str, given: dict[str, Any]) -> R:
        return self.call(tool, **{name: value for name, value in given.items() if name != "self"})
'''
_SCALARS = {"string": "str", "number": "float", "integer": "int", "boolean": "bool"}
_WIDTH = 110


def api_module() -> str:
    tools = [tool for toolset in load_toolsets().values() for tool in toolset.tools if not tool.plugin]
    return "\n".join([_HEAD, *("\n".join(_method(tool)) + "\n" for tool in tools)])


def _method(tool: Tool) -> Iterator[str]:
    schema = tool.arguments.schema
    arguments, required = schema["properties"], schema.get("required", ())
    parameters = [f"{name}: {_annotation(arguments[name])}" for name in required] + ["*"]
    for name, argument in arguments.items():
        if name not in required:
            default = None if name == "wait_sec" and tool.is_gated else argument.get("default")
            spelt = json.dumps(default) if isinstance(default, str) else repr(default)
            parameters.append(f"{name}: {_annotation(argument)}{' | None' * (default is None)} = {spelt}")
    parameters = ["self", *parameters, "robot: str | None = None"]
    if len(line := f"    def {tool.name}({', '.join(parameters)}) -> R:") <= _WIDTH:
        yield line
    else:
        yield from (f"    def {tool.name}(", *(f"        {each}," for each in parameters), "    ) -> R:")
    yield _wrapped(f'"""{tool.arguments.description}', 8, 8)
    if described := {name: each["description"] for name, each in arguments.items() if "description" in each}:
        yield "\n        Args:"
        yield from (_wrapped(f"{name}: {text}", 12, 16) for name, text in described.items())
    yield '        """'
    yield f'        return self._pass("{tool.name}", locals())'


def _wrapped(text: str, first: int, rest: int) -> str:
    return textwrap.fill(
        text.replace("\\", "\\\\"), _WIDTH, initial_indent=" " * first, subsequent_indent=" " * rest
    )


def _annotation(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return f"Literal[{', '.join(map(json.dumps, schema['enum']))}]"
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(map(_annotation, schema["anyOf"])))
    if schema["type"] == "array":
        return f"Sequence[{_annotation(schema['items'])}]"
    return _SCALARS.get(schema["type"], "Mapping[str, Any]")
