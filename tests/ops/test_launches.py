"""Real roslaunch, here and through a real sshd. `ros2 launch` is a stand-in that records its command line."""

import json
import secrets
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from tests.support.client import reins
from tests.support.processes import is_alive
from tests.support.ros import RosRig, ros_system
from tests.support.ssh import over_ssh
from tests.support.waiting import until

NODE = """#!/usr/bin/python3
import json, os, pathlib, signal, sys, time
if "stubborn" in sys.argv:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
record = {"pid": os.getpid(), "argv": sys.argv[1:], "text": os.environ.get("TEXT")}
pathlib.Path(__file__).with_name("started.json").write_text(json.dumps(record))
time.sleep(170)
"""
LAUNCH = """<launch>
  <arg name="text" default=""/> <arg name="manner" default="polite"/>
  <node pkg="{package}" type="node" name="node" args="$(arg manner)">
    <env name="TEXT" value="$(arg text)"/>
  </node>
</launch>"""
# As the real one does when it has no terminal, it passes SIGINT on to its node.
ROS2_LAUNCH = (
    NODE.removesuffix("time.sleep(170)\n")
    + """
if child := os.fork():
    signal.signal(signal.SIGINT, lambda *_: (time.sleep(0.1), os.kill(child, signal.SIGINT)))
    os.wait()
else:
    def clean_up(*_):
        print("SIGINT", file=pathlib.Path(__file__).with_name("signals").open("a"), flush=True)
        signal.alarm(1)
    signal.signal(signal.SIGINT, clean_up)
    time.sleep(170)
"""
)
SLOW_START = """#!/usr/bin/python3
import os, sys, time
if os.fork():
    os.wait()
    sys.exit("process has died [exit code 3]")
os.nice(19)
began = time.monotonic()
while time.monotonic() - began < {busy_sec}:
    pass
"""
HOSTILE = 'it\'s "é"; touch hacked `touch hacked` && $HOME * \\'


def make_package(folder):
    package = folder / f"demo_{secrets.token_hex(3)}"
    package.mkdir()
    (package / "package.xml").write_text(f"<package><name>{package.name}</name></package>")
    (package / "demo.launch").write_text(LAUNCH.format(package=package.name))
    (package / "broken.launch").write_text('<launch><include file="/no/such.launch"/></launch>')
    (package / "node").write_text(NODE)
    (package / "node").chmod(0o755)
    return package


def with_ros2_launch(package, program):
    """The target whose `ros2` is this program."""
    (package / "ros2").write_text(program)
    (package / "ros2").chmod(0o755)
    (package / "setup.bash").write_text(f"export PATH={package}:/usr/bin:/bin")
    return {"url": "ros2", "setup": str(package / "setup.bash"), "python": sys.executable}


def end_strays(package):
    """Launches outlive Reins, so a failed test would leave this package's behind."""
    for process in psutil.process_iter(["cmdline"]):
        if any(package.name in word for word in process.info["cmdline"] or ()):
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture(
    scope="module",
    params=[pytest.param(way, marks=pytest.mark.xdist_group(f"launches-{way}")) for way in ("here", "ssh")],
)
async def host(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    package = make_package(folder)
    async with ros_system(1, folder / "ros") as ros:
        rig = RosRig(ros.target, 1, False, None, None, ros=ros)
        rig = over_ssh(rig) if request.param == "ssh" else rig
        rig.target = {**rig.target, "env": {"ROS_PACKAGE_PATH": str(package)}}
        async with reins(rig, folder / "server") as server:
            name = "root@robot" if request.param == "ssh" else "localhost"
            yield SimpleNamespace(rig=rig, server=server, package=package, name=name)
        end_strays(package)


async def launch(host, args):
    (host.package / "started.json").unlink(missing_ok=True)
    result = await host.server.ok("launch", package=host.package.name, launch_file="demo.launch", args=args)
    await until((host.package / "started.json").exists)
    return result, json.loads((host.package / "started.json").read_text())


async def handles(server, package):
    listed = (await server.ok("list_launches"))["launches"]
    return [each["handle"] for each in listed if each["package"] == package.name]


async def test_a_launch_gets_text_as_data_and_its_handle_works_in_another_server(host, tmp_path):
    result, node = await launch(host, {"text": HOSTILE})
    assert result["handle"] == f"{host.name}:{host.package.name}:demo.launch:{result['pid']}"
    assert node["text"] == HOSTILE
    async with reins(host.rig, tmp_path) as another:
        assert await handles(another, host.package) == [result["handle"]]
        ended = await another.ok("kill_launch", handle=result["handle"])
    assert (ended["signals"], ended["survivors"]) == (["SIGINT"], [])
    assert not is_alive(node["pid"]) and not is_alive(result["pid"])
    await host.server.fails("NOT_FOUND", "kill_launch", handle=result["handle"])


async def test_a_node_that_ignores_signals_is_killed(host):
    result, node = await launch(host, ["manner:=stubborn"])
    ended = await host.server.ok("kill_launch", handle=result["handle"], grace_sec=0.5)
    assert ended["signals"] == ["SIGINT", "SIGTERM", "SIGKILL"]
    assert not is_alive(node["pid"])


async def test_a_launch_that_dies_at_once_gives_the_end_of_its_log(host):
    result = await host.server.fails(
        "ROBOT_ERROR", "launch", package=host.package.name, launch_file="broken.launch"
    )
    assert "/no/such.launch" in result["log_tail"]


async def test_a_process_that_is_not_that_launch_is_not_signalled(host):
    with subprocess.Popen(["sleep", "100"]) as bystander:  # noqa: ASYNC220
        try:
            handle = f"{host.package.name}:demo.launch:{bystander.pid}"
            await host.server.fails("NOT_FOUND", "kill_launch", handle=f"{host.name}:{handle}")
            await host.server.fails("INVALID_ARGUMENT", "kill_launch", handle=f"elsewhere:{handle}")
            await host.server.fails("INVALID_ARGUMENT", "kill_launch", handle=str(bystander.pid))
            assert bystander.poll() is None
        finally:
            bystander.kill()


@pytest.mark.parametrize(
    "bad", [{"package": "a; id"}, {"launch_file": "../x.launch"}, {"args": ["--screen"]}, {"args": [1]}]
)
async def test_what_is_not_a_name_or_an_argument_is_refused(host, bad):
    await host.server.fails("INVALID_ARGUMENT", "launch", **{"package": "a", "launch_file": "b.launch"} | bad)


async def test_the_command_line_of_ros2_launch(tmp_path):
    package = make_package(tmp_path)
    target = with_ros2_launch(package, ROS2_LAUNCH)
    what = {"package": package.name, "launch_file": "bringup.launch.py"}
    try:
        async with reins(None, tmp_path, target=target, safety={"deny": ["/launch/other/*"]}) as server:
            await server.fails("SAFETY_REJECTED", "launch", **what | {"package": "other"})
            await server.fails("PENDING_CONFIRMATION", "launch", **what, args={"with": "shooter"})
            result = await server.ok("launch", **what, args={"use_sim_time": True, "text": HOSTILE, "n": 2})
            argv = json.loads((package / "started.json").read_text())["argv"]
            assert argv == ["launch", *what.values(), "use_sim_time:=true", f"text:={HOSTILE}", "n:=2"]
            assert (await server.ok("kill_launch", handle=result["handle"]))["processes"] == 2
        assert (package / "signals").read_text() == "SIGINT\n", "a second one cuts a node's clean-up short"
    finally:
        end_strays(package)


@pytest.mark.parametrize("busy_sec", [3, 170])
async def test_a_launch_whose_node_is_slow_to_start_is_not_called_up(tmp_path, busy_sec):
    package = make_package(tmp_path)
    target = with_ros2_launch(package, SLOW_START.format(busy_sec=busy_sec))
    try:
        async with reins(None, tmp_path, target=target) as server:
            result = await server.call("launch", package=package.name, launch_file="bringup.launch.py")
    finally:
        end_strays(package)
    if busy_sec == 3:
        assert (result["success"], "exit code 3" in result["log_tail"]) == (False, True)
    else:
        assert (result["starting"], "still starting" in result["warnings"][0]) == (True, True)


async def test_the_simulator_has_no_host_to_launch_on(tmp_path):
    async with reins(None, tmp_path, target={"url": "sim"}) as server:
        await server.fails("CAPABILITY_UNAVAILABLE", "launch", package="a", launch_file="b.launch")
