"""`reins-mcp` with its coverage measured. The processes that it starts are left as they are."""

import gc
import os
import sys
from pathlib import Path

import coverage

from reins_mcp.cli import main
from reins_mcp.server.sdk import import_server_side

ROOT = Path(__file__).parents[2]

if __name__ == "__main__":
    # Measuring an import takes longer than the import. The tests' own process measures these.
    gc.disable()
    import_server_side()
    import reins_mcp.server.stdio  # noqa: F401
    from reins_mcp.robot.discovery.kinds import registered_kinds
    from reins_mcp.toolsets.catalogue import load_toolsets

    load_toolsets()
    registered_kinds()
    measuring = coverage.Coverage(
        ROOT / ".coverage",
        data_suffix=True,
        config_file=ROOT / "pyproject.toml",
        # The folder is named after the test, so `--cov-context=test` tells servers apart too.
        context=os.environ.get("REINS_HOME"),
    )
    measuring.start()
    gc.freeze()
    gc.enable()
    leave = os._exit

    def save_and_leave(status):
        measuring.stop()
        measuring.save()
        leave(status)

    os._exit = save_and_leave
    sys.exit(main())
