"""The simulator as a test robot."""

import asyncio
import contextlib
import sys

from tests.support.rig import Rig
from tests.support.waiting import PATIENCE_SEC


@contextlib.asynccontextmanager
async def sim_robot(dialect, folder, *args, module="reins_mcp.sim", prefix=()):
    """Run the simulator as `dialect` (ros2, ros1) on a free port, with more flags in `args`."""
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / f"sim-{dialect}.jsonl"
    process = await asyncio.create_subprocess_exec(
        *(*prefix, sys.executable, "-m", module, "--port", "0", "--as", dialect),
        *("--control", "--slow-service", "--log", str(log), *map(str, args)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=2**26,
        # Linux may share the processor among sessions first. A robot on wall time cannot wait for its turn
        # among the pytest workers; one with its own clock slows down with them.
        start_new_session="--sim-time" not in args,
    )
    try:
        url = (await asyncio.wait_for(process.stdout.readline(), 2 * PATIENCE_SEC)).decode().strip()
        assert url, "the simulator ended before it was ready"
        version = 1 if dialect == "ros1" else 2
        stamped = dialect == "ros2" and not {"--turtlesim", "--unstamped"} & set(args)
        yield Rig({"url": url}, version, stamped=stamped, process=process, log=log)
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        process.stdin.close()
        await process.wait()
