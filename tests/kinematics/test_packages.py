"""`package://` in trees that the tests write."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins_mcp.kinematics.mesh_files import copy_name, find_mesh, why_missing
from reins_mcp.kinematics.packages import find_package, search_folders

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
words = st.text("abcxyz_-2 ", min_size=1, max_size=6).map(lambda word: f"d{word}e")
names = st.text("abcxyz_2", min_size=1, max_size=6).map(lambda word: f"p{word}")
MANIFESTS = [
    '<package format="3"><name>{}</name></package>',
    '<?xml version="1.0"?>\n<!-- <name>old</name> -->\n<package>\r\n  <name>\n {} </name></package>',
    "\ufeff<package><export><name>inner</name></export><name>{}</name></package>",
]


def package(folder, name, manifest=MANIFESTS[0]):
    """Returns the package's mesh."""
    (folder / "meshes").mkdir(parents=True)
    (folder / "package.xml").write_text(manifest.format(name), encoding="utf-8")
    (folder / "meshes/part.stl").touch()
    return folder / "meshes/part.stl"


def lookup(name, paths=(), urdf=None, **environment):
    folders = search_folders(list(map(str, paths)), [str(urdf)] if urdf else [], None, environment)
    return find_mesh(f"package://{name}/meshes/part.stl", folders)


@seeded
@given(names, words, st.lists(words, max_size=3), st.sampled_from(MANIFESTS), st.booleans())
def test_a_package_is_known_by_its_manifest(tmp_path_factory, name, folder, inside, manifest, is_listed):
    root = tmp_path_factory.mktemp("tree")
    mesh = package(root / folder, name, manifest)
    package(root / name, "another")
    urdf = root.joinpath(folder, *inside, "arm.urdf")
    assert (lookup(name, [root / folder]) if is_listed else lookup(name, urdf=urdf)) == mesh
    assert lookup(folder, [root]) is None


@seeded
@given(
    names,
    st.lists(words, min_size=1, max_size=5),
    st.sampled_from(["COLCON_IGNORE", "CATKIN_IGNORE", "AMENT_IGNORE"]),
    st.sampled_from(["workspace", "src", "sibling", "variable", "devel"]),
)
def test_a_package_is_found_at_any_depth_of_a_source_tree(tmp_path_factory, name, way, marker, start):
    root = tmp_path_factory.mktemp("tree")
    mesh = package(root.joinpath("src", *way), name)
    package(root / "src/repository/cell", "cell")
    for copy in ("src/.old/copy", "src/attic/copy", "src/repository/cell/test/copy"):
        package(root / copy, name)
    (root / "src/attic" / marker).touch()
    (root / "src/loop").symlink_to(root)
    (root / "devel/share" / name / "cmake").mkdir(parents=True)
    (root / "devel/.catkin").write_text(str(root / "src"))
    arguments = {
        "workspace": {"paths": [root]},
        "src": {"paths": [root / "src"]},
        "sibling": {"urdf": root / "src/repository/cell/urdf/arm.urdf"},
        "variable": {"ROS_PACKAGE_PATH": f"{root}/absent{os.pathsep}{root}/src"},
        "devel": {"CMAKE_PREFIX_PATH": str(root / "devel")},
    }[start]
    assert lookup(name, **arguments) == mesh
    assert find_package(name, [str(root / "devel")]) == mesh.parents[1]


@pytest.mark.parametrize("space", ["install", "install_isolated"])
@pytest.mark.parametrize("layout", ["share/{0}", "{0}/share/{0}"])
def test_a_package_is_found_in_an_install_space(tmp_path, space, layout):
    install = tmp_path / space
    mesh, cell = (package(install / layout.format(name), name) for name in ("arm", "cell"))
    (install / "COLCON_IGNORE").touch()
    assert lookup("arm", [tmp_path]) == lookup("arm", [install]) == mesh
    assert lookup("arm", urdf=cell.parents[1] / "urdf/cell.urdf") == mesh
    assert lookup("arm", COLCON_PREFIX_PATH=str(install)) == mesh
    assert lookup("arm", AMENT_PREFIX_PATH=str(mesh.parents[3])) == mesh
    folders = search_folders([], [], str(install / "setup.bash"), {})
    for address in ("file:///home/robot/ws/install/arm/share/arm", "file://$(find arm)", "package://arm/"):
        assert find_mesh(f"{address}/meshes/part.stl", folders) == mesh


def test_listed_folders_outrank_the_workspace_and_that_outranks_the_environment(tmp_path):
    listed, sibling, _ = (package(tmp_path / at, "arm") for at in ("a/b/v2", "ws/src/v1", "opt/share/arm"))
    cell = package(tmp_path / "ws/src/cell", "cell").parents[1]
    around = {"urdf": cell / "cell.urdf", "AMENT_PREFIX_PATH": str(tmp_path / "opt")}
    assert lookup("arm", **around) == sibling
    assert lookup("arm", [cell, listed.parents[1]], **around) == listed


def test_two_packages_of_one_name_are_named_and_neither_is_guessed(tmp_path):
    first, second = (package(tmp_path / "src" / folder, "arm") for folder in ("v1", "v2"))
    address, folders = "package://arm/meshes/part.stl", (str(tmp_path),)
    assert find_mesh(address, folders) is None
    assert f"in both {first.parents[1]} and {second.parents[1]}" in why_missing(address, folders)
    assert lookup("arm", [tmp_path, second.parents[1]]) == second
    (from_robot := Path(tmp_path, copy_name(address))).touch()
    assert find_mesh(address, folders) == from_robot


def test_a_missing_mesh_is_told_from_a_missing_package(tmp_path):
    package(tmp_path / "model", "arm")
    folders = (str(tmp_path),)
    assert why_missing("package://arm/hand.stl", folders) == f"{tmp_path}/model has no hand.stl"
    assert "the package hand is in no folder" in why_missing("package://hand/hand.stl", folders)
