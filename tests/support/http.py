"""Reins served over HTTP."""

import asyncio
import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.client import REINS, Reins, configuration, write_configuration
from tests.support.waiting import until

TOKEN = "a-token-for-tests-only"


@dataclass
class Served:
    url: str
    home: Path
    process: asyncio.subprocess.Process

    @contextlib.asynccontextmanager
    async def client(self, token=None, verify=True, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False, verify=verify) as http,
            Client(streamable_http_client(self.url, http_client=http), **options) as connected,
        ):
            yield Reins(connected, self.home, [])


@contextlib.asynccontextmanager
async def reins_over_http(rig, folder, *args, address="127.0.0.1:0", env=None, prefix=(), **settings):
    config, log = write_configuration(folder, configuration(rig, **settings)), folder / "server.log"
    with log.open("w") as errors:
        process = await asyncio.create_subprocess_exec(
            *(*prefix, *REINS, "--config", config, "--http", address, *args),
            stdin=asyncio.subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
            env={"PATH": os.environ["PATH"], "REINS_HOME": str(folder / "home"), **(env or {})},
        )

    def announced():
        assert process.returncode is None, log.read_text()
        return re.search(r"serving (\S+/mcp)", log.read_text())

    try:
        yield Served((await until(announced, "the server's address"))[1], folder / "home", process)
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
