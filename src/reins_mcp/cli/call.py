"""`reins-mcp call`: one tool call from a shell."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reins_mcp.cli.robot_options import add_robot_options, run_and_exit, settings_from
from reins_mcp.cli.terminal import confirm, has_terminal, printable
from reins_mcp.errors import InvalidArgumentError, ReinsError

if TYPE_CHECKING:
    from reins_mcp.toolsets.declaring import Tool
    from reins_mcp.toolsets.host import Host
    from reins_mcp.toolsets.reply import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL")
    parser.add_argument(
        "json", metavar="JSON", nargs="?", default="{}", help="the arguments, as a JSON object"
    )
    parser.add_argument("--picture", type=Path, metavar="FILE", help="where to save the result's picture")
    add_robot_options(parser)


def run(args: argparse.Namespace) -> int:
    arguments, settings = _parse(args.json), settings_from(args)

    from reins_mcp.toolsets.catalogue import Catalogue
    from reins_mcp.toolsets.reply import Reply

    catalogue = Catalogue(args.toolsets, args.names)

    async def call(host: "Host") -> int:
        try:
            reply = await _call(host, catalogue.find(args.tool, host.robot), arguments)
        except ReinsError as error:
            reply = Reply(error.result())
        print(json.dumps(reply.fitted(), indent=2, ensure_ascii=False))
        if reply.picture and args.picture:
            args.picture.write_bytes(reply.picture.data)
        return 0 if reply.data["success"] else 1

    run_and_exit(settings, call, on_signal=130)


def _parse(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentError(f"The arguments are not JSON: {error}.") from error
    if not isinstance(arguments, dict):
        raise InvalidArgumentError('The arguments must be a JSON object, such as {"topic": "/scan"}.')
    return arguments


async def _call(host: "Host", tool: "Tool", arguments: dict[str, Any]) -> "Reply":
    """A token dies with this process, and so does a command: ask here, and wait for the end."""
    import asyncio
    import dataclasses

    from reins_mcp.errors import PermissionDeniedError
    from reins_mcp.toolsets.dispatch import dispatch

    reply = await dispatch(host, tool, arguments)
    if reply.data.get("error_code") == "PENDING_CONFIRMATION":
        if not has_terminal():
            remediation = "Run this in a terminal, which will ask; or serve MCP and use `reins-mcp approve`."
            return dataclasses.replace(reply, data={**reply.data, "remediation": remediation})
        token, approvals = reply.data["confirm_token"], host.robot.gate.approvals
        print(printable(f"{reply.data['summary']} {reply.data['trigger_reason']}"), file=sys.stderr)
        if not await asyncio.to_thread(confirm, "Allow it?"):
            approvals.deny(token, "the terminal")
            raise PermissionDeniedError("It was not approved.", "Nothing was done.")
        approvals.approve(token, "the terminal")
        reply = await dispatch(host, tool, {**arguments, "confirm_token": token})
    if reply.data.get("done") is False:
        command = host.robot.gate.commands.get(reply.data["command_id"])
        await command.done.wait()
        return dataclasses.replace(reply, data=tool.present({**reply.data, **command.result()}, {}))
    return reply
