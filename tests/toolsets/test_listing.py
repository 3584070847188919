"""The list of tools, as every client must be able to take it."""

import re
import socket

import pytest
from jsonschema import Draft202012Validator

from reins_mcp.toolsets.catalogue import load_toolsets
from tests.support.client import reins
from tests.support.sim import sim_robot

pytestmark = pytest.mark.xdist_group("listing")

MAX_TOOLS, MAX_PLAIN_TOOLS = 80, 55
MAX_BYTES = 50_000
# Some client refuses each of the others, such as $ref, prefixItems, const and oneOf.
KEYWORDS = {
    *("type", "description", "default", "enum", "anyOf", "properties", "required", "additionalProperties"),
    *("items", "minItems", "maxItems", "minProperties", "maxProperties", "minLength", "maxLength", "pattern"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
TYPES = ("string", "number", "integer", "boolean", "array", "object")
TOOLS = [tool for toolset in load_toolsets().values() for tool in toolset.tools]


def faults(schema, where):
    yield from (f"{where} uses {keyword}" for keyword in schema.keys() - KEYWORDS)
    if "anyOf" not in schema and schema.get("type") not in TYPES:
        yield f"{where} has no single type"
    if schema.get("type") == "array" and not schema.get("items"):
        yield f"{where} is an array with no items"
    if not all(isinstance(choice, str) for choice in schema.get("enum", ())):
        yield f"{where} has choices that are not strings"
    for name, inner in schema.get("properties", {}).items():
        yield from faults(inner, f"{where}.{name}")
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from faults(inner, where)


def test_every_client_can_take_every_schema():
    for tool in TOOLS:
        Draft202012Validator.check_schema(tool.arguments.schema)
        assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool.name)
        assert 0 < len(tool.arguments.description) <= 1024, tool.name
        assert tool.arguments.schema["type"] == "object"
    assert [fault for tool in TOOLS for fault in faults(tool.arguments.schema, tool.name)] == []


@pytest.mark.parametrize("scheme", ["ws", "yunji"])
async def test_the_longest_default_list_is_small(scheme, tmp_path):
    # While no robot answers, all that its kind can have is listed.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        target = {"url": f"{scheme}://127.0.0.1:{closed.getsockname()[1]}"}
        async with reins(None, tmp_path, target=target) as server:
            listed = await server.client.list_tools()
    names = [tool.name for tool in listed.tools]
    assert names[0] == "stop"
    assert "move" in names
    assert len(set(names)) == len(names) <= MAX_TOOLS
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True).encode()) < MAX_BYTES


async def test_a_plain_wheeled_robot_lists_few_tools(tmp_path):
    plain = [word for part in ("arm", "gimbal", "controller_manager") for word in ("--without", part)]
    async with sim_robot("ros2", tmp_path, *plain) as rig, reins(rig, tmp_path) as server:
        await server.ok("get_capabilities")
        names = [tool.name for tool in (await server.client.list_tools()).tools]
    assert {"navigate", "dock", "run_mission"} <= set(names)
    assert "list_controllers" not in names
    assert len(names) <= MAX_PLAIN_TOOLS
