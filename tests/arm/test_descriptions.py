"""Descriptions as people keep them, from the settings to a plan."""

import math
from types import SimpleNamespace

import pytest

from reins_mcp.errors import SettingsError
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.shapes import require_shapes
from reins_mcp.robot import description_files
from reins_mcp.robot.description_files import DescriptionFiles, package_search_folders
from reins_mcp.settings.loading import load_settings
from reins_mcp.settings.sections import Settings
from tests.support.client import reins
from tests.support.descriptions import write_workspace
from tests.support.shared import shared


async def test_xacro_in_a_source_tree_is_planned_for_and_only_the_configured_file_is_expanded(tmp_path):
    urdf = write_workspace(tmp_path)
    arguments = {"model": "long", "prefix": "left_", "tool": True, "group": "reach"}
    arm = {"urdf": str(urdf), "srdf": str(urdf.with_name("cell.srdf")), "xacro_args": arguments}
    async with reins(None, tmp_path, arm=arm) as server:
        await server.ok("plan_to_joint_goal", positions={"left_j1": 0.5}, planning_group="reach")
        assert "tool" in (await server.ok("describe_manipulator"))["links"]
        limits = (await server.ok("get_joint_limits"))["joints"]["left_j1"]
        assert limits["upper_limit"] == pytest.approx(math.pi / 2)

        (tmp_path / "src/vendor/model/config/long.yaml").write_text("half: 0.4\nrange: 1\n")
        assert (await server.ok("get_joint_limits"))["joints"]["left_j1"]["upper_limit"] == 1

        refusal = await server.fails("INVALID_ARGUMENT", "get_joint_limits", urdf_path=str(urdf))
        assert "arm.urdf" in refusal["remediation"]


def files(tmp_path, **arguments):
    arm = {"urdf": str(write_workspace(tmp_path)), "xacro_args": {"model": "long", **arguments}}
    return DescriptionFiles(SimpleNamespace(settings=Settings(arm=arm)))


async def test_a_misspelt_argument_is_refused(tmp_path):
    with pytest.raises(SettingsError, match=r"has prefx, which .* Did you mean prefix\?"):
        await files(tmp_path, prefx="left_").read("urdf")


async def test_an_expansion_has_a_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(description_files, "MAX_EXPANSION_SEC", 0)
    with pytest.raises(SettingsError, match="within the limit of 0 s"):
        await files(tmp_path).read("urdf")


@pytest.mark.parametrize("case", ["package-lookup-a", "package-lookup-b"])
def test_the_meshes_of_the_corpus_are_found(case):
    path = shared(f"corpus/logs/{case}/reins.yaml")
    settings = load_settings({}, str(path))
    urdf = next(path.parent.rglob("arm.urdf")).read_bytes()
    model = Model.parse(urdf, None, package_search_folders(settings))
    assert [shapes[0].kind for shapes in model.urdf.links.values()] == ["mesh", "mesh"]
    require_shapes(model)
