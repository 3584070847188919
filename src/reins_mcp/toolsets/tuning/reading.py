"""What every tool that reads a recording shares: finding it, and reading it in a worker."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any

from reins_mcp.bags.capture import Capture
from reins_mcp.errors import InvalidArgumentError, ReinsError
from reins_mcp.recorder.folder import command_of
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.captures import Captures
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.reply import Picture, Reply
from reins_mcp.worker import WorkerPool

DEADLINE_SEC = 900


class RecordingWorker(WorkerPool):
    """The processes that read recordings. They are not `robot.worker`, so arm planning never waits."""

    def __init__(self, robot: Robot) -> None:
        super().__init__()


async def find_source(call: Call, bag_path: str) -> str | Capture:
    """What `bag_path` names, in the form that `bags.sources.open_log` takes."""
    robot = call.robot
    if not bag_path.strip():
        raise InvalidArgumentError("bag_path is empty.", "Give a path, a recording_id or a capture_id.")
    if command_of(bag_path.strip()):
        return str(await robot.recorder.store.find(bag_path.strip()))
    source = robot.part(Captures).source(bag_path)
    if isinstance(source, str):
        return await asyncio.to_thread(_located, source, robot.home / "bags")
    return source


async def run_report(call: Call, function: str, /, *args: Any, **kwargs: Any) -> Reply:
    """Run `"package.module:name"` in the worker for recordings. Cancelling the call kills that process.

    The function gets the keyword `progress`, and returns a dict with its picture, if any, under `png`.
    A `ReinsError` becomes a failed result, which may have a picture too.
    """
    sending: list[asyncio.Future[None]] = []

    def progress(fraction: float, message: str) -> None:
        sending.append(asyncio.ensure_future(call.progress(fraction, message)))

    try:
        result = await call.robot.part(RecordingWorker).run(function, *args, progress=progress, **kwargs)
    except ReinsError as error:
        result = error.result()
    await asyncio.gather(*sending)
    png = result.pop("png", None)
    return Reply(result, Picture(png) if png else None)


def _located(path: str, recorded: Path) -> str:
    """A relative path that is not here may be one that `record_bag` was given."""
    with suppress(OSError):
        if not Path(path).exists() and (recorded / path).exists():
            return str(recorded / path)
    return path
