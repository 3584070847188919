import sys
from pathlib import Path

import pytest

from tests.support import faulty
from tests.support.client import reins
from tests.support.robots import each_robot, start_afresh, start_robot


@pytest.fixture(scope="module", params=each_robot("driving"))
async def rig(request, tmp_path_factory):
    async with start_robot(request.param, tmp_path_factory.mktemp("robot")) as robot:
        yield robot


@pytest.fixture(scope="module")
def bug(tmp_path_factory):
    """While this file exists, the shared server's driving raises."""
    return tmp_path_factory.mktemp("bug") / "planted"


@pytest.fixture(scope="module")
async def shared_server(rig, bug, tmp_path_factory):
    command = [sys.executable, "-P", str(Path(faulty.__file__))]
    folder = tmp_path_factory.mktemp("server")
    async with reins(rig, folder, command=command, env={"REINS_TEST_BUG": str(bug)}) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server, bug):
    bug.unlink(missing_ok=True)
    await rig.command("reset")
    await start_afresh(rig, shared_server)
    return shared_server
