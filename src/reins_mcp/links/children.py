"""Child processes that must outlast a sudden end of Reins."""

import subprocess
import sys
from collections.abc import Sequence


def start_detached(argv: Sequence[str]) -> subprocess.Popen[bytes]:
    """Start a child, with pipes, that a signal to Reins' process group does not reach.

    asyncio's subprocesses will not do: it kills them when its loop closes.
    """
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True, creationflags=flags
    )
