"""SQL over recordings."""

import json
from contextlib import suppress

from reins_mcp.bags.capture import Capture
from reins_mcp.bags.sql.workspace import MAX_RECORDINGS, Workspace
from reins_mcp.bags.timing import TimeUnit, Timing
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.robot.robot import Robot
from reins_mcp.toolsets.arguments import Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Reply
from reins_mcp.toolsets.tuning.reading import DEADLINE_SEC, find_source, run_report


@tool("read", deadline_sec=DEADLINE_SEC)
async def query_recording(
    call: Call,
    bag_path: str | dict[str, str],
    sql: str,
    plot: bool = False,
    time_field: str | None = None,
    time_unit: TimeUnit | None = None,
    sample_period_sec: Positive | None = None,
) -> Reply:
    """DuckDB SQL, with a table for each topic: SELECT t, "position[elbow]" FROM "/joint_states". t is arrival
    time in seconds from the start. A CSV or spreadsheet is one table, named log. With bag_path {name: path},
    each name is a schema. plot uses column 1 as x."""
    sources, timing = await find_sources(call, bag_path), Timing(time_field, time_unit, sample_period_sec)
    report = "reins_mcp.signals.query_report:query_recording"
    return await run_report(call, report, sources, sql, workspace_of(call.robot), plot, timing)


def workspace_of(robot: Robot) -> Workspace:
    """Return the cache folder and the time, memory and disk limits for SQL queries."""
    limits = robot.settings.query
    folder = robot.home.absolute() / "query-cache"
    return Workspace(folder, limits.timeout_sec, limits.memory_mb, limits.cache_mb)


async def find_sources(call: Call, bag_path: str | dict[str, str]) -> dict[str, str | Capture]:
    """Resolve `bag_path` to each recording by its SQL schema name, as `bags.sql.selection.select` takes them.

    A single path gets the empty name.
    """
    if isinstance(bag_path, str) and bag_path.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):  # Some clients send an object as JSON text.
            bag_path = {name: str(path) for name, path in json.loads(bag_path).items()}
    if isinstance(bag_path, str):
        return {"": await find_source(call, bag_path)}
    if not 0 < len(bag_path) <= MAX_RECORDINGS:
        raise InvalidArgumentError(f"bag_path names {len(bag_path)} recordings, not 1 to {MAX_RECORDINGS}.")
    if not all(name.strip() and name.isprintable() for name in bag_path):
        raise InvalidArgumentError("Each recording in bag_path needs a printable name, which is its schema.")
    return {name: await find_source(call, path) for name, path in bag_path.items()}
