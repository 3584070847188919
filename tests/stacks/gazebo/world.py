"""The example's room in Gazebo, bridged to real ROS 2, in a network namespace."""

import contextlib
import math
import secrets
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.ros import CACHE, PYTHONS, RosRig, ros_system
from tests.support.waiting import until

EXAMPLE = Path(__file__).parents[3] / "examples/gazebo"
GAZEBO = CACHE / "gazebo"
SLOW_SEC = 120
"""Gazebo renders in software, and on a busy machine runs at a fraction of real time."""


def environment():
    return {
        "PATH": f"{GAZEBO}/bin:/usr/sbin:/usr/bin:/bin",
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": "reins",
        "OGRE2_RESOURCE_PATH": f"{GAZEBO}/lib/OGRE-Next",
        "LP_NUM_THREADS": "1",
        "ROS_PYTHON": str(PYTHONS[2]),
    }


@dataclass
class World(RosRig):
    bridge: object = None

    async def start_bridge(self):
        self.bridge = await self.ros.start_node(EXAMPLE / "bridge.py", GAZEBO / "bin/python3")

    async def pause(self, on):
        await self.command(
            "ask", service="control", type_name="WorldControl", request=f"pause: {str(on).lower()}"
        )

    async def reset(self):
        await self.command("ask", service="control", type_name="WorldControl", request="reset: {all: true}")

    async def place(self, x=0.0, y=0.0):
        """Put the robot down somewhere, facing east, and forget what it has received."""
        request = f'name: "robot", position: {{x: {x}, y: {y}}}, orientation: {{w: 1}}'
        await self.command("ask", service="set_pose", type_name="Pose", request=request)
        await self.until(lambda at: math.hypot(at["x"] - x, at["y"] - y) < 0.005 and is_still(at))
        self.log.write_text("")

    async def add_box(self, x, height):
        name = f"box_{secrets.token_hex(2)}"
        shape = f"<collision name='c'><geometry><box><size>0.2 1 {height}</size></box></geometry></collision>"
        model = f"<static>true</static><pose>{x} 0 {height / 2} 0 0 0</pose><link name='l'>{shape}</link>"
        request = f"sdf: \"<sdf version='1.9'><model name='{name}'>{model}</model></sdf>\""
        await self.command("ask", service="create", type_name="EntityFactory", request=request)
        return name

    async def remove(self, name):
        await self.command(
            "ask", service="remove", type_name="Entity", request=f'name: "{name}", type: MODEL'
        )

    async def until(self, condition):
        async def is_so():
            state = await self.command("state")
            return state["vx"] is not None and condition(state) and state

        return await until(is_so, "the robot's true state", SLOW_SEC)


def is_still(state):
    return state["vx"] < 0.002 and abs(state["wz"]) < 0.005


@contextlib.asynccontextmanager
async def gazebo(folder, changes=(), *, by_example=False, running=True):
    """`changes` are replacements in the world's text. `by_example` starts it as a user does."""
    if not (GAZEBO / "installed").exists():
        pytest.skip("Gazebo is not installed: run .ci/install/50-gazebo.sh")
    async with ros_system(2, folder) as ros:
        ros.environment |= environment()
        text = (EXAMPLE / "room.sdf").read_text()
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (folder / "room.sdf").write_text(text)
        server = ["gz", "sim", "-s", *["-r"] * running, "--headless-rendering", folder / "room.sdf"]
        await ros.start(*([EXAMPLE / "start.sh"] if by_example else server), stdout=subprocess.DEVNULL)
        log = folder / "received.jsonl"
        truth = await ros.start(GAZEBO / "bin/python3", Path(__file__).with_name("truth.py"), log)
        world = World(dict(ros.target), 2, False, truth, log, ros.prefix, ros=ros)
        world.expected = frozenset({"base", "odometry", "laser_scan", "tf", "simulated_time"})
        if not by_example:
            await world.start_bridge()
        if running:
            await world.until(lambda state: state["t"] > 1)
        yield world
