"""Every tool, resource and prompt, and which of them a server lists."""

import functools
import importlib
import pkgutil
from dataclasses import dataclass, field

from reins_mcp import toolsets
from reins_mcp.errors import CapabilityUnavailableError, SettingsError, did_you_mean, not_found
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Target
from reins_mcp.toolsets.declaring import Prompt, Resource, Tool
from reins_mcp.toolsets.names import ALIASES, PROJECTS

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
    name: str
    tools: list[Tool] = field(default_factory=list)
    resources: list[Resource] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)


@functools.cache
def load_toolsets() -> dict[str, Toolset]:
    present = {module.name for module in pkgutil.iter_modules(toolsets.__path__)}
    return {name: _load(name) for name in TOOLSETS if name in present}


def _load(name: str) -> Toolset:
    toolset, package = Toolset(name), importlib.import_module(f"{toolsets.__name__}.{name}")
    for info in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        declared = vars(importlib.import_module(info.name)).values()
        own = [
            d
            for d in declared
            if isinstance(d, Tool | Resource | Prompt) and d.function.__module__ == info.name
        ]
        toolset.tools += [item for item in own if isinstance(item, Tool)]
        toolset.resources += [item for item in own if isinstance(item, Resource)]
        toolset.prompts += [item for item in own if isinstance(item, Prompt)]
    return toolset


def target_kind(target: Target) -> str:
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
        f"--names knows no project {given!r}.{did_you_mean(given, PROJECTS)}",
        f"Give one of {', '.join(PROJECTS)}.",
    )


class Catalogue:
    """`selection` is `auto`, `discovered`, or the names of toolsets with commas between.

    With `project`, the tools are listed as that server names them.
    """

    def __init__(self, selection: str = "auto", project: str | None = None) -> None:
        self.project = None if project is None else _project(project)
        self._selection = selection.strip().lower()
        self._toolsets = load_toolsets()
        self._listed: set[str] = set()
        if self._selection not in ("auto", "discovered"):
            names = [name.strip() for name in self._selection.split(",")]
            for name in names:
                if name not in self._toolsets:
                    raise SettingsError(
                        f"There is no toolset {name!r}.{did_you_mean(name, self._toolsets)}",
                        f"Give auto, discovered, or some of {', '.join(self._toolsets)}.",
                    )
            # Whatever can move the robot comes with the tools that stop it.
            self._toolsets = {
                name: found for name, found in self._toolsets.items() if name in ("core", *names)
            }

    def toolsets(self, robot: Robot) -> list[Toolset]:
        """The toolsets to list now."""
        fitting = [found for found in self._toolsets.values() if _fits(found.name, robot)]
        if self._selection == "discovered":
            return [found for found in fitting if any(_is_usable(tool, robot) for tool in found.tools)]
        if self._selection == "auto":
            self._listed |= {found.name for found in fitting if not _plainly_lacks(found, robot)}
            return [found for found in self._toolsets.values() if found.name in self._listed]
        return list(self._toolsets.values())

    def tools(self, robot: Robot) -> list[Tool]:
        tools = [tool for toolset in self.toolsets(robot) for tool in toolset.tools]
        if self._selection == "discovered":
            tools = [tool for tool in tools if _is_usable(tool, robot)]
        if self.project:
            names = ["stop", *(row if isinstance(row, str) else row.name for row in PROJECTS[self.project])]
            functions = {tool.function for tool in tools}
            tools = [tool for name in names if (tool := _callable_tools()[name]).function in functions]
        return sorted(tools, key=lambda tool: _FIRST.index(tool.name) if tool.name in _FIRST else len(_FIRST))

    def find(self, name: str, robot: Robot) -> Tool:
        """A tool that may be called, listed or not: some clients never refresh their list."""
        tools = {name: tool for name, tool in _callable_tools().items() if tool.toolset in self._toolsets}
        if name not in tools:
            raise not_found("tool", name[:100], tools, "List the tools.")
        if not _fits(tools[name].toolset, robot):
            raise CapabilityUnavailableError(f"The target {robot.settings.target.label} has no {name}.")
        return tools[name]

    def resources(self) -> list[Resource]:
        return [resource for toolset in self._toolsets.values() for resource in toolset.resources]

    def prompts(self) -> list[Prompt]:
        return [prompt for toolset in self._toolsets.values() for prompt in toolset.prompts]


def _fits(toolset: str, robot: Robot) -> bool:
    return target_kind(robot.settings.target) in TOOLSETS[toolset]


def _is_usable(tool: Tool, robot: Robot) -> bool:
    found = robot.discovery.last if robot.link.connected else None
    return tool.needs is None or bool(found and found.usable(tool.needs))


def _plainly_lacks(toolset: Toolset, robot: Robot) -> bool:
    found = robot.discovery.last
    return found is not None and all(
        tool.needs and tool.needs not in found.present() for tool in toolset.tools
    )
