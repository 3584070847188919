"""Reins as its users meet it: a process that an MCP client starts and talks to over stdio."""

import asyncio
import json
import os
import pty
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import coverage
import psutil
import yaml
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.waiting import PATIENCE_SEC, until

REINS = [str(Path(sys.executable).with_name("reins-mcp"))]
MEASURED = [sys.executable, "-P", str(Path(__file__).with_name("measured.py"))]
is_traced = True
"""Whether the servers of the present test count towards the coverage."""
# Tests call far more often than an agent does.
UNHURRIED = {"max_commands_per_sec": 1000}
# A busy machine can hold up any process for seconds, so these monitors wait that long in every test's server.
# A test of one of them shortens that one only.
PATIENT = {"lease_sec": 10, "sensor_stale_sec": 10, "odom_stale_sec": 10}
# For benchmarks: the same monitors as Reins ships them.
DEFAULT_MONITORS = dict.fromkeys(PATIENT)


@dataclass
class Reins:
    client: Client
    home: Path
    prefix: list

    async def call(self, tool, /, **arguments):
        """A tool's result as a dict, whether it succeeded or not."""
        result = await self.client.call_tool(tool, arguments)
        return json.loads(next(block.text for block in result.content if block.type == "text"))

    async def ok(self, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert result["success"], result
        return result

    async def fails(self, code, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert (result["success"], result.get("error_code")) == (False, code), result
        assert result["error"]
        assert result["remediation"]
        return result

    async def wait_for(self, capabilities):
        """On a busy machine, DDS can take longer to discover a robot than Reins waits for it."""

        async def has_them():
            return (
                not capabilities
                or (await self.call("get_capabilities"))["capabilities"].keys() >= capabilities
            )

        await until(has_them, "DDS to discover the robot")

    async def resource(self, uri):
        return json.loads((await self.client.read_resource(uri, cache_mode="bypass")).contents[0].text)

    async def operator(self, *words, typed=None):
        return await run_cli(*words, home=self.home, prefix=self.prefix, typed=typed)

    @property
    def process(self):
        (card,) = (self.home / "servers").glob("*.json")
        return psutil.Process(int(card.stem))

    def audit(self):
        files = sorted((self.home / "audit").glob("*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def configuration(rig, mode="sim", **sections):
    """Settings for a test robot, or with no rig for no robot. A safety setting of None is left to Reins."""
    target = {**(rig.target if rig else {"url": "none"}), "mode": mode, **sections.pop("target", {})}
    safety = {**UNHURRIED, **PATIENT, **sections.get("safety", {})}
    given = {name: value for name, value in safety.items() if value is not None}
    return {**sections, "target": target, "safety": given}


def write_configuration(folder, settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "reins.yaml").write_text(yaml.safe_dump(settings))
    return str(folder / "reins.yaml")


@asynccontextmanager
async def reins(rig, folder, *, args=(), client=None, env=None, command=None, **settings):
    """A server for a rig, and a client of it. `settings` are the mode and sections of the configuration.

    The server's log is `server.log` in the folder.
    """
    prefix = rig.prefix if rig else []
    command = command or (MEASURED if is_traced and coverage.Coverage.current() else REINS)
    argv = [*prefix, *command, "--config", write_configuration(folder, configuration(rig, **settings)), *args]
    home = folder / "home"
    parameters = StdioServerParameters(
        command=argv[0], args=argv[1:], env={"REINS_HOME": str(home), **(env or {})}
    )
    with (folder / "server.log").open("a") as log:
        async with Client(stdio_client(parameters, errlog=log), **(client or {})) as connected:
            server = Reins(connected, home, prefix)
            if rig and rig.ros_version == 2 and not (args or {"target", "base"} & settings.keys()):
                await server.wait_for(rig.expected)
            yield server


async def run_cli(*words, home, prefix=(), typed=None, env=None):
    """Run `reins-mcp` for its status and output. With `typed`, a person at a terminal types that."""
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, (typed or "").encode())
        process = await asyncio.create_subprocess_exec(
            *prefix,
            *REINS,
            *words,
            stdin=asyncio.subprocess.DEVNULL if typed is None else terminal,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
            env={"PATH": os.environ["PATH"], "REINS_HOME": str(home), **(env or {})},
        )
        output, _ = await asyncio.wait_for(process.communicate(), 3 * PATIENCE_SEC)
    finally:
        os.close(keyboard)
        os.close(terminal)
    return process.returncode, output.decode()
