"""The gate in this process, in front of the simulator."""

import asyncio

import psutil
import pytest

from reins_mcp.links.link import Link
from reins_mcp.safety.gate import Gate
from reins_mcp.settings.sections import Settings
from tests.support.client import configuration
from tests.support.sim import sim_robot
from tests.support.waiting import until


@pytest.fixture(scope="module")
async def simulator(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("sim"), "--unstamped") as rig:
        yield rig


@pytest.fixture
async def rig(simulator):
    await simulator.command("reset")
    return simulator


@pytest.fixture
async def open_gate(rig, home):
    opened, others = [], set(psutil.Process().children())

    def open_gate(mode="sim", owner_of=lambda write: None, **sections):
        settings = Settings.model_validate(configuration(rig, mode, **sections))
        link = Link(settings.target)
        opened.append((Gate(settings, link, home, owner_of), link))
        return opened[-1][0]

    yield open_gate
    await rig.command("refuse", on=False)
    for gate, link in opened:
        await asyncio.wait_for(gate.close(), 30)
        await link.close()
    await until(lambda: set(psutil.Process().children()) <= others, "the guards to send their last stops")
