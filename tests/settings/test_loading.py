import pytest

from reins_mcp.errors import SettingsError
from reins_mcp.settings.loading import load_settings

CLEAN = (
    "target:\n  url: ros2\n  mode: unpowered\n  env: {ROS_DOMAIN_ID: '7'}\nsafety:\n  max_linear_mps: 0.2\n"
)


@pytest.fixture
def load(tmp_path):
    def load(content, environment=None, **flags):
        file = tmp_path / "reins.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(environment or {}, str(file), **flags)

    return load


def test_the_default_mode_is_real_except_for_the_built_in_simulator():
    assert (load_settings({}).target.url, load_settings({}).mode) == ("ws://localhost:9090", "real")
    assert load_settings({}, target="sim:ros1").mode == "sim"


def test_flags_outrank_the_environment_which_outranks_the_file(load):
    environment = {"REINS_TARGET": "ros1", "ROSBRIDGE_URL": "ws://a", "ROS_MCP_BASE_FRAME": "foot"}
    assert load(CLEAN, {"ROSBRIDGE_URL": "ws://a"}).target.url == "ws://a"
    assert (load(CLEAN, environment).target.url, load(CLEAN, environment).base.frame) == ("ros1", "foot")
    assert load(CLEAN, environment, target="none").target.url == "none"
    assert load(CLEAN, {"REINS_MODE": "readonly"}, mode="real").mode == "real"


@pytest.mark.parametrize(
    ("environment", "mode"),
    [
        ({"REINS_MODE": "sim"}, "unpowered"),
        ({"TARGET_MODE": "real"}, "unpowered"),
        ({"REINS_MODE": "ReadOnly"}, "readonly"),
        ({"REINS_MODE": "sim", "ROSBRIDGE_MCP_READONLY": "True"}, "readonly"),
        ({"ROSBRIDGE_MCP_READONLY": "false"}, "unpowered"),
    ],
)
def test_of_the_environment_and_the_file_the_stricter_mode_wins(load, environment, mode):
    assert load(CLEAN, environment).mode == mode


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# My robot\n\n---\n{CLEAN}\n\nbase:\n",
        CLEAN.replace("safety", "Safety").replace("unpowered", "UNPOWERED").replace("ros2", "ROS2"),
        CLEAN.replace("0.2", "2e-1").replace("'7'", "7"),
    ],
)
def test_a_file_as_people_save_it_means_the_same(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("safty: {}", "Did you mean safety"),
        ("max_linear_mps: 0.1", "safety.max_linear_mps"),
        ("safety: {max_linear_mps: .nan}", "safety.max_linear_mps"),
        ("safety: {max_linear_mps: yes}", "safety.max_linear_mps"),
        ("safety: {max_linear_mps: -1}", "safety.max_linear_mps"),
        ("safety:\n  max_linear_mps: 0,2", "safety.max_linear_mps"),
        ("safety:\n  lease_sec: 1\nsafety:\n  deny: []", "line 3.*safety is given twice"),
        ("safety: {}\nSafety: {}", "safety is given twice"),
        ("safety:\n\tlease_sec: 1", "line 2"),
        ("safety: {geofence: {polygon: [[0, 0], [1, 1]]}}", "safety.geofence.polygon"),
        ("safety: {bounds: {/a: {fields: {data: [1, -1]}}}}", "lower bound"),
        ("safety: {deny: /cmd_vel}", "safety.deny"),
        ("target: ros2", "target must be a section"),
        ("target: {url: 'robot:9090'}", "is not a target"),
        ("target: {url: 'ws://robot:port'}", "target.url"),
        ("- ros2", "must hold sections"),
        ("# caf\xe9".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(load, content, named):
    with pytest.raises(SettingsError, match=named):
        load(content)


@pytest.mark.parametrize("name", ["REINS_MODE", "ROSBRIDGE_MCP_READONLY", "REINS_TARGET", "REINS_CONFIG"])
def test_a_bad_variable_is_refused(name):
    with pytest.raises(SettingsError, match=f"{name}|nonsense cannot be read"):
        load_settings({name: "nonsense"})


def test_the_arm_s_files_are_found_from_the_configuration(load, tmp_path):
    arm = load("arm: {urdf: robot/arm.urdf, srdf: /etc/arm.srdf, package_paths: [.]}").arm
    assert (arm.urdf, arm.srdf) == (str(tmp_path / "robot/arm.urdf"), "/etc/arm.srdf")
    assert arm.package_paths == (str(tmp_path),)


def test_an_obstacle_needs_the_dimensions_of_its_shape(load):
    with pytest.raises(SettingsError, match=r"arm\.obstacles\.table: a box has 3 dimensions, not 2"):
        load("arm: {obstacles: {table: {type: Box, dimensions: [1, 1], position: [0, 0, 0]}}}")
