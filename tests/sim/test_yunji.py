"""The simulated chassis, seen through one connection."""

import pytest

from reins_mcp.errors import UnreachableError
from reins_mcp.links.yunji.api import STATUS
from reins_mcp.links.yunji.socket import Socket
from tests.support.chassis import as_another_client
from tests.support.sim import sim_robot
from tests.support.waiting import PATIENCE_SEC


async def test_refusing_turns_new_connections_away_and_leaves_open_ones_alone(tmp_path):
    async with sim_robot("yunji", tmp_path) as rig:
        socket = await Socket.open(rig.target["url"])
        await socket.ask(STATUS, {}, PATIENCE_SEC)
        await rig.command("refuse", on=True)
        with pytest.raises(UnreachableError):
            await as_another_client(rig, STATUS)
        for _ in range(2):
            await socket.ask(STATUS, {}, PATIENCE_SEC)
        socket.close()
