"""Reins: an MCP server that lets an AI agent drive a robot, behind a safety gate and a person's approval.

A Python program uses the same tools: `connect` is for asyncio, and `reins_mcp.sync.connect` blocks.
"""

from typing import TYPE_CHECKING

from reins_mcp.errors import ReinsError

if TYPE_CHECKING:
    from reins_mcp.api.connections import AsyncConnection
    from reins_mcp.api.connections import connect_async as connect
    from reins_mcp.api.result import Result
else:

    def __getattr__(name):
        """These load only when they are asked for, so that `reins-mcp stop` starts quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from reins_mcp.api import connections

        return getattr(connections, "connect_async" if name == "connect" else name)


__all__ = ["AsyncConnection", "ReinsError", "Result", "connect"]
