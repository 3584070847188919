"""Xacro, expanded in this process. tests/arm/test_descriptions.py does it through the server."""

import math

import pytest

from reins_mcp.errors import SettingsError
from reins_mcp.kinematics.urdf import parse_urdf
from reins_mcp.kinematics.xacro_files import expand
from tests.support.descriptions import ROBOT, write_workspace


def test_arguments_includes_and_packages_make_the_robot(tmp_path):
    path = write_workspace(tmp_path)
    text, files, used = expand(str(path), {"model": "long", "prefix": "left_"}, (str(tmp_path),), {})
    urdf = parse_urdf(text)
    joint = urdf.joints["left_j1"]
    assert (joint.upper, joint.origin.xyz) == (pytest.approx(math.pi / 2), (0, 0, 0.8))
    assert urdf.links["left_arm"][0].filename == f"file://{tmp_path}/src/vendor/model/meshes/part.stl"
    assert sorted(file.rpartition("/")[2] for file in files) == ["arm.xacro", "cell.urdf.xacro", "long.yaml"]
    assert used == {"model", "prefix", "tool"}


def expanded(tmp_path, body, **environment):
    (tmp_path / "robot.xacro").write_text(ROBOT.format(body))
    return expand(str(tmp_path / "robot.xacro"), {}, (), environment)[0].decode()


def test_a_package_that_xacro_does_not_read_may_be_on_the_robot_only(tmp_path):
    text = expanded(tmp_path, '<mesh filename="file://$(find hand)/a.stl"/><b c="$(env SIDE)"/>', SIDE="left")
    assert '<mesh filename="package://hand/a.stl"/><b c="left"/>' in text


@pytest.mark.parametrize(
    ("body", "cause", "remedy"),
    [
        ('<xacro:include filename="$(find hand)/a.xacro"/>', "a.xacro of the package hand", "package_paths"),
        ('<xacro:include filename="$(find hand)/*.xacro"/>', "package hand", "package_paths"),
        ('<xacro:include filename="$(find hand)/a" optional="true"/>', "package hand", "package_paths"),
        ("<a b=\"${xacro.load_yaml('$(find hand)/a.yaml')}\"/>", "package hand", "package_paths"),
        ('<xacro:include filename="absent.xacro"/>', "absent.xacro cannot be read", "Restore"),
        ('<link name="$(arg side)"/>', "argument side has no value", "arm.xacro_args.side"),
        ('<link name="$(env REINS_UNSET)"/>', "REINS_UNSET", "target.env"),
        ('<link name="${lenght}"/>', "lenght", "Correct the file"),
        ("<xacro:wheel/>", "wheel", "Correct the file"),
        ('<xacro:include filename="robot.xacro"/>', "includes itself", "Correct the file"),
        ("<link>", "mismatched tag", "Correct the file"),
    ],
)
def test_an_error_names_what_is_missing_and_what_to_set(tmp_path, body, cause, remedy):
    with pytest.raises(SettingsError, match=cause) as caught:
        expanded(tmp_path, body)
    assert "robot.xacro" in str(caught.value)
    assert remedy in caught.value.remediation


def test_a_default_that_names_no_file_is_pointed_out(tmp_path):
    with pytest.raises(SettingsError, match=r"unset\.yaml cannot be read") as caught:
        expand(str(write_workspace(tmp_path)), {}, (str(tmp_path),), {})
    assert caught.value.remediation == "Set arm.xacro_args.model (now unset)."
