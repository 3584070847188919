"""`reins-mcp call`: one tool call from a shell."""

import argparse
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reins_mcp.cli.robot_options import add_robot_options, run_and_exit, settings_from
from reins_mcp.errors import InvalidArgumentError, ReinsError
from reins_mcp.terminal import confirm, has_terminal, printable, printable_summary

if TYPE_CHECKING:
    from reins_mcp.toolsets.fleet import Fleet
    from reins_mcp.toolsets.reply import Reply
    from reins_mcp.toolsets.routing import Router


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `call`."""
    parser.add_argument("tool", metavar="TOOL")
    parser.add_argument(
        "json", metavar="JSON", nargs="?", default="{}", help="the arguments, as a JSON object"
    )
    parser.add_argument("--picture", type=Path, metavar="FILE", help="where to save the result's picture")
    add_robot_options(parser)


def run(args: argparse.Namespace) -> int:
    """Call the tool, print its result as JSON, and exit with 0 if it succeeded and 1 if it failed."""
    arguments, robots = _parse(args.json), settings_from(args)

    from reins_mcp.toolsets.catalogue import Catalogue
    from reins_mcp.toolsets.reply import Reply
    from reins_mcp.toolsets.routing import Router

    catalogue = Catalogue(args.toolsets, args.names)

    async def call(fleet: "Fleet") -> int:
        try:
            reply = await _call(Router(fleet, catalogue), args.tool, arguments)
        except ReinsError as error:
            reply = Reply(error.result())
        with suppress(BrokenPipeError):  # as with `| head`
            print(json.dumps(reply.fitted(), indent=2, ensure_ascii=False))
        for number, picture in enumerate(reply.pictures if args.picture else (), 1):
            stem = args.picture.stem + (f"-{number}" if number > 1 else "")
            args.picture.with_stem(stem).write_bytes(picture.data)
        if args.picture and not reply.pictures:
            print(
                f"reins-mcp: The result has no picture, so {args.picture} was not written.", file=sys.stderr
            )
        return 0 if reply.data["success"] else 1

    run_and_exit(robots, call, on_signal=130)


def _parse(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentError(f"The arguments are not JSON: {error}.") from error
    if not isinstance(arguments, dict):
        raise InvalidArgumentError('The arguments must be a JSON object, such as {"topic": "/scan"}.')
    return arguments


async def _call(router: "Router", name: str, arguments: dict[str, Any]) -> "Reply":
    """A token dies with this process, and so does a command: ask here, and wait for the end."""
    import asyncio
    import dataclasses

    from reins_mcp.errors import PermissionDeniedError

    reply = await router.call(name, arguments)
    if reply.data.get("error_code") == "PENDING_CONFIRMATION":
        if not has_terminal():
            remediation = "Run this in a terminal, which will ask; or serve MCP and use `reins-mcp approve`."
            return dataclasses.replace(reply, data={**reply.data, "remediation": remediation})
        token, approvals = reply.data["confirm_token"], router.gate_of(reply).approvals
        summary = printable_summary(reply.data["summary"], name)
        print(summary, printable(reply.data["trigger_reason"]), file=sys.stderr)
        if not await asyncio.to_thread(confirm, "Allow it?"):
            approvals.deny(token, "the terminal")
            raise PermissionDeniedError("It was not approved.", "Nothing was done.")
        approvals.approve(token, "the terminal")
        reply = await router.call(name, {**arguments, "confirm_token": token})
    return await router.finished(name, reply)
