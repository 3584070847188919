"""A plug-in that fails is named, and keeps no other component from stopping."""

import json
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.client import reins
from tests.support.nodes.models import NUMBER
from tests.support.stand_ins import model, order, sent, stand_in, truth, until_heard

pytestmark = pytest.mark.xdist_group("plugin-faults")


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    parts = {"base": model("Base"), "winch": model("Listener", node="/winch_node", topics={"/winch": NUMBER})}
    async with stand_in("sim-ros2", tmp_path_factory.mktemp("robot"), **parts) as rig:
        yield rig


@asynccontextmanager
async def plugged_in(rig, folder, entry_points, **settings):
    (record := folder / "site" / "faulty-0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: faulty\nVersion: 0\n")
    (record / "entry_points.txt").write_text(entry_points)
    (folder / "site" / "faulty_plugin.py").write_text(
        Path(__file__).with_name("faulty_plugin.py").read_text()
    )
    (folder / "site" / "leaving.py").write_text("raise SystemExit")
    (bug := folder / "bug").write_text("")
    env = {"PYTHONPATH": str(folder / "site"), "REINS_TEST_BUG": str(bug)}
    async with reins(rig, folder, env=env, **settings) as server:
        yield server, bug


@pytest.fixture(scope="module")
async def winch(rig, tmp_path_factory):
    entry_points = "[reins_mcp.components]\nwinch = faulty_plugin:Winch"
    async with plugged_in(rig, tmp_path_factory.mktemp("server"), entry_points) as served:
        yield served


async def stop_a_runaway(rig, server, tool="stop"):
    await order(rig, "base", "move", vx=0.1)
    await until_heard(server, "/odom", lambda odometry: odometry["twist"]["twist"]["linear"]["x"])
    await rig.command("clear")
    result = await server.call(tool)
    assert (result["at_rest"]["base"], (await truth(rig, "base"))["vx"]) == (True, 0), result
    return result


@pytest.mark.parametrize(
    "fault",
    ["discovery raises", "discovery hangs", "its stop raises", "its stop hangs", "its measurement hangs"],
)
async def test_its_fault_is_named_and_its_last_stop_is_still_sent(rig, winch, fault):
    server, bug = winch
    bug.write_text("")
    assert (await stop_a_runaway(rig, server))["stopped"] is True
    bug.write_text(fault)
    result = await stop_a_runaway(rig, server)
    assert result["stopped"] is None
    assert "winch" in " ".join([result.get("error", ""), *result.get("warnings", ())])
    assert sent(rig, "/winch")[-1] == [0]


async def test_a_stop_that_hangs_is_not_asked_for_again_until_it_returns(rig, winch):
    server, bug = winch
    bug.write_text("")
    await server.ok("stop")
    (hangs := bug.with_name("hangs")).write_text("")
    bug.write_text("its stop hangs")
    for _ in range(2):
        assert (await stop_a_runaway(rig, server))["stopped"] is None
    assert hangs.read_text() == "hang\n"


async def test_a_claim_that_raises_hides_no_other_kind(rig, winch):
    server, bug = winch
    bug.write_text("its claim raises")
    await stop_a_runaway(rig, server)
    bug.write_text("its emergency stop hangs")
    await server.ok("stop")
    result = await stop_a_runaway(rig, server, "emergency_stop")
    assert (result["winch_emergency_stop"], "winch did not confirm" in result["error"]) == (False, True)


async def test_what_fails_to_load_is_named(rig, tmp_path):
    kinds = {"missing": "nowhere:Kind", "leaving": "leaving:Kind", "plain": "json:JSONDecoder"}
    kinds |= {"misnamed": "faulty_plugin:Winch", "base": "faulty_plugin:Winch"}
    lines = [f"{name} = {value}" for name, value in kinds.items()]
    toolsets = ["[reins_mcp.toolsets]", "impostor = faulty_plugin", "empty = json"]
    entry_points = "\n".join(["[reins_mcp.components]", *lines, *toolsets])
    configured = {"hoist": {"kind": "missing", "topic": "/winch"}}
    async with plugged_in(rig, tmp_path, entry_points, components=configured) as (server, _):
        result = await stop_a_runaway(rig, server)
        warnings = (await server.ok("get_capabilities"))["warnings"]
        checks = json.dumps((await server.call("preflight"))["checks"])
    assert result["stopped"] is None
    for name in kinds:
        assert all(f"component {name}, of the plug-in" in text for text in (str(result["warnings"]), checks))
    assert [warning.split()[2] for warning in warnings[len(kinds) :]] == ["impostor,", "empty,"]
