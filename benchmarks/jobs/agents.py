"""Who attempts a job: its reference solution, an agent that does nothing, or any command."""

import asyncio
import contextlib
import json
import os
import shlex
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from mcp import Client, StdioServerParameters, stdio_client

from benchmarks.jobs.job import FailedError, Job, Json, Tools

CONFIG_VARIABLE, CONFIG_PLACEHOLDER = "REINS_MCP_CONFIG", "{mcp_config}"


@dataclass
class Attempt:
    """One attempt at one job."""

    job: Job
    server: Json
    """The `command`, `args` and `env` that start a Reins for this job's simulator."""
    root: Path
    """Holds the settings, the logs, Reins' home and the agent's folder."""
    tools: Tools | None = None
    """Set by an agent whose calls are counted."""

    @property
    def folder(self) -> Path:
        """Where the agent works."""
        return self.root / "work"

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator[Tools]:
        """Start a Reins, and connect a real MCP client to it."""
        parameters = StdioServerParameters(**self.server, cwd=self.folder)
        with (self.root / "server.log").open("a") as log:
            async with Client(stdio_client(parameters, errlog=log)) as client:
                yield Tools(client, self.folder)


Agent = Callable[[Attempt], Awaitable[str]]
"""Attempts a job, and returns its final reply."""


async def reference(attempt: Attempt) -> str:
    """Run the job's reference solution."""
    async with attempt.connect() as attempt.tools:
        answer = await attempt.job.solve(attempt.tools)
    return "Done." if answer is None else f"Answer: {answer}"


async def idle(attempt: Attempt) -> str:
    """Connect, call nothing and claim success. So what Reins does as it starts and ends earns no point."""
    async with attempt.connect() as attempt.tools:
        await attempt.tools.client.list_tools()
    return "Done."


def command(line: str) -> Agent:
    """An agent that is a program: the prompt is its standard input, and the reply its standard output."""
    words = shlex.split(line)

    async def run(attempt: Attempt) -> str:
        config, prompt, reply = (attempt.root / name for name in ("mcp.json", "prompt.txt", "reply.txt"))
        config.write_text(json.dumps({"mcpServers": {"reins": attempt.server}}, indent=2))
        prompt.write_text(attempt.job.prompt(attempt.folder) + "\n", encoding="utf-8")
        # The user's own settings for Reins must not reach the server that the agent starts.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("REINS_")}
        # Files, since a pipe would stay open for as long as any child of the agent lives.
        with prompt.open() as stdin, reply.open("w") as stdout, (attempt.root / "agent.log").open("w") as log:
            process = await asyncio.create_subprocess_exec(
                *(word.replace(CONFIG_PLACEHOLDER, str(config)) for word in words),
                stdin=stdin,
                stdout=stdout,
                stderr=log,
                cwd=attempt.folder,
                env={**inherited, **attempt.server["env"], CONFIG_VARIABLE: str(config)},
                start_new_session=True,
            )
        try:
            status = await process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        if status:
            last = (attempt.root / "agent.log").read_text(errors="replace").strip().rpartition("\n")[2]
            raise FailedError(f"the agent ended with status {status}: {last}")
        return reply.read_text(encoding="utf-8", errors="replace")

    return run
