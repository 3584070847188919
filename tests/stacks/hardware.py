"""Ideal hardware under the workspace's own controller manager, on either version of ROS."""

import subprocess

from tests.stacks.workspace import HERE, launch, run, start_rig, true_state


async def start_hardware(ros, launch_file, *controllers):
    """Give a rig whose `state` is the joints'. On ROS 1 the launch file has only parameters."""
    if ros.version == 1:
        build = ros.folder.parent / "hardware_node"  # Shared by the suites of one run.
        await run(ros, "cmake", "-S", HERE / "hardware_node", "-B", build)
        await run(ros, "cmake", "--build", build)
        await run(ros, "roslaunch", launch_file)
        await ros.start(build / "hardware", stdout=subprocess.DEVNULL)
        await run(ros, "rosrun", "controller_manager", "controller_manager", "spawn", *controllers)
    else:
        await launch(ros, launch_file)
        await run(ros, "ros2", "run", "controller_manager", "spawner", "--switch-timeout", 60, *controllers)
    rig = await start_rig(ros, HERE / "witness.py")
    await true_state(rig, bool)
    return rig
