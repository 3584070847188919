"""`reins-mcp serve`."""

import argparse
from typing import TYPE_CHECKING

from reins_mcp.cli.robot_options import add_robot_options, run_and_exit, settings_from

if TYPE_CHECKING:
    from reins_mcp.toolsets.host import Host


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)

    from reins_mcp.server.stdio import serve_stdio
    from reins_mcp.toolsets.catalogue import Catalogue

    catalogue = Catalogue(args.toolsets)

    async def serve(host: "Host") -> int:
        await serve_stdio(host, catalogue)
        return 0

    run_and_exit(settings, serve, on_signal=0)
