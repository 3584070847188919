"""The prompts for inspecting and tuning."""

import re

import pytest
from mcp.shared.exceptions import MCPError

from reins_mcp.toolsets.catalogue import load_toolsets
from tests.support.client import reins

pytestmark = pytest.mark.xdist_group("prompts")


@pytest.fixture(scope="module")
async def client(tmp_path_factory):
    async with reins(None, tmp_path_factory.mktemp("prompts")) as server:
        yield server.client


@pytest.mark.parametrize(("name", "argument"), [("inspect_robot", "focus"), ("tune_controller", "loop")])
async def test_a_prompt_carries_the_persons_words_and_names_only_what_exists(client, name, argument):
    (listed,) = [prompt for prompt in (await client.list_prompts()).prompts if prompt.name == name]
    assert not any(each.required for each in listed.arguments)
    text = (await client.get_prompt(name, {argument: "the {left} wheel"})).messages[0].content.text
    assert "the {left} wheel" in text
    tools = [tool for toolset in load_toolsets().values() for tool in toolset.tools]
    known = {word for tool in tools for word in (tool.name, *tool.parameters)}
    named = set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", text))
    assert "get_capabilities" in named
    assert named <= known


async def test_a_misspelt_prompt_or_argument_is_named(client):
    with pytest.raises(MCPError, match="tune_controller"):
        await client.get_prompt("tune_controler")
    with pytest.raises(MCPError, match="axis"):
        await client.get_prompt("tune_controller", {"axis": "yaw"})
