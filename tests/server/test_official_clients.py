"""MCP's own Inspector and conformance suite, which share no code with the SDK that Reins is built on."""

import asyncio
import json
import os
import re

import pytest

from tests.support.client import REINS, configuration, write_configuration
from tests.support.http import TOKEN, reins_over_http
from tests.support.ros import CACHE
from tests.support.sim import sim_robot

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("official-clients")]

CLIENTS = CACHE / "mcp-clients"
# The others call the suite's own example tools, resources and prompts by name, or need logging, completion or
# resource subscriptions, which Reins does not declare.
SCENARIOS = {
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
}


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    if not (CLIENTS / "installed").exists():
        pytest.skip("the MCP clients need .ci/install/40-mcp-clients.sh")
    async with sim_robot("ros2", tmp_path_factory.mktemp("official")) as robot:
        yield robot


async def run(folder, program, *args):
    process = await asyncio.create_subprocess_exec(
        CLIENTS / "node_modules/.bin" / program,
        *args,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        cwd=folder,
        env={"PATH": f"{CLIENTS / 'bin'}:{os.environ['PATH']}", "HOME": str(folder)},
    )
    output, _ = await process.communicate()
    return process.returncode, output.decode()


async def list_and_call(rig, folder, *target):
    async def inspect(*args):
        status, output = await run(folder, "mcp-inspector", "--cli", *target, "--connect-timeout", "0", *args)
        assert status == 0, output
        return json.loads(output)

    await rig.command("reset")
    assert (await inspect("--method", "tools/list", "--strict"))["tools"][0]["name"] == "stop"
    move = ["--tool-name", "move", "--tool-arg", "direction=forward", "distance_m=0.1"]
    assert (await inspect("--method", "tools/call", *move))["structuredContent"]["state"] == "SUCCEEDED"
    assert (await rig.command("state"))["x"] == pytest.approx(0.1, abs=0.02)


async def test_inspector_over_stdio(rig, tmp_path):
    config = write_configuration(tmp_path, configuration(rig))
    await list_and_call(rig, tmp_path, *REINS, "-e", f"REINS_CONFIG={config}")


async def test_inspector_over_http(rig, tmp_path):
    async with reins_over_http(rig, tmp_path, env={"REINS_HTTP_TOKEN": TOKEN}) as served:
        await list_and_call(rig, tmp_path, served.url, "--header", f"Authorization: Bearer {TOKEN}")


async def test_the_conformance_scenarios_that_apply_pass(rig, tmp_path):
    async with reins_over_http(rig, tmp_path) as served:
        _, output = await run(tmp_path, "conformance", "server", "--url", served.url)
    assert set(re.findall(r"✓ ([\w-]+): [1-9]\d* passed, 0 failed", output)) >= SCENARIOS, output
