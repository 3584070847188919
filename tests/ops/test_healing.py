"""A rosbridge that is down, or has no rosapi. The simulator stands in for it."""

import socket
import sys

import pytest

from tests.support.client import reins
from tests.support.ros import ros_robot
from tests.support.waiting import until

# It is given `launch rosbridge_server rosbridge_websocket_launch.xml port:=N address:=127.0.0.1`.
WORKS = f'{sys.executable} -m reins_mcp.sim --port "${{4#port:=}}"'
FAILS = "echo \"Package 'rosbridge_server' not found\"; exit 1"


def down(folder, script):
    """A target on a free port, on a host whose `ros2` runs the script and counts its runs in `runs`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "ros2").write_text(f'#!/bin/bash\necho "$*" >>{folder}/runs\n{script}\n')
    (folder / "ros2").chmod(0o755)
    (folder / "setup.bash").write_text(f"export ROS_VERSION=2 PATH={folder}:/usr/bin:/bin")
    return {"url": f"ws://127.0.0.1:{port}", "setup": str(folder / "setup.bash"), "python": sys.executable}


def runs(folder):
    return (folder / "runs").read_text().splitlines() if (folder / "runs").exists() else []


async def test_rosbridge_is_started_and_the_call_tried_again(tmp_path):
    target = down(tmp_path, WORKS)
    port = f"port:={target['url'].rpartition(':')[2]}"
    async with reins(None, tmp_path, target=target) as server:
        try:
            assert (await server.ok("list_topics"))["count"]
            assert (await server.ok("ensure_infrastructure"))["services"]["rosapi"] == {"status": "running"}
        finally:
            for launch in (await server.ok("list_launches"))["launches"]:
                if port in launch["args"]:
                    await server.ok("kill_launch", handle=launch["handle"])
    assert runs(tmp_path) == [
        f"launch rosbridge_server rosbridge_websocket_launch.xml {port} address:=127.0.0.1"
    ]


async def test_a_failed_start_is_admitted_and_not_repeated_at_once(tmp_path):
    async with reins(None, tmp_path, target=down(tmp_path, FAILS)) as server:
        assert "not found" in (await server.fails("ROBOT_UNREACHABLE", "list_topics"))["self_heal"]
        assert "too recent" in (await server.fails("ROBOT_UNREACHABLE", "list_nodes"))["self_heal"]
    assert len(runs(tmp_path)) == 1


@pytest.mark.parametrize(("mode", "reason"), [("real", "approval"), ("readonly", "readonly")])
async def test_nothing_is_started_where_policy_forbids_it(tmp_path, mode, reason):
    async with reins(None, tmp_path, mode=mode, target=down(tmp_path, FAILS)) as server:
        assert reason in (await server.fails("ROBOT_UNREACHABLE", "list_topics"))["self_heal"]
        checks = {check["name"]: check for check in (await server.ok("preflight"))["checks"]}
        assert checks["link"]["status"] == "fail" and "rosbridge" in checks["link"]["remediation"]
    assert not runs(tmp_path)


async def test_without_rosapi_the_ros_1_master_is_asked(tmp_path):
    async with ros_robot(1, tmp_path / "ros") as rig:
        bridge = await rig.ros.start(
            *("env", "-u", "PYTHONPATH", sys.executable, "-m", "reins_mcp.sim"),
            *("--as", "ros1", "--port", "0", "--without", "rosapi"),
        )
        url = (await bridge.stdout.readline()).decode().strip()
        rig.target = {"url": url, "env": {"ROS_MASTER_URI": "http://127.0.0.1:11311"}}
        async with reins(rig, tmp_path) as server:

            async def topics():
                result = await server.call("list_topics")
                return result["success"] and result

            # A master that does not know the bridge is another robot's.
            assert "rosapi" in (await server.fails("ROBOT_NOT_READY", "list_topics"))["error"]
            await rig.ros.start(
                "rostopic", "pub", "/client_count", "std_msgs/Int32", "1", "__name:=rosbridge_websocket"
            )
            listed = await until(topics)
            assert listed["transport"] == "ros_master_xmlrpc"
            assert {"name": "/chatter", "type": "std_msgs/String"} in listed["topics"]
            services = await server.ok("list_services")
            assert (services["actions"], services["transport"]) == (["/count"], "ros_master_xmlrpc")
            assert "/enable" in (await server.ok("get_node_info", node="/robot"))["services"]
            assert (await server.ok("set_param", param_name="/plain/label", value="right"))[
                "previous"
            ] == "left"
            checks = {check["name"]: check["status"] for check in (await server.ok("preflight"))["checks"]}
            assert checks["rosapi"] == "warn"
