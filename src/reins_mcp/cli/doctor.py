"""`reins-mcp doctor`: preflight for people, and the client configuration to paste."""

import argparse
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reins_mcp.cli.robot_options import add_robot_options, run_and_exit, settings_from
from reins_mcp.terminal import printable

if TYPE_CHECKING:
    from reins_mcp.robot.robot import Robot
    from reins_mcp.toolsets.fleet import Fleet

# A client starts its servers with hardly any environment, so these would not arrive by themselves.
_PASSED_ON = (
    *("REINS_TARGET", "REINS_MODE", "REINS_CONFIG", "REINS_HOME", "ROSBRIDGE_URL", "ROSBRIDGE_MCP_READONLY"),
    *("TARGET_MODE", "ROBOT_TYPE", "ROS_MCP_BASE_FRAME", "ROS_DISTRO_SETUP"),
)
_ROS = ("ROS_DOMAIN_ID", "RMW_IMPLEMENTATION", "CYCLONEDDS_URI", "ROS_MASTER_URI", "ROS_IP", "ROS_HOSTNAME")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_options(parser)


def run(args: argparse.Namespace) -> int:
    robots = settings_from(args)

    async def examine(fleet: "Fleet") -> int:
        import asyncio

        from reins_mcp.toolsets.catalogue import toolset_failures

        reports = await asyncio.gather(*map(_examine, fleet.robots))
        is_ready = all(ready for ready, _ in reports)
        entry = _client_entry(args, {each.target.scheme for each in robots})
        lines = [
            "\n\n".join("\n".join(report) for _, report in reports),
            *(f"\n{printable(failure)}" for failure in toolset_failures().values()),
            f"\n{'Ready' if is_ready else 'Not ready'}. For your MCP client's configuration:\n",
            json.dumps({"mcpServers": {"reins": entry}}, indent=2),
        ]
        sys.stdout.write("\n".join(lines) + "\n")
        return 0 if is_ready else 1

    run_and_exit(robots, examine, on_signal=130)


async def _examine(robot: "Robot") -> tuple[bool, list[str]]:
    """Whether it is ready, and the lines of its report."""
    from reins_mcp.robot.component import own_components
    from reins_mcp.robot.preflight.checks import preflight

    report, target = await preflight(robot), robot.settings.target
    column = max(len(check["name"]) for check in report["checks"])
    return report["ready"], [
        f"{f'{target.name}: ' if target.name else ''}{target.address}, in {report['mode']} mode\n",
        *(line for check in report["checks"] for line in _describe(check, column)),
        *_list_components([each.describe() for each in own_components(robot)]),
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
        yield "\nThe checks above and the entry below take them for one robot. Run doctor with that file."


def _list_components(components: list[dict[str, Any]]) -> Iterator[str]:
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


def _client_entry(args: argparse.Namespace, schemes: set[str]) -> dict[str, Any]:
    config = args.config and str(Path(args.config).expanduser().absolute())
    flags = {"--mode": args.mode, "--config": config}
    flags["--toolsets"] = None if args.toolsets == "auto" else args.toolsets
    names = _PASSED_ON + _ROS * bool(schemes & {"ros1", "ros2"}) + ("SSH_AUTH_SOCK",) * ("ssh" in schemes)
    given = [*(("--target", target) for target in args.target or ()), *flags.items()]
    environment = {name: os.environ[name] for name in names if os.environ.get(name)}
    for name in environment.keys() & {"REINS_CONFIG", "REINS_HOME"}:
        environment[name] = str(Path(environment[name]).expanduser().absolute())
    return {
        "command": shutil.which("reins-mcp", path=str(Path(sys.executable).parent)) or "reins-mcp",
        "args": [word for flag, value in given if value for word in (flag, value)],
        **({"env": environment} if environment else {}),
    }
