"""The ROS workspace that is sourced, and a system of its own for each suite to run it in."""

import asyncio
import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.processes import killed
from tests.support.ros import Ros, RosRig, namespace
from tests.support.waiting import until

HERE = Path(__file__).parent
START_SEC = 120
_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "CMAKE_PREFIX_PATH", "AMENT_PREFIX_PATH"),
    *("ROS_PACKAGE_PATH", "ROS_ROOT", "ROS_ETC_DIR", "ROS_DISTRO", "RMW_IMPLEMENTATION"),
)


def has_package(name):
    variables = ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH")
    prefixes = [
        each for variable in variables for each in os.environ.get(variable, "").split(os.pathsep) if each
    ]
    return any((Path(prefix) / "share" / name).is_dir() for prefix in prefixes)


def version_of_ros():
    return int(os.environ.get("ROS_VERSION") or (2 if os.environ.get("AMENT_PREFIX_PATH") else 1))


def require(version, *packages):
    if missing := [name for name in packages if version != version_of_ros() or not has_package(name)]:
        pytest.skip(f"the sourced workspace has no {', '.join(missing)} for ROS {version}")
    if not shutil.which("ip") or os.geteuid() != 0:
        pytest.skip("a network namespace needs root and iproute2")


@contextlib.asynccontextmanager
async def sourced_ros(version, folder, within=None):
    """A new namespace, or the one `within`, with the workspace's environment and, for ROS 1, a master."""
    folder.mkdir(parents=True, exist_ok=True)
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # The Python of these tests comes first on their path, and ROS' scripts must not take it.
    own = os.environ.get("VIRTUAL_ENV", "\0")
    inherited["PATH"] = os.pathsep.join(
        each for each in inherited["PATH"].split(os.pathsep) if own not in each
    )
    # `make stacks` keeps ROS' modules, with their pytest plug-ins, away from the tests' own Python.
    inherited["PYTHONPATH"] = os.environ.get("WORKSPACE_PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    python = Path(shutil.which("python3", path=inherited["PATH"]))
    with contextlib.nullcontext(within) if within else namespace() as netns:
        ros = Ros(version, folder, netns, environment=inherited, python=python)
        try:
            if version == 1:
                await ros.start_master()
            elif inherited.get("RMW_IMPLEMENTATION") == "rmw_zenoh_cpp":
                await ros.start("ros2", "run", "rmw_zenoh_cpp", "rmw_zenohd", stdout=subprocess.DEVNULL)
            yield ros
        finally:
            for node in nodes_of(ros):  # roslaunch gives each a session of its own.
                with contextlib.suppress(psutil.NoSuchProcess):
                    node.kill()
            await ros.close()


def nodes_of(ros, name=None):
    """The processes that its launches have started."""
    parents = [psutil.Process(each.pid) for each in ros.processes if each.returncode is None]
    children = [child for parent in parents for child in parent.children(recursive=True)]
    return [child for child in children if name is None or child.name() == name[:15]]


async def launch(ros, path, *arguments):
    program = ["roslaunch"] if ros.version == 1 else ["ros2", "launch"]
    with (ros.folder / "launch.log").open("a") as log:
        return await ros.start(*program, path, *arguments, stdout=log, stderr=subprocess.STDOUT)


async def run(ros, *command):
    """Run a program of the workspace to its end."""
    process = await ros.start(*command)
    output, _ = await asyncio.wait_for(process.communicate(), START_SEC)
    assert process.returncode == 0, (output, (ros.folder / "errors.log").read_text()[-2000:])
    return output.decode()


async def start_rig(ros, script, *arguments):
    """A node that takes a test's orders, and logs what the robot receives."""
    log = ros.folder / "received.jsonl"
    process = await ros.start(ros.python, script, log, *arguments, limit=2**24)
    return RosRig(dict(ros.target), ros.version, False, process, log, ros.prefix, ros=ros)


async def true_state(rig, condition, what="the robot's true state"):
    async def is_so():
        state = await rig.command("state")
        return state and condition(state) and state

    return await until(is_so, what, START_SEC)


async def outcome(server, started):
    result = started
    while result.get("done") is False:
        result = await server.call("get_command_status", command_id=started["command_id"], wait_sec=30)
    return result


def cut_link(server):
    """Kill the relay, which holds the lease. The stop must then wait for Reins to connect again."""
    (shell,) = [child for child in server.process.children() if "-c" in child.cmdline()]
    (relay,) = shell.children()
    relay.kill()


ENDINGS = ("a cancel", "stop", "a killed server", "a cut link")


@contextlib.asynccontextmanager
async def ended_by(ending, server, started):
    """End a running command in one of the four ways. The block waits for the robot to rest."""
    if ending == "a killed server":
        async with killed(server):
            yield
        return
    if ending == "a cut link":
        cut_link(server)
    elif ending == "stop":
        assert (await server.ok("stop"))["stopped"] is True
    else:
        await server.call("cancel_command", command_id=started["command_id"])
    yield
    result = await outcome(server, started)
    assert not result["success"]
    assert ending == "a cut link" or (result["state"], result["stopped"]) == ("CANCELLED", True), result
