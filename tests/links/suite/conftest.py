"""One suite for every carrier, through a real MCP client."""

import pytest

from tests.support.bridged import BRIDGE
from tests.support.client import reins
from tests.support.robots import start_robot
from tests.support.sim import sim_robot
from tests.support.ssh import over_ssh

RIGS = ("sim-ros2", "sim-ros1", "ros1", "ros2", "ssh-ros1", "ssh-ros2")
CHOSEN = ("rosbridge",) if BRIDGE else RIGS


@pytest.fixture(
    scope="package",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(f"link-{name}")) for name in CHOSEN],
)
async def robot(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("robot")
    if name.startswith("sim-"):
        starting = sim_robot(name[4:], folder, module="tests.support.sim_worker")
    else:
        starting = start_robot(name.removeprefix("ssh-"), folder)
    async with starting as rig:
        yield over_ssh(rig) if name.startswith("ssh-") else rig


@pytest.fixture(scope="package")
async def server(robot, tmp_path_factory):
    async with reins(robot, tmp_path_factory.mktemp("server")) as server:
        await server.ok("list_nodes")
        yield server


@pytest.fixture
async def rig(robot):
    await robot.command("reset")
    return robot
