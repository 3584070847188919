"""What holds for every alias."""

import re
from pathlib import Path

import pytest

from reins_mcp.errors import InvalidArgumentError, SettingsError
from reins_mcp.toolsets.alias import Alias
from reins_mcp.toolsets.catalogue import Catalogue, load_toolsets
from reins_mcp.toolsets.names import ALIASES, PROJECTS
from tests.support.client import reins
from tests.support.sim import sim_robot

TOOLS = {tool.name: tool for toolset in load_toolsets().values() for tool in toolset.tools}
MANUAL = Path(__file__).parents[2] / "docs/migrating.md"


def read(name, /, **given):
    return ALIASES[name].of(TOOLS[ALIASES[name].tool]).read(given)


def test_each_row_names_only_what_its_tool_has():
    rows = [row for rows in PROJECTS.values() for row in rows]
    assert len(rows) == 91
    assert {row for row in rows if isinstance(row, str)} <= set(TOOLS)
    for row in ALIASES.values():
        own = set(TOOLS[row.tool].arguments.fields)
        assert {*row.renames.values(), *row.presets, *row.defaults} <= own, row.name
        assert not own & {*row.renames, *row.converts}, row.name
        assert row.name == row.tool or row.name not in TOOLS
        assert row.name != row.tool or not row.presets, "a plain call would not get them"


def test_the_manual_has_every_name_that_differs():
    words = set(re.findall(r"\w+", MANUAL.read_text().replace("robot.", "robot_")))
    for row in (row for rows in PROJECTS.values() for row in rows if isinstance(row, Alias)):
        assert {*row.renames, *row.converts, *({row.name} - {row.tool})} <= words, row.name


def test_an_error_names_the_argument_as_it_was_written():
    with pytest.raises(InvalidArgumentError, match=r"^count must"):
        read("get_topic_snapshot", topic="/scan", count=0)
    with pytest.raises(InvalidArgumentError, match=r"^marker is required"):
        read("goto_marker")
    with pytest.raises(InvalidArgumentError, match=r"^timeout_sec must"):
        read("call_service", service="/a", timeout_sec=-1)


def test_a_preset_cannot_be_overridden():
    for sneaked in ({"direction": "backward"}, {"distance_m": 5}):
        with pytest.raises(InvalidArgumentError, match="no argument"):
            read("move_forward_small", **sneaked)


def test_two_spellings_that_disagree_are_refused():
    with pytest.raises(InvalidArgumentError, match="not both"):
        read("get_param", name="/a", param_name="/b")
    with pytest.raises(InvalidArgumentError, match="bag_handle is required"):
        read("stop_record_bag", confirm_token="K7PQ2M")


def test_a_project_is_found_however_it_is_spelt():
    assert Catalogue(project="RM-MCP").project == "rm_mcp"
    with pytest.raises(SettingsError, match="Did you mean rosbridge-mcp"):
        Catalogue(project="rosbridge")


async def test_without_the_flag_an_alias_is_unlisted_but_answers_and_meets_the_gate(tmp_path):
    async with sim_robot("ros2", tmp_path) as rig, reins(rig, tmp_path, mode="real") as server:
        assert "robot_move" not in {tool.name for tool in (await server.client.list_tools()).tools}
        pending = await server.call("robot.move", direction="forward", distance_m=0.2)
        assert pending["error_code"] == "PENDING_CONFIRMATION"
        assert not rig.velocities()
        assert [entry["tool"] for entry in server.audit() if entry["event"] == "intent"] == ["move"]
