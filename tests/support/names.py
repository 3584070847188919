"""Reins under another server's names, as a user of that server meets it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tests.support.client import Reins, reins


@dataclass
class Recording(Reins):
    succeeded: set = field(default_factory=set)

    async def call(self, tool, /, **arguments):
        result = await super().call(tool, **arguments)
        if result["success"]:
            self.succeeded.add(tool.replace(".", "_"))
        return result


@asynccontextmanager
async def every_tool_of(project, count, rig, folder, **settings):
    """A server with `--names`. The block fails unless it has called each listed tool with success."""
    async with reins(rig, folder, args=["--names", project], **settings) as server:
        tools = (await server.client.list_tools()).tools
        for tool in tools:
            assert all({"type", "anyOf"} & set(each) for each in tool.input_schema["properties"].values())
        listed = [tool.name for tool in tools]
        assert (listed[0], len(set(listed[1:]))) == ("stop", count), listed
        recording = Recording(server.client, server.home, server.prefix)
        yield recording
        assert set(listed[1:]) - recording.succeeded == set()
