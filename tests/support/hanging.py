"""`reins-mcp` with a bug: its control loop hangs while the file that REINS_TEST_BUG names exists."""

import asyncio
import os
import sys
from pathlib import Path

from reins_mcp.cli import main
from reins_mcp.links.link import Link

sound = Link.reader


async def hanging(link):
    while Path(os.environ["REINS_TEST_BUG"]).exists():  # noqa: ASYNC110, ASYNC240
        await asyncio.sleep(0.05)
    return await sound(link)


if __name__ == "__main__":
    Link.reader = hanging
    sys.exit(main())
