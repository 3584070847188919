"""Real ROS 1 and ROS 2 for tests, each in a network namespace that has only loopback.

`.ci/install` installs them. The relay reaches a rig from any process, because its `target.python` enters
the namespace; launches do only from a process under `rig.prefix`.
"""

import asyncio
import contextlib
import functools
import os
import secrets
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.rig import Rig
from tests.support.waiting import until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reins-tests"
NODES = Path(__file__).with_name("nodes")
PYTHONS = {1: Path("/usr/bin/python3"), 2: CACHE / "ros2/bin/python"}


def require_ros(version):
    installed = CACHE / ("ros1/rm_msgs" if version == 1 else "ros2/share/tf2_msgs")
    if not installed.exists() or not shutil.which("ip") or os.geteuid() != 0:
        pytest.skip(f"real ROS {version} needs root and the steps in .ci/install")


@contextlib.contextmanager
def namespace():
    """A new network namespace, by name."""
    name = f"reins-{os.getpid()}-{secrets.token_hex(3)}"
    subprocess.run(["ip", "netns", "add", name], check=True)
    try:
        steps = "link set lo up multicast on\nroute add 224.0.0.0/4 dev lo\n"
        subprocess.run(["ip", "-n", name, "-batch", "-"], input=steps, text=True, check=True)
        yield name
    finally:
        subprocess.run(["ip", "netns", "delete", name], check=True)


def _environment(version, folder):
    shared = {"ROS_VERSION": str(version), "ROS_HOME": str(folder / "ros"), "OMP_NUM_THREADS": "1"}
    if version == 1:
        master = {"ROS_MASTER_URI": "http://127.0.0.1:11311", "ROS_IP": "127.0.0.1"}
        return {**shared, **master, "ROS_DISTRO": "noetic", "PYTHONPATH": str(CACHE / "ros1")}
    # Shared memory is not confined to the namespace.
    transport = {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
    return {**shared, **transport, "ROS_DISTRO": "jazzy", "AMENT_PREFIX_PATH": str(CACHE / "ros2")}


@dataclass
class Ros:
    """One ROS system. Every process that it starts ends with it."""

    version: int
    folder: Path
    netns: str | None
    """None for the network of the tests themselves."""
    processes: list = field(default_factory=list)
    master: asyncio.subprocess.Process | None = None
    environment: dict = field(default_factory=dict)
    """More variables for its programs and for the relay."""
    python: Path | None = None
    """By default that of the ROS that `.ci/install` installs."""

    @property
    def prefix(self):
        return ["ip", "netns", "exec", self.netns] if self.netns else []

    @functools.cached_property
    def target(self):
        """The configuration's `target:` section."""
        setup, python = self.folder / "setup.bash", self.folder / "python"
        pairs = (_environment(self.version, self.folder) | self.environment).items()
        setup.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in pairs))
        enter = f"nsenter --net=/run/netns/{self.netns}" if self.netns else ""
        python.write_text(f'#!/bin/sh\nexec {enter} {self.python or PYTHONS[self.version]} "$@"\n')
        python.chmod(0o755)
        return {"url": f"ros{self.version}", "setup": str(setup), "python": str(python)}

    async def start(self, *command, **options):
        """Start a program in this ROS, with pipes for input and output. Its errors go to `errors.log`."""
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(self.folder)}
        environment |= _environment(self.version, self.folder) | self.environment
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), str(NODES)]))
        with (self.folder / "errors.log").open("a") as errors:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            process = await asyncio.create_subprocess_exec(
                *self.prefix, *map(str, command), env=environment, start_new_session=True, **pipes | options
            )
        self.processes.append(process)
        return process

    async def start_node(self, script, *arguments):
        """Start a Python script under this ROS's Python. It can import `anyros` from nodes/."""
        return await self.start(self.python or PYTHONS[self.version], script, *arguments)

    async def stop(self, process):
        """Kill a process that `start` gave, with its children."""
        self.processes.remove(process)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()

    async def close(self):
        for process in reversed(list(self.processes)):
            await self.stop(process)

    async def start_master(self, program=("rosmaster", "--core")):
        self.master = await self.start(*program, stdout=subprocess.DEVNULL)
        sockets = Path(f"/proc/{self.master.pid}/net/tcp")
        inside = (await asyncio.to_thread(os.stat, f"/run/netns/{self.netns}")).st_ino
        await until(lambda: (sockets.parents[1] / "ns/net").stat().st_ino == inside)
        await until(lambda: f":{11311:04X} 00000000:0000 0A" in sockets.read_text(), "the master")

    async def start_robot(self):
        log = self.folder / "received.jsonl"
        process = await self.start_node(NODES / "robot.py", log)
        rig = RosRig(dict(self.target), self.version, self.version == 2, process, log, self.prefix, ros=self)
        rig.expected = frozenset({"base", "odometry", "laser_scan", "battery", "tf"})
        try:
            await rig.command("reset")
        except AssertionError:
            pytest.fail((self.folder / "errors.log").read_text()[-2000:])
        return rig


@dataclass
class RosRig(Rig):
    ros: Ros | None = None
    """For more nodes in the same ROS: `await rig.ros.start_node(script)`."""


@contextlib.asynccontextmanager
async def ros_system(version, folder):
    """ROS with no robot: a namespace and, for ROS 1, a master."""
    require_ros(version)
    folder.mkdir(parents=True, exist_ok=True)
    with namespace() as netns:
        ros = Ros(version, folder, netns)
        try:
            if version == 1:
                await ros.start_master()
            yield ros
        finally:
            await ros.close()


@contextlib.asynccontextmanager
async def ros_robot(version, folder):
    """The test robot of nodes/robot.py, whose `op_` methods are its commands."""
    async with ros_system(version, folder) as ros:
        yield await ros.start_robot()
