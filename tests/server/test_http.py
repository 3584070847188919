"""Streamable HTTP: who is let in, and that all clients share one gate."""

import asyncio
import os
import shutil
import ssl
import subprocess
import sys

import httpx2
import pytest

from reins_mcp.errors import SettingsError
from reins_mcp.server.http import Endpoint
from reins_mcp.toolsets.access import Access
from tests.support.client import run_cli
from tests.support.http import TOKEN, reins_over_http
from tests.support.ros import namespace
from tests.support.sim import sim_robot
from tests.support.tls import certificate
from tests.support.waiting import until

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("http")]

SPIN = {"direction": "rotate_left", "angle_deg": 1000, "speed_rps": 0.3}
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}


@pytest.fixture(scope="module")
async def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("http")
    # Reins measures a move's progress by the robot's clock, and a simulated one waits out a stall.
    async with (
        sim_robot("ros2", folder, "--sim-time") as rig,
        reins_over_http(rig, folder, env={"REINS_HTTP_TOKEN": TOKEN}) as served,
    ):
        yield rig, served


async def turning(rig, expected=True):
    async def is_so():
        return (abs((await rig.command("state"))["wz"]) > 0.02) is expected

    await until(is_so)


async def test_one_clients_stop_ends_anothers_move(stage):
    rig, served = stage
    async with served.client(TOKEN, mode="legacy") as driver, served.client(TOKEN) as bystander:
        assert driver.client.server_capabilities.tools.list_changed
        moving = asyncio.create_task(driver.call("move", **SPIN))
        await turning(rig)
        await bystander.fails("BUSY", "move", **SPIN)
        assert (await bystander.ok("stop"))["stopped"]
        assert (await moving)["state"] == "CANCELLED"
    assert rig.velocities()[-1][1:] == (0, 0, 0)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_client_that_leaves_mid_call_stops_its_move(stage, mode):
    rig, served = stage
    async with served.client(TOKEN, mode=mode) as driver:
        moving = asyncio.create_task(driver.call("move", **SPIN))
        await turning(rig)
        moving.cancel()
    await turning(rig, False)
    outcome = await until(lambda: driver.audit()[-1].get("result"))
    assert outcome["state"] == "CANCELLED"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": f"Bearer {TOKEN}x"}, 401),
        ({"Authorization": f"Basic {TOKEN}"}, 401),
        ({"Authorization": f"Bearer {TOKEN}", "Origin": "http://other.example"}, 403),
        ({"Authorization": f"bearer {TOKEN}", "Host": "robot.example"}, 200),
    ],
)
async def test_only_the_token_lets_a_request_in(stage, headers, status):
    async with httpx2.AsyncClient(trust_env=False, timeout=30) as http:
        accept = {"Accept": "application/json, text/event-stream"}
        assert (await http.post(stage[1].url, json=HELLO, headers=accept | headers)).status_code == status


async def test_a_signal_stops_the_robot_though_a_client_is_connected(stage, tmp_path):
    rig, _ = stage
    async with reins_over_http(rig, tmp_path) as served, served.client() as driver:
        await driver.ok("move", **SPIN, wait_sec=0)
        await turning(rig)
        served.process.terminate()
        assert await served.process.wait() == 0
    assert rig.velocities()[-1][1:] == (0, 0, 0)
    assert driver.audit()[-1]["result"]["stop_reason"] == "shutdown"


async def test_https_with_a_token_file_as_an_editor_saves_it(tmp_path):
    pem, token = certificate(tmp_path), tmp_path / "token"
    token.write_text(f"\ufeff{TOKEN}\r\n")
    async with (
        reins_over_http(None, tmp_path, "--http-cert", pem, "--http-token-file", token) as served,
        served.client(TOKEN, verify=ssl.create_default_context(cafile=pem)) as client,
    ):
        assert served.url.startswith("https://")
        assert (await client.ok("get_capabilities"))["target"] == "none"


@pytest.mark.parametrize("token", ["", "short", "sixteen characters with spaces", "é" * 20])
def test_a_weak_token_is_refused(token):
    with pytest.raises(SettingsError, match="16 or more"):
        Endpoint("127.0.0.1", 0, {token: Access()}).listen()


async def test_off_loopback_a_token_is_required(tmp_path):
    if not shutil.which("ip") or os.geteuid() != 0:
        pytest.skip("a network namespace needs root and iproute2")
    with namespace() as name:
        inside = ["ip", "netns", "exec", name]
        await asyncio.to_thread(
            subprocess.check_call, [*inside, *["ip", "addr", "add", "192.0.2.1/32", "dev", "lo"]]
        )
        status, output = await run_cli(
            "--target", "none", "--http", "0.0.0.0:8000", home=tmp_path, prefix=inside
        )
        assert (status, "needs a bearer token" in output) == (2, True)

        script = (
            "import httpx2; from sys import argv; "
            f"print(*(httpx2.post(argv[1], json={HELLO}, trust_env=False, timeout=30, headers="
            "{'Accept': 'application/json, text/event-stream', 'Authorization': f'Bearer {token}'}"
            ").status_code for token in argv[2:]))"
        )
        env = {"REINS_HTTP_TOKEN": TOKEN}
        async with reins_over_http(None, tmp_path, address="192.0.2.1:0", env=env, prefix=inside) as served:
            argv = [*inside, sys.executable, "-c", script, served.url, "wrong", TOKEN]
            assert (await asyncio.to_thread(subprocess.check_output, argv)).split() == [b"401", b"200"]
