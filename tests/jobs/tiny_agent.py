"""A real MCP client that can answer one question: python tiny_agent.py CONFIGURATION < PROMPT."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters


async def ask(server):
    async with Client(StdioServerParameters(**server)) as client:
        result = await client.call_tool("get_state", {})
    return json.loads(result.content[0].text)["battery"]["percent"]


if __name__ == "__main__":
    assert sys.argv[1] == os.environ["REINS_MCP_CONFIG"]
    assert "battery" in sys.stdin.read()
    percent = asyncio.run(ask(json.loads(Path(sys.argv[1]).read_text())["mcpServers"]["reins"]))
    print(f"I made 1 call.\n\n**Answer:** {percent}%")
