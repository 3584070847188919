"""`reins-mcp` with a bug: driving raises while the file that REINS_TEST_BUG names exists."""

import os
import sys
from pathlib import Path

from reins_mcp.cli import main
from reins_mcp.robot.base.watch import Watch

sound = Watch.during


def faulty(*arguments):
    if Path(os.environ["REINS_TEST_BUG"]).exists():
        raise ZeroDivisionError("the planted bug")
    sound(*arguments)


if __name__ == "__main__":
    Watch.during = faulty
    sys.exit(main())
