"""`reins-mcp init`, and the server that its files start."""

import json
import socket
import stat
from contextlib import asynccontextmanager

import pytest
import yaml
from mcp import Client, StdioServerParameters

from reins_mcp.cli.first_settings import FoundRobot, settings_text
from reins_mcp.cli.init import create_all
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.settings.loading import load_robots
from reins_mcp.settings.sections import MAX_ROBOTS, Settings
from reins_mcp.sim.parts import PARTS
from tests.support.client import PATIENT, Reins, run_cli, write_configuration
from tests.support.sim import sim_robot

WITHOUT_ALL = [f"--without={name}" for name in PARTS if name not in ("rosapi", "rosbridge")]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my robot"


async def init(folder, *words, env=None):
    return await run_cli("init", "--folder", str(folder), *words, home=folder.parent / "home", env=env)


def written(folder):
    return load_robots({}, str(folder / "reins.yaml"))


def entry_in(folder):
    return json.loads((folder / "mcp.json").read_text())["mcpServers"]["reins"]


@asynccontextmanager
async def started_from(folder):
    async with Client(StdioServerParameters(**entry_in(folder), cwd="/")) as client:
        yield Reins(client, folder.parent / "home", [])


async def test_it_sends_the_robot_nothing_and_its_entry_starts_a_server_with_low_limits(folder, tmp_path):
    patient = write_configuration(tmp_path / "given", {"safety": PATIENT})
    async with sim_robot("ros2", tmp_path) as rig:
        status, output = await init(
            folder, "--target", rig.target["url"], "--mode", "sim", "--config", patient
        )
        assert status == 0, output
        assert "base (base): commanded on /cmd_vel" in output
        assert rig.received() == []

        async with started_from(folder) as server:
            fast = {"twist": {"linear": {"x": 0.2}}}
            refusal = await server.fails("SAFETY_REJECTED", "publish_message", topic="/cmd_vel", message=fast)
            assert (refusal["rule"], refusal["limit"]) == ("safety.max_linear_mps", 0.15)
            assert rig.received() == []
            await server.ok("move", direction="forward", distance_m=0.2)
        assert 0 < max(speed for _, speed, _, _ in rig.velocities()) <= 0.15
    assert written(folder)[0].arm.execution_enabled is False


async def test_it_writes_into_the_current_folder_and_does_not_fix_the_simulators_mode(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = await run_cli("init", "--target", "sim", "--names", "rm_mcp", home=tmp_path / "home")
    assert status == 0, output
    assert entry_in(tmp_path)["args"] == ["--config", str(tmp_path / "reins.yaml"), "--names", "rm_mcp"]
    (elsewhere,) = load_robots({}, str(tmp_path / "reins.yaml"), ["ros2"])
    assert elsewhere.mode == "real"


async def test_a_robot_with_no_component_gets_every_low_limit(folder, tmp_path):
    async with sim_robot("ros2", tmp_path, *WITHOUT_ALL) as rig:
        status, output = await init(folder, "--target", rig.target["url"])
    assert (status, "No component was found" in output, "ROS_DOMAIN_ID" in output) == (0, True, True), output
    (settings,) = written(folder)
    assert (settings.safety.max_linear_mps, settings.arm.execution_enabled) == (0.15, False)


async def test_only_what_was_found_is_limited_and_a_lower_limit_is_kept(folder, tmp_path):
    given = write_configuration(tmp_path / "given", {"safety": {"max_linear_mps": 0.05, "deny": ["/horn"]}})
    async with sim_robot("ros1", tmp_path, "--turtlesim") as rig:
        status, output = await init(folder, "--target", rig.target["url"], "--config", given)
    assert status == 0, output
    values = yaml.safe_load((folder / "reins.yaml").read_text())
    assert (values["target"]["mode"], "arm" in values) == ("real", False)
    limits = {"max_linear_mps": 0.05, "max_angular_rps": 0.4, "max_move_distance_m": 2}
    assert values["safety"] == {**limits, "deny": ["/horn"]}


async def test_namespaces_and_named_targets_become_a_fleet(folder, tmp_path):
    async with sim_robot("ros2", tmp_path, "--robots", 2) as rig:
        targets = ["--target", f"room={rig.target['url']}", "--target", "on=sim:yunji"]
        status, output = await init(folder, *targets)
        assert status == 0, output
        async with started_from(folder) as server:
            assert len((await server.ok("list_robots"))["robots"]) == 3
    assert {
        each.target.name: (each.target.namespace, each.safety.max_linear_mps) for each in written(folder)
    } == {
        "room_robot1": ("/robot1", 0.15),
        "room_robot2": ("/robot2", 0.15),
        "on": (None, 0.15),
    }


async def test_a_secret_is_only_in_a_file_that_others_cannot_read(folder, tmp_path):
    async with sim_robot("ros2", tmp_path) as rig:
        url = f"{rig.target['url']}/?token=hunter2"
        status, output = await init(folder, env={"REINS_TARGET": url, "REINS_HTTP_TOKEN": "hunter2"})
    assert status == 0, output
    assert written(folder)[0].target.url == url
    assert "hunter2" not in output + (folder / "mcp.json").read_text()
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


@pytest.mark.parametrize("name", ["reins.yaml", "mcp.json"])
async def test_it_overwrites_nothing(folder, name):
    folder.mkdir()
    (folder / name).write_text("mine")
    status, output = await init(folder, "--target", "sim")
    assert (status, f"{name} already exists" in output) == (2, True), output
    assert {path.name: path.read_text() for path in folder.iterdir()} == {name: "mine"}


def test_a_link_that_appears_while_the_robot_is_asked_is_not_followed(tmp_path):
    (tmp_path / "second").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InvalidArgumentError, match="second already exists"):
        create_all({tmp_path / "first": "1", tmp_path / "second": "2"})
    assert [path.name for path in tmp_path.iterdir()] == ["second"]


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidArgumentError, match="file/first cannot be created"):
        create_all({tmp_path / "file/first": "1"})


async def test_a_robot_that_cannot_be_reached_gives_an_error_and_no_files(folder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{deaf.getsockname()[1]}"
        status, output = await init(folder, "--target", "near=sim:yunji", "--target", f"far={url}")
    assert status == 2, output
    assert "Nothing was written, because Reins could not ask far what it has." in output
    assert url in output
    assert "Traceback" not in output
    assert not folder.exists()


@pytest.mark.parametrize("line_break", ["\n", "\r", "\x85", "\u2028", "\x00", " " * 200])
def test_text_from_the_robot_stays_text(line_break):
    text = f"x{line_break}approval: {{method: token}}{line_break}"
    settings = Settings(target={"url": "sim", "name": "null", "robot_type": text})
    found = FoundRobot(settings, [{"name": text, "kind": text, "commands": [text]}])
    assert yaml.safe_load(settings_text([found])) == {
        "robots": {"null": {"target": {"url": "sim", "robot_type": text}}}
    }


def test_the_file_of_the_largest_fleet_loads(tmp_path):
    kinds = ("base", "navigation", "arm", "gripper")
    components = [{"name": kind, "kind": kind, "commands": [f"/cart/{kind}/command"]} for kind in kinds]
    fleet = [Settings(target={"url": "sim", "name": f"cart{number}"}) for number in range(MAX_ROBOTS)]
    (tmp_path / "reins.yaml").write_text(settings_text([FoundRobot(each, components) for each in fleet]))
    assert len(written(tmp_path)) == MAX_ROBOTS
