"""The entry with which an MCP client starts Reins. `doctor` prints it, and `init` writes it to a file."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reins_mcp.settings.sections import Settings

_ROS = ("ROS_DOMAIN_ID", "RMW_IMPLEMENTATION", "CYCLONEDDS_URI", "ROS_MASTER_URI", "ROS_IP", "ROS_HOSTNAME")


def tool_flags(args: argparse.Namespace) -> list[tuple[str, str | None]]:
    """The flags that choose and name the tools, which no file of settings can hold."""
    return [("--toolsets", None if args.toolsets == "auto" else args.toolsets), ("--names", args.names)]


def client_configuration(
    robots: Sequence["Settings"], flags: Iterable[tuple[str, str | None]], variables: Sequence[str] = ()
) -> str:
    """The JSON for a client. It starts this installation of Reins with the flags that have a value.

    A client starts its servers with hardly any environment. So the entry holds the present values of
    `variables`, of `REINS_HOME`, and of what ROS or SSH needs to reach these robots.
    """
    schemes = {each.target.scheme for each in robots}
    names = [*variables, "REINS_HOME"]
    names += _ROS * bool(schemes & {"ros1", "ros2"}) + ("SSH_AUTH_SOCK",) * ("ssh" in schemes)
    environment = {name: os.environ[name] for name in names if os.environ.get(name)}
    for name in environment.keys() & {"REINS_CONFIG", "REINS_HOME"}:
        environment[name] = str(Path(environment[name]).expanduser().absolute())
    entry = {
        "command": shutil.which("reins-mcp", path=str(Path(sys.executable).parent)) or "reins-mcp",
        "args": [word for flag, value in flags if value for word in (flag, value)],
        **({"env": environment} if environment else {}),
    }
    return json.dumps({"mcpServers": {"reins": entry}}, indent=2)
