"""MCP over standard input and output."""

from mcp.server.stdio import stdio_server

from reins_mcp.server.mcp_server import ReinsServer
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.host import Host


async def serve_stdio(host: Host, catalogue: Catalogue) -> None:
    """Serve until the input ends. Meanwhile the SDK sends stray output to standard error."""
    server = ReinsServer(host, catalogue).mcp
    options = server.create_initialization_options()
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, options)
        # Leaving this block waits for the client to read its answers, and a stop must not wait for that.
        await host.robot.gate.close()
