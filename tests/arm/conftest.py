import pytest

from tests.support.arms import ENABLED, start_afresh
from tests.support.client import reins


@pytest.fixture(scope="module")
def arm_settings():
    return ENABLED


@pytest.fixture(scope="module")
async def shared_server(rig, arm_settings, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server"), arm=arm_settings) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await start_afresh(rig, shared_server)
    return shared_server
