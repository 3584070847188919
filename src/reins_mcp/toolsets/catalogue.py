"""Every tool, resource and prompt, and which of them a server lists."""

import dataclasses
import functools
import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from reins_mcp import toolsets
from reins_mcp.entry_points import Loaded, load_entry_points
from reins_mcp.errors import CapabilityUnavailableError, SettingsError, did_you_mean, not_found
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Target
from reins_mcp.toolsets.declaring import Prompt, Resource, Tool
from reins_mcp.toolsets.names import ALIASES, PROJECTS

ENTRY_POINTS = "reins_mcp.toolsets"
# In the order of listing, with the kinds of target that can have each.
TOOLSETS = {
    "core": {"ros", "yunji", "none"},
    "graph": {"ros"},
    "sense": {"ros"},
    "base": {"ros", "yunji"},
    "raw": {"ros"},
    "tuning": {"ros", "none"},
    "ops": {"ros"},
    "arm": {"ros", "none"},
    "chassis": {"yunji"},
}
# Some clients keep only the first so many tools.
_FIRST = ("stop", "emergency_stop")


@dataclass
class Toolset:
    """The tools, resources and prompts of one subpackage or plug-in."""

    name: str
    tools: list[Tool] = field(default_factory=list)
    resources: list[Resource] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)


@functools.cache
def load_toolsets() -> dict[str, Toolset]:
    """Return every toolset by name: the built-in ones, then those of plug-ins."""
    return _built_in() | _plugged_in().found


def toolset_failures() -> Mapping[str, str]:
    """A sentence for each plug-in's toolset that could not be loaded, by its name."""
    return _plugged_in().failures


@functools.cache
def _built_in() -> dict[str, Toolset]:
    present = {module.name for module in pkgutil.iter_modules(toolsets.__path__)}
    return {
        name: _gather(name, _modules(f"{toolsets.__name__}.{name}")) for name in TOOLSETS if name in present
    }


@functools.cache
def _plugged_in() -> Loaded[Toolset]:
    taken = {*ALIASES, *(tool.name for toolset in _built_in().values() for tool in toolset.tools)}

    def take(name: str, module: Any) -> Toolset:
        toolset = _gather(name, _modules(module.__name__))
        toolset.tools = [dataclasses.replace(tool, plugin=name) for tool in toolset.tools]
        if name in TOOLSETS or not toolset.tools:
            raise ValueError("Reins has a toolset of that name" if toolset.tools else "it declares no tool")
        for tool in toolset.tools:
            if tool.name in taken or "robot" in tool.arguments.fields:
                raise ValueError(f"{tool.name} has the name of another tool, or an argument named robot")
        taken.update(tool.name for tool in toolset.tools)
        return toolset

    return load_entry_points(ENTRY_POINTS, "toolset", take)


def _modules(name: str) -> list[ModuleType]:
    """A module, and those in it if it is a package."""
    module = importlib.import_module(name)
    inside = pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}.")
    return [module, *(importlib.import_module(info.name) for info in inside)]


def _gather(name: str, modules: Iterable[ModuleType]) -> Toolset:
    own = [
        item
        for module in modules
        for item in vars(module).values()
        if isinstance(item, Tool | Resource | Prompt) and item.function.__module__ == module.__name__
    ]
    return Toolset(
        name,
        [item for item in own if isinstance(item, Tool)],
        [item for item in own if isinstance(item, Resource)],
        [item for item in own if isinstance(item, Prompt)],
    )


def target_kind(target: Target) -> str:
    """Return `ros`, `yunji` or `none`, which decides the toolsets that a target can have."""
    if target.url == "none":
        return "none"
    return "yunji" if target.is_yunji else "ros"


@functools.cache
def _callable_tools() -> dict[str, Tool]:
    """By every name that is answered to. An alias with a tool's own name also takes the tool's arguments."""
    tools = {tool.name: tool for toolset in load_toolsets().values() for tool in toolset.tools}
    return tools | {name: row.of(tools[row.tool]) for name, row in ALIASES.items()}


def _project(given: str) -> str:
    by_spelling = {name.replace("_", "-"): name for name in PROJECTS}
    if project := by_spelling.get(given.strip().lower().replace("_", "-")):
        return project
    raise SettingsError(
        f"--names does not know the project {given!r}.{did_you_mean(given, PROJECTS)}",
        f"Give one of {', '.join(PROJECTS)}.",
    )


class Catalogue:
    """Chooses the tools that a server lists, and finds tools by name.

    `selection` is `auto`, `discovered`, or a comma-separated list of toolsets. `project` names another MCP
    server, whose tool names are then listed in place of Reins' own.
    """

    def __init__(self, selection: str = "auto", project: str | None = None) -> None:
        self.project = None if project is None else _project(project)
        self._selection = selection.strip().lower()
        self._toolsets = load_toolsets()
        self._listed: set[str] = set()
        self._served: set[str] = set()
        if self._selection not in ("auto", "discovered"):
            names = [name.strip() for name in self._selection.split(",")]
            for name in names:
                if name not in self._toolsets and name not in toolset_failures():
                    raise SettingsError(
                        f"There is no toolset {name!r}.{did_you_mean(name, self._toolsets)}",
                        f"Give auto, discovered, or some of {', '.join(self._toolsets)}.",
                    )
            # Whatever can move the robot comes with the tools that stop it.
            self._toolsets = {
                name: found for name, found in self._toolsets.items() if name in ("core", *names)
            }

    def toolsets(self, *robots: Robot) -> list[Toolset]:
        """The toolsets to list now: those that are listed for any of the robots."""
        if self._selection not in ("auto", "discovered"):
            return list(self._toolsets.values())
        fitting = [
            (found, robot)
            for found in self._toolsets.values()
            for robot in robots
            if _fits(found.name, robot)
        ]
        if self._selection == "discovered":
            self._listed = {
                found.name for found, robot in fitting if any(_is_usable(t, robot) for t in found.tools)
            }
        else:
            self._listed |= {found.name for found, robot in fitting if not _plainly_lacks(found, robot)}
        return [found for found in self._toolsets.values() if found.name in self._listed]

    def tools(self, *robots: Robot) -> list[Tool]:
        """Return the tools to list now for these robots, with the stop tools first."""
        tools = [tool for toolset in self.toolsets(*robots) for tool in toolset.tools]
        if not robots[0].settings.target.name:
            tools = [tool for tool in tools if tool.name != "list_robots"]
        if self._selection == "discovered":
            tools = [tool for tool in tools if any(_is_usable(tool, robot) for robot in robots)]
        if self._selection == "auto" and not self.project:
            self._served |= {t.name for t in tools if not all(_lacks_service(t, robot) for robot in robots)}
            tools = [tool for tool in tools if tool.name in self._served]
        if self.project:
            names = [
                "stop",
                "list_robots",
                *(row if isinstance(row, str) else row.name for row in PROJECTS[self.project]),
            ]
            functions = {tool.function for tool in tools}
            tools = [tool for name in names if (tool := _callable_tools()[name]).function in functions]
        return sorted(tools, key=lambda tool: _FIRST.index(tool.name) if tool.name in _FIRST else len(_FIRST))

    def named(self, name: str) -> Tool:
        """Return a tool by name or alias, or raise NotFoundError.

        It need not be listed, because some clients never refresh their list.
        """
        if (tool := _callable_tools().get(name)) and tool.toolset in self._toolsets:
            return tool
        known = [each for each, tool in _callable_tools().items() if tool.toolset in self._toolsets]
        raise not_found("tool", name[:100], known, "List the tools.")

    def is_stop(self, name: str) -> bool:
        """Whether `name` is a tool or alias that stops or cancels."""
        return (tool := _callable_tools().get(name)) is not None and tool.effect == "stop"

    def find(self, name: str, robot: Robot) -> Tool:
        """Like `named`, but raise CapabilityUnavailableError if this kind of robot cannot have the tool."""
        if not _fits((tool := self.named(name)).toolset, robot):
            raise CapabilityUnavailableError(f"The target {robot.settings.target.label} has no {name}.")
        return tool

    def resources(self) -> list[Resource]:
        """Return the resources of every selected toolset, listed or not."""
        return [resource for toolset in self._toolsets.values() for resource in toolset.resources]

    def prompts(self) -> list[Prompt]:
        """Return the prompts of every selected toolset, listed or not."""
        return [prompt for toolset in self._toolsets.values() for prompt in toolset.prompts]


def _fits(toolset: str, robot: Robot) -> bool:
    return target_kind(robot.settings.target) in TOOLSETS.get(toolset, ("ros", "yunji", "none"))


def _is_usable(tool: Tool, robot: Robot) -> bool:
    found = robot.discovery.last if robot.link.connected else None
    return tool.needs is None or bool(found and found.usable(tool.needs))


def _lacks_service(tool: Tool, robot: Robot) -> bool:
    found = robot.discovery.last
    if tool.service is None or found is None or robot.settings.target.is_yunji:
        return False
    return not any(name.endswith(tool.service) for name in found.services)


def _plainly_lacks(toolset: Toolset, robot: Robot) -> bool:
    found = robot.discovery.last
    return found is not None and all(
        tool.needs and tool.needs not in found.present() for tool in toolset.tools
    )
