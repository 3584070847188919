"""The lease is renewed by the control loop, and not merely by the event loop."""

import sys

from tests.support.client import reins
from tests.support.robots import until_moving, until_stopped
from tests.support.sim import sim_robot


async def test_a_base_is_stopped_when_its_control_loop_hangs(tmp_path):
    bug, command = tmp_path / "bug", [sys.executable, "-m", "tests.support.hanging"]
    settings = {"env": {"REINS_TEST_BUG": str(bug)}, "safety": {"lease_sec": 2}}
    async with (
        sim_robot("ros1", tmp_path) as rig,
        reins(rig, tmp_path / "server", command=command, **settings) as server,
    ):
        turn = {"direction": "rotate_left", "angle_deg": 1000, "speed_rps": 0.2}
        started = await server.ok("move", **turn, wait_sec=0)
        await until_moving(rig)
        bug.touch()
        await until_stopped(rig)
        bug.unlink()
        result = await server.call("get_command_status", command_id=started["command_id"], wait_sec=30)
        assert result["stop_reason"] == "lease_lapsed"
        assert not any(rig.velocities()[-1][1:])
