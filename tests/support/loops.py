"""Control loops to tune: the simulator's gimbal, and those of nodes/loops.py on real ROS."""

import asyncio
import contextlib

from tests.support.ros import NODES, RosRig, ros_system
from tests.support.waiting import PATIENCE_SEC

GIMBAL = "/controllers/gimbal_controller"
COMMAND, YAW = f"{GIMBAL}/command", f"{GIMBAL}/yaw"


@contextlib.asynccontextmanager
async def ros_loops(version, folder):
    async with ros_system(version, folder) as ros:
        log = folder / "received.jsonl"
        process = await ros.start_node(NODES / "loops.py", log)
        ready = await asyncio.wait_for(process.stdout.readline(), PATIENCE_SEC)
        assert ready, (folder / "errors.log").read_text()[-2000:]
        yield RosRig(dict(ros.target), version, False, process, log, ros.prefix, ros=ros)


def messages(rig, name=COMMAND):
    return [entry["message"] for entry in rig.received(name)]


def is_quiet(message):
    return (message["mode"], message["rate_yaw"], message["rate_pitch"]) == (0, 0, 0)


async def gains(rig, axis="yaw"):
    """What the simulator's controller really holds."""
    truth = (await rig.command("gimbal"))[axis]
    return {loop: truth[loop] for loop in ("pid", "pid_pos")}
