"""Taking a picture or a file out of a recording."""

import asyncio
import math
import secrets
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from reins_mcp.bags.export.selection import SUFFIXES, TABLE_SUFFIXES, Selection
from reins_mcp.bags.timing import TimeUnit, Timing
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.robot.perception.camera import DEFAULT_WIDTH_PX
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning import recording
from reins_mcp.toolsets.arguments import Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Picture, Reply
from reins_mcp.toolsets.tuning.querying import workspace_of
from reins_mcp.toolsets.tuning.reading import DEADLINE_SEC, find_source, run_report

Seconds = Annotated[float, Field(ge=0)]

_EXPORT_SEC = 3600
_ANOTHER = "Choose another output_path."


@tool("read", deadline_sec=DEADLINE_SEC)
async def get_recording_image(call: Call, bag_path: str, at_sec: Seconds, topic: str | None = None) -> Reply:
    """The camera frame nearest to at_sec after a bag's start."""
    source = await find_source(call, bag_path)
    reply = await run_report(
        call, "reins_mcp.vision.recorded:frame_at", source, at_sec, topic, DEFAULT_WIDTH_PX
    )
    jpeg = reply.data.pop("jpeg", None)
    return replace(reply, picture=Picture(jpeg, "image/jpeg") if jpeg else None)


@tool("local", deadline_sec=_EXPORT_SEC)
async def export_recording(
    call: Call,
    bag_path: str,
    output_path: str,
    fields: list[str] | None = None,
    topics: list[str] | None = None,
    sql: str | None = None,
    start_sec: Seconds = 0,
    end_sec: Seconds | None = None,
    time_field: str | None = None,
    time_unit: TimeUnit | None = None,
    sample_period_sec: Positive | None = None,
) -> Reply:
    """Write a recording, or part of it, to a new .csv, .parquet, .mcap or .bag file."""
    selection = Selection(
        fields or (), topics or (), sql, start_sec, math.inf if end_sec is None else end_sec
    )
    timing = Timing(time_field, time_unit, sample_period_sec)
    source = await find_source(call, bag_path)
    workspace = replace(workspace_of(call.robot), timeout_sec=_EXPORT_SEC)
    path, draft = await asyncio.to_thread(_paths, call.robot, output_path, source)
    try:
        reply = await run_report(
            call, "reins_mcp.bags.export.exporting:export", source, draft, selection, timing, workspace
        )
        if reply.data.get("success", True):
            size = await asyncio.to_thread(_publish, draft, path)
            return replace(reply, data={"output_path": str(path), "size_bytes": size, **reply.data})
        return reply
    finally:
        # A cancelled worker is killed, so it cannot clean up. This goes on even if its wait is cancelled.
        await asyncio.shield(
            asyncio.get_running_loop().run_in_executor(None, shutil.rmtree, draft.parent, True)
        )


def _paths(robot: Robot, wanted: str, source: object) -> tuple[Path, Path]:
    """Where the file belongs, and where it is written first: in a hidden folder on the same disk."""
    try:
        path = recording.bag_path(robot, wanted, 2, "")
        existing = next(folder for folder in path.parents if folder.exists())
        is_in_bag = (path.parent / "metadata.yaml").exists() or (
            isinstance(source, str) and path.parent.resolve() == Path(source).expanduser().resolve()
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidArgumentError(f"{wanted!r:.200} cannot be written: {error!s:.200}.", _ANOTHER) from None
    if path.suffix.lower() not in SUFFIXES:
        raise InvalidArgumentError(
            f"output_path must name a file that ends in one of {', '.join(SUFFIXES)}.", _ANOTHER
        )
    if is_in_bag and path.suffix.lower() not in TABLE_SUFFIXES:
        raise InvalidArgumentError(
            f"{path.parent} is a bag, and the new file would become part of it.", _ANOTHER
        )
    return path, existing / f".reins-export-{secrets.token_hex(4)}" / f"draft{path.suffix.lower()}"


def _publish(draft: Path, path: Path) -> int:
    """Give the finished file its name, and return its size."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Taking the name first means that the move cannot replace a file that has appeared meanwhile.
        path.touch(exist_ok=False)
        try:
            return draft.replace(path).stat().st_size
        except OSError:
            path.unlink()
            raise
    except OSError as error:
        raise InvalidArgumentError(f"{path} cannot be written: {error.strerror}.", _ANOTHER) from None
