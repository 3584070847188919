"""A kind is one folder and one entry point, and the gate knows none of them."""

import re
import shutil
from importlib import metadata

import pytest

from tests.support.checkout import ROOT
from tests.support.client import REINS, reins
from tests.support.robots import motions
from tests.support.sim import sim_robot

PACKAGE = ROOT / "src" / "reins_mcp"
KINDS = metadata.entry_points(group="reins_mcp.components")


def test_each_folder_is_one_registered_kind():
    folders = {path.parent.name for path in (PACKAGE / "components").glob("*/component.py")}
    assert {entry.name: entry.load().kind for entry in KINDS} == {name: name for name in folders}


def test_the_gate_names_no_kind():
    names = re.compile(rf"\b({'|'.join(entry.name for entry in KINDS)}|chassis)\b", re.IGNORECASE)
    found = {path.name: names.findall(path.read_text()) for path in (PACKAGE / "safety").glob("*.py")}
    assert found
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize("has_entry_point", [False, True])
async def test_a_server_works_without_the_gimbals_folder(tmp_path, has_entry_point):
    site = tmp_path / "site"
    shutil.copytree(PACKAGE, site / "reins_mcp")
    shutil.rmtree(site / "reins_mcp" / "components" / "gimbal")
    record = site / "reins_mcp-0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: reins-mcp\nVersion: 0\n")
    lines = [f"{entry.name} = {entry.value}" for entry in KINDS if has_entry_point or entry.name != "gimbal"]
    (record / "entry_points.txt").write_text("\n".join(["[reins_mcp.components]", *lines]))
    async with (
        sim_robot("ros1", tmp_path) as rig,
        reins(rig, tmp_path / "server", env={"PYTHONPATH": str(site)}, command=REINS) as server,
    ):
        kinds = {each["kind"] for each in (await server.ok("get_capabilities"))["components"]}
        assert "base" in kinds
        assert "gimbal" not in kinds
        await server.ok("preflight")
        await server.ok("move", direction="rotate_left", angle_deg=5)
        assert motions(rig)
        assert (await server.ok("stop"))["stopped"] is True
        await server.fails("CAPABILITY_UNAVAILABLE", "tune_pid", axis="yaw")
