"""`reins-mcp` with a bug: driving raises while the file that REINS_TEST_BUG names exists."""

import os
import sys
from pathlib import Path

from reins_mcp.cli import main
from reins_mcp.components.base.monitors import BaseMonitors

sound = BaseMonitors.during


def faulty(*arguments):
    if Path(os.environ["REINS_TEST_BUG"]).exists():
        raise ZeroDivisionError("the planted bug")
    sound(*arguments)


if __name__ == "__main__":
    BaseMonitors.during = faulty
    sys.exit(main())
