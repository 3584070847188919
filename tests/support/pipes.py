"""A client that writes many requests at once, which the SDK's does not."""

import asyncio
import contextlib
import json
import os

from tests.support.client import REINS, configuration, write_configuration
from tests.support.robots import until_moving
from tests.support.waiting import PATIENCE_SEC

SPIN = {"direction": "rotate_left", "angle_deg": 1000, "speed_rps": 0.3, "wait_sec": 0}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def line(method, params, **more):
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode() + b"\n"


def calls(*given):
    return b"".join(
        line("tools/call", {"name": tool, "arguments": values}, id=key) for key, tool, values in given
    )


class Pipes:
    def __init__(self, process, log):
        self.process, self.log, self.answers = process, log, {}

    async def answer(self, key):
        async with asyncio.timeout(2 * PATIENCE_SEC):
            while key not in self.answers:
                message = json.loads(await self.process.stdout.readline())
                self.answers[message.get("id")] = message.get("result", {}).get("structuredContent")
        return self.answers[key]

    async def spin(self, rig):
        assert (result := await self.call("move", **SPIN))["success"], result
        await until_moving(rig)

    async def call(self, tool, **arguments):
        self.process.stdin.write(calls(("call", tool, arguments)))
        await self.answer("call")
        return self.answers.pop("call")


@contextlib.asynccontextmanager
async def piped(rig, folder, **settings):
    config = write_configuration(folder, configuration(rig, **settings))
    with (folder / "log").open("w") as log:
        pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
        environment = {**os.environ, "REINS_HOME": str(folder / "home")}
        process = await asyncio.create_subprocess_exec(
            *rig.prefix, *REINS, "--config", config, **pipes, stderr=log, env=environment
        )
    try:
        process.stdin.write(line("initialize", HELLO, id=0) + line("notifications/initialized", {}))
        yield Pipes(process, folder / "log")
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()
