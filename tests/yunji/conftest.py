import pytest

from tests.support.chassis import start_afresh
from tests.support.client import reins
from tests.support.sim import sim_robot


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with sim_robot("yunji", tmp_path_factory.mktemp("chassis")) as chassis:
        yield chassis


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    fence = {"frame": "map", "polygon": [[-2, -2], [6, -2], [6, 3], [-2, 3]]}
    async with reins(rig, tmp_path_factory.mktemp("server"), safety={"geofence": fence}) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await start_afresh(rig, shared_server)
    return shared_server
