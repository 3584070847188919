"""The four test robots that the main job must work on, and watching what they are sent."""

import pytest

from tests.support.bridged import BRIDGE, bridged_robot
from tests.support.ros import ros_robot
from tests.support.sim import sim_robot
from tests.support.waiting import until

ROBOTS = ("rosbridge",) if BRIDGE else ("sim-ros2", "sim-ros1", "ros1", "ros2")


def each_robot(group):
    """Parameters for a module's fixture. Each robot's tests stay on one worker, so that it starts once."""
    return [pytest.param(name, marks=pytest.mark.xdist_group(f"{group}-{name}")) for name in ROBOTS]


def start_robot(name, folder):
    if name == "rosbridge":
        return bridged_robot(folder)
    return sim_robot(name[4:], folder) if name.startswith("sim-") else ros_robot(int(name[3]), folder)


def twist(rig, **parts):
    """A velocity message of the robot's type, as in `twist(rig, linear={"x": 0.1})`."""
    return {"twist": parts} if rig.stamped else parts


def motions(rig):
    """The non-zero velocities that the robot has received."""
    return [velocity for velocity in rig.velocities() if any(velocity[1:])]


async def until_moving(rig):
    async def is_moving():
        state = await rig.command("state")
        return abs(state["vx"]) > 0.05 or abs(state["wz"]) > 0.05

    await until(is_moving, "the robot to move")


async def until_stopped(rig):
    """Wait until the robot is at rest with a zero velocity as the last thing that it received."""

    async def is_stopped():
        state = await rig.command("state")
        return not any(rig.velocities()[-1][1:]) and abs(state["vx"]) < 0.002 and abs(state["wz"]) < 0.002

    await until(is_stopped, "a zero velocity and a robot at rest")


async def start_afresh(rig, server):
    """Reset the robot, and wait until a server that has been watching it sees that."""
    await server.call("stop")
    await rig.command("reset")

    async def sees_it():
        state, scan = await server.call("get_state"), await server.call("get_laser_scan")
        return (
            state["success"]
            and scan["success"]
            and max(state["data_age_sec"], scan["data_age_sec"]) < 0.2
            and max(abs(state["pose"][axis]) for axis in ("x", "y", "yaw")) < 0.002
            and (state["battery"] or {}).get("percent", 0) > 50
            and scan["beam_count"] > 100
            and (scan["nearest"] or {}).get("range_m", 0) > 1.5
        )

    await until(sees_it, "the server to see the reset")
