"""What a server lists under each `--toolsets` and each `--names`, as JSON Schemas."""

import asyncio

from tests.released.schemas import normalized
from tests.support.client import reins

TOOLSETS = ("core,graph", "sense", "base", "raw", "tuning", "ops", "arm", "chassis")
NAMES = ("rm_mcp", "rosbridge-mcp", "ros-mcp-server", "ros2_manipulator_mcp", "yunji-chassis-mcp")
_SERVERS_AT_ONCE = 2


async def toolsets(folder):
    return await _list_each(folder, {name: ["--toolsets", name] for name in TOOLSETS}, _tools, _documents)


async def names(folder):
    every = ["--toolsets", ",".join(TOOLSETS)]
    return await _list_each(folder, {name: [*every, "--names", name] for name in NAMES}, _tools)


async def _list_each(folder, flags, *listers):
    turn = asyncio.Semaphore(_SERVERS_AT_ONCE)

    async def listing(name):
        async with turn, reins(None, folder / name, args=flags[name]) as server:
            found = [await lister(server.client) for lister in listers]
        return {f"{name}: {item}": schema for each in found for item, schema in each.items()}

    return {
        key: schema for each in await asyncio.gather(*map(listing, flags)) for key, schema in each.items()
    }


async def _tools(client):
    return {tool.name: normalized(tool.input_schema) for tool in (await client.list_tools()).tools}


async def _documents(client):
    """A resource takes no arguments, and a prompt takes texts."""
    found = {str(each.uri): {} for each in (await client.list_resources()).resources}
    found |= {each.uri_template: {} for each in (await client.list_resource_templates()).resource_templates}
    for prompt in (await client.list_prompts()).prompts:
        arguments = prompt.arguments or []
        assert (await client.get_prompt(prompt.name, {each.name: "x" for each in arguments})).messages
        found[f"prompt {prompt.name}"] = {
            "type": "object",
            "properties": {each.name: {"type": "string"} for each in arguments},
            "required": [each.name for each in arguments if each.required],
            "additionalProperties": False,
        }
    return found
