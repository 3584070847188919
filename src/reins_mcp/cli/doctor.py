"""`reins-mcp doctor`: check a robot, and print the results and the entry for an MCP client."""

import argparse
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reins_mcp.cli.client_entry import client_configuration, tool_flags
from reins_mcp.cli.robot_options import add_robot_options, run_and_exit, settings_from
from reins_mcp.terminal import printable

if TYPE_CHECKING:
    from reins_mcp.robot.robot import Robot
    from reins_mcp.settings.sections import Settings
    from reins_mcp.toolsets.fleet import Fleet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `doctor`."""
    add_robot_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print each robot's checks and the client's entry. Exit with 0 if every robot is ready, else with 1."""
    robots = settings_from(args)
    config = args.config and str(Path(args.config).expanduser().absolute())
    flags = [("--target", target) for target in args.target or ()]
    flags += [("--mode", args.mode), ("--config", config), *tool_flags(args)]

    async def examine(fleet: "Fleet") -> int:
        import asyncio

        from reins_mcp.settings.loading import SETTING_VARIABLES
        from reins_mcp.toolsets.catalogue import toolset_failures

        reports = await asyncio.gather(*map(_examine, fleet.robots))
        is_ready = all(ready for ready, _ in reports)
        lines = [
            "\n\n".join("\n".join(report) for _, report in reports),
            *(f"\n{printable(failure)}" for failure in toolset_failures().values()),
            *_unused_settings(config),
            f"\n{'Ready' if is_ready else 'Not ready'}. For your MCP client's configuration:\n",
            client_configuration(robots, flags, SETTING_VARIABLES),
        ]
        sys.stdout.write("\n".join(lines) + "\n")
        return 0 if is_ready else 1

    run_and_exit(robots, examine, on_signal=130)


def _unused_settings(config: str | None) -> Iterator[str]:
    """A warning if the current folder has the file that `init` writes, and no settings file is in use."""
    if not (config or os.environ.get("REINS_CONFIG")) and Path("reins.yaml").is_file():
        yield "\nThis folder's reins.yaml is not in use, so its limits do not apply. Add --config reins.yaml."


async def _examine(robot: "Robot") -> tuple[bool, list[str]]:
    """Whether it is ready, and the lines of its report."""
    from reins_mcp.robot.component import own_components
    from reins_mcp.robot.preflight.checks import preflight

    report = await preflight(robot)
    column = max(len(check["name"]) for check in report["checks"])
    return report["ready"], [
        f"{heading(robot.settings)}\n",
        *(line for check in report["checks"] for line in _describe(check, column)),
        *list_components([each.describe() for each in own_components(robot)]),
        *_suggest_fleet(robot),
    ]


def _suggest_fleet(robot: "Robot") -> Iterator[str]:
    import yaml

    from reins_mcp.robot.namespaces import robot_namespaces

    if found := robot_namespaces(robot):
        target = robot.settings.target
        # Headers and a URL's password or query may be secrets.
        shared = target.model_dump(exclude_defaults=True, exclude={"url", "name", "namespace", "headers"})
        entries = {name: {"target": {"namespace": space}} for name, space in found.items()}
        yield "\nThis graph seems to hold several robots. For a fleet, give --config a file with:\n"
        values = {"target": {"url": target.label, **shared}, "robots": entries}
        yield from map(
            printable, yaml.safe_dump(values, default_flow_style=None, sort_keys=False).splitlines()
        )
        yield "\nThe checks above and the entry below treat them as one robot. Run doctor with that file."


def heading(settings: "Settings") -> str:
    """A line with a robot's name, its address without secrets, and its mode."""
    target = settings.target
    return printable(f"{f'{target.name}: ' if target.name else ''}{target.address}, in {settings.mode} mode")


def list_components(components: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """The lines that say where each component is commanded and measured. No line if there is none."""
    if components:
        yield "\nComponents:"
    for each in components:
        measured = f"measured by {', '.join(each['measured_by'])}" if each["measured_by"] else "not measured"
        yield printable(
            f"  {each['name']} ({each['kind']}): commanded on {', '.join(each['commands'])}; {measured}"
        )


def _describe(check: dict[str, Any], column: int) -> Iterator[str]:
    title = f"{check['status'].upper():4}  {check['name']:{column}}  "
    width, indent = max(shutil.get_terminal_size().columns, 60), " " * len(title)
    for first, text in (
        (title, check["detail"]),
        (indent, check["remediation"] and f"To do: {check['remediation']}"),
    ):
        if text:
            wrapper = textwrap.TextWrapper(
                width, first, indent, break_long_words=False, break_on_hyphens=False
            )
            yield wrapper.fill(printable(text))
