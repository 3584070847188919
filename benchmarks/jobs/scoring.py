"""Run one job on a new simulator, and judge it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.jobs.agents import Agent, Attempt
from benchmarks.jobs.checks import require
from benchmarks.jobs.job import FailedError, Job, Json, Outcome
from tests.support.client import REINS, configuration, write_configuration
from tests.support.rig import Rig
from tests.support.sim import sim_robot

TIME_LIMIT_SEC = 300.0
SETTINGS = {
    "arm": {"execution_enabled": True},
    "navigation": {
        "places": {"kitchen": [4.3, 0.0, 0.0], "couch": [0.4, -1.5, -1.57], "workbench": [-2.08, 1.2, 3.1416]}
    },
}
_SAMPLE_SEC, _COMING_TO_REST_SEC = 0.1, 2.0


@dataclass(frozen=True)
class Score:
    """How one job went. The calls and the text are None for an agent that has its own MCP client."""

    job: Job
    failure: str | None
    is_error: bool
    """Whether the failure is no verdict: the set-up, the reference solution or the judge itself broke."""
    calls: int | None
    text_bytes: int | None
    seconds: float

    @property
    def passed(self) -> bool:
        """Whether the judge found the job done."""
        return self.failure is None


async def score(job: Job, agent: Agent, root: Path, time_limit_sec: float = TIME_LIMIT_SEC) -> Score:
    """Let the agent attempt the job. `root` is a new folder, given as an absolute path."""
    began, attempt, failure, is_error = time.monotonic(), None, None, False
    try:
        async with sim_robot(job.dialect, root, "--start", *job.start) as sim:
            attempt = Attempt(job, _server(job, sim, root), root)
            attempt.folder.mkdir()
            await job.set_up(sim, attempt.folder)
            await _judge(job, attempt, await _watch(agent, attempt, sim, time_limit_sec))
    except Exception as error:
        # The MCP client wraps what passes through it in groups.
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        is_error = not isinstance(error, FailedError)
        failure = repr(error) if is_error else str(error)
    counts = (attempt.tools.calls, attempt.tools.text_bytes) if attempt and attempt.tools else (None, None)
    return Score(job, failure, is_error, *counts, time.monotonic() - began)


def _server(job: Job, sim: Rig, root: Path) -> Json:
    path = write_configuration(root, configuration(sim, **{**SETTINGS, **job.settings}))
    # Flags outrank the environment, so that no variable of the user's can point this Reins at a robot.
    args = ["--config", path, "--target", sim.target["url"], "--mode", "sim"]
    return {"command": REINS[0], "args": args, "env": {"REINS_HOME": str(root / "home")}}


async def _watch(agent: Agent, attempt: Attempt, sim: Rig, time_limit_sec: float) -> Outcome:
    async with _tracking(sim) as track:
        try:
            async with asyncio.timeout(time_limit_sec):
                reply = await agent(attempt)
        except TimeoutError:
            raise FailedError(f"the time limit of {time_limit_sec:g} s passed") from None
        deadline = time.monotonic() + _COMING_TO_REST_SEC
        while _is_moving(await sim.command("state")):
            require(time.monotonic() < deadline, "the robot is still moving")
            await asyncio.sleep(_SAMPLE_SEC)
    return Outcome(sim, attempt.folder, reply, track)


async def _judge(job: Job, attempt: Attempt, outcome: Outcome) -> None:
    touched = (await outcome.sim.command("contacts"))["with"]
    require(not touched, f"the robot touched: {', '.join(touched)}")
    if job.follow_up:
        async with attempt.connect() as tools:
            await job.follow_up(tools, outcome.sim)
    await job.judge(outcome)


def _is_moving(state: Json) -> bool:
    return max(abs(state["vx"]), abs(state["wz"])) > 0.005


@contextlib.asynccontextmanager
async def _tracking(sim: Rig) -> AsyncIterator[list[Json]]:
    track, is_over = [await sim.command("state")], asyncio.Event()

    async def sample() -> None:
        while not is_over.is_set():
            await asyncio.sleep(_SAMPLE_SEC)
            track.append(await sim.command("state"))

    sampling = asyncio.create_task(sample())
    try:
        yield track
    finally:
        # Cancelling would leave an answer unread on the control channel.
        is_over.set()
        await sampling
