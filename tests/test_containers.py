"""The checks of containers/ that need no image. tests/stacks/containers builds and runs the images."""

import asyncio
import os
import re
import runpy
import signal
from pathlib import Path

import psutil
import pytest
import yaml

from reins_mcp.cli import make_parser
from reins_mcp.settings.loading import load_robots
from reins_mcp.sim.floorplan import FREE, OCCUPIED
from reins_mcp.sim.mapfile import read_map
from tests.support.checkout import ROOT
from tests.support.client import REINS, configuration, write_configuration
from tests.support.pipes import HELLO, Pipes, line
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC, until

FOLDER = ROOT / "containers"


def instructions(name, keyword):
    return re.findall(rf"(?m)^{keyword} (.*)", (FOLDER / f"{name}.Containerfile").read_text())


@pytest.mark.parametrize("name", ["server", "ros2", "gazebo"])
def test_an_image_takes_any_base_has_its_files_and_is_not_run_by_root(name):
    assert instructions(name, "FROM") == ["${BASE}"]
    assert instructions(name, "USER") == ["10001:10001"]
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    admitted = {path for pattern in lines if pattern.startswith("!") for path in ROOT.glob(pattern[1:])}
    assert {ROOT / source for copy in instructions(name, "COPY") for source in copy.split()[:-1]} <= admitted


@pytest.mark.parametrize("name", ["server", "ros2"])
def test_a_servers_home_is_a_volume(name):
    (volume,) = instructions(name, "VOLUME")
    assert f"REINS_HOME={volume}" in instructions(name, "ENV")


def test_compose_serves_only_this_machine_and_stops_reins_first():
    services = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]
    for service in services.values():
        assert (FOLDER / service["build"]["context"] / service["build"]["dockerfile"]).exists()
        assert not service.keys() & {"network_mode", "privileged", "user"}
    reins = services["reins"]
    args = make_parser().parse_args(["serve", *reins["command"]])
    assert reins["ports"] == [f"127.0.0.1:{args.http[1]}:{args.http[1]}"]
    assert reins["volumes"] == ["home:/var/lib/reins", f"./gazebo/reins.yaml:{args.config}:ro"]
    assert set(reins["depends_on"]) == {"gazebo", "nav2"}


def test_the_map_shows_the_room_and_its_places_are_free(tmp_path):
    runpy.run_path(FOLDER / "gazebo/make_map.py")["main"](
        ROOT / "examples/gazebo/room.sdf", tmp_path / "map.yaml"
    )
    plan = read_map(tmp_path / "map.yaml")
    wall, couch, plant, crate = (3.03, 0), (0.4, -2.6), (2.4, -1.8), (-2.22, -1.62)
    assert {plan.cells[plan.cell(*point)] for point in (wall, couch, plant, crate)} == {OCCUPIED}
    (settings,) = load_robots({}, str(FOLDER / "gazebo/reins.yaml"))
    assert {plan.cells[plan.cell(*place[:2])] for place in settings.navigation.places.values()} == {FREE}


async def test_the_entry_point_passes_on_the_input_and_sigterm(tmp_path, home):
    async with sim_robot("ros2", tmp_path) as rig:
        process = await asyncio.create_subprocess_exec(
            *(
                "bash",
                FOLDER / "entrypoint.sh",
                "--config",
                write_configuration(tmp_path, configuration(rig)),
            ),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={"PATH": f"{Path(REINS[0]).parent}:{os.defpath}", "REINS_HOME": str(home)},
        )
        try:
            process.stdin.write(line("initialize", HELLO, id=0) + line("notifications/initialized", {}))
            await Pipes(process, None).spin(rig)
            (server,) = psutil.Process(process.pid).children()
            process.send_signal(signal.SIGTERM)
            assert await asyncio.wait_for(process.wait(), PATIENCE_SEC) == 0
            assert not server.is_running()
            await until(lambda: not any(rig.velocities()[-1][1:]), "the zero velocity")
        finally:
            process.stdin.close()
            await process.wait()
