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
from reins_mcp.cli.terminal import printable

if TYPE_CHECKING:
    from reins_mcp.toolsets.host import Host

# A client starts its servers with hardly any environment, so these would not arrive by themselves.
_PASSED_ON = (
    *("REINS_TARGET", "REINS_MODE", "REINS_CONFIG", "REINS_HOME", "ROSBRIDGE_URL", "ROSBRIDGE_MCP_READONLY"),
    *("TARGET_MODE", "ROBOT_TYPE", "ROS_MCP_BASE_FRAME", "ROS_DISTRO_SETUP"),
)
_ROS = ("ROS_DOMAIN_ID", "RMW_IMPLEMENTATION", "CYCLONEDDS_URI", "ROS_MASTER_URI", "ROS_IP", "ROS_HOSTNAME")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)

    async def examine(host: "Host") -> int:
        from reins_mcp.robot.preflight.checks import preflight

        report = await preflight(host.robot)
        column = max(len(check["name"]) for check in report["checks"])
        lines = [
            f"{report['target']}, in {report['mode']} mode\n",
            *(line for check in report["checks"] for line in _describe(check, column)),
            f"\n{'Ready' if report['ready'] else 'Not ready'}. For your MCP client's configuration:\n",
            json.dumps({"mcpServers": {"reins": _client_entry(args, settings.target.scheme)}}, indent=2),
        ]
        sys.stdout.write("\n".join(lines) + "\n")
        return 0 if report["ready"] else 1

    run_and_exit(settings, examine, on_signal=130)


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


def _client_entry(args: argparse.Namespace, scheme: str) -> dict[str, Any]:
    config = args.config and str(Path(args.config).expanduser().absolute())
    flags = {"--target": args.target, "--mode": args.mode, "--config": config}
    flags["--toolsets"] = None if args.toolsets == "auto" else args.toolsets
    names = _PASSED_ON + {"ros1": _ROS, "ros2": _ROS, "ssh": ("SSH_AUTH_SOCK",)}.get(scheme, ())
    environment = {name: os.environ[name] for name in names if os.environ.get(name)}
    for name in environment.keys() & {"REINS_CONFIG", "REINS_HOME"}:
        environment[name] = str(Path(environment[name]).expanduser().absolute())
    return {
        "command": shutil.which("reins-mcp", path=str(Path(sys.executable).parent)) or "reins-mcp",
        "args": [word for flag, value in flags.items() if value for word in (flag, value)],
        **({"env": environment} if environment else {}),
    }
