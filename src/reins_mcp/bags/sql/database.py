"""Connections to DuckDB, and the limits under which a caller's SQL runs."""

import contextlib
import functools
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from reins_mcp.bags.sql.cache import work_name
from reins_mcp.bags.sql.quoting import literal
from reins_mcp.bags.sql.workspace import Workspace
from reins_mcp.errors import DeadlineError, InvalidArgumentError
from reins_mcp.worker import give_up

Connection = duckdb.DuckDBPyConnection

_GRACE_SEC = 3
_MAX_SPILL = "8GB"
_SETTINGS = {
    "threads": "1",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "allow_persistent_secrets": "false",
    "enable_external_file_cache": "false",
    "python_enable_replacements": "false",
}


def _connect(**settings: str) -> Connection:
    return duckdb.connect(config={**_SETTINGS, **settings})


@functools.cache
def own_connection() -> Connection:
    """Return the shared connection for Reins' own statements. It parses a caller's SQL, but never runs it."""
    return _connect(temp_directory="")


@functools.lru_cache(maxsize=1)
def locked_connection(statements: Sequence[str], files: Sequence[Path], workspace: Workspace) -> Connection:
    """Open a DuckDB connection that can access only `files`, run `statements`, and lock its settings.

    A call with the same arguments as the previous one returns the same connection.
    """
    connection = _connect(
        memory_limit=f"{workspace.memory_mb}MB",
        temp_directory=str(workspace.folder / work_name()),
        max_temp_directory_size=_MAX_SPILL,
    )
    for statement in (
        f"SET allowed_paths = [{', '.join(map(literal, files))}]",
        "SET enable_external_access = false",
        *statements,
        f"SET max_execution_time = {max(round(workspace.timeout_sec * 1000), 1)}",
        "SET lock_configuration = true",
    ):
        connection.execute(statement).fetchall()
    return connection


@contextlib.contextmanager
def limited(workspace: Workspace) -> Iterator[None]:
    """Enforce the time and memory limits, even inside one SQL function call, where DuckDB checks neither.

    Raises `DeadlineError` for the time, and `InvalidArgumentError` for the memory.
    """
    too_long = DeadlineError(
        f"The query ran for longer than the limit of {workspace.timeout_sec:g} s.",
        "Filter before joining, and match times with ASOF JOIN. The setting query.timeout_sec is the limit.",
    )
    watchdog = threading.Timer(workspace.timeout_sec + _GRACE_SEC, give_up, [too_long])
    watchdog.start()
    try:
        with _growing_at_most(2 * workspace.memory_mb * 10**6):
            yield
    except duckdb.InterruptException:
        raise too_long from None
    except (duckdb.OutOfMemoryException, MemoryError):
        locked_connection.cache_clear()
        raise InvalidArgumentError(
            f"The query needs more memory than the limit of {workspace.memory_mb} MB.",
            "Name fewer columns, filter by t, or aggregate. The setting query.memory_mb is the limit.",
        ) from None
    finally:
        watchdog.cancel()


@contextlib.contextmanager
def _growing_at_most(size: int) -> Iterator[None]:
    if sys.platform != "linux":
        yield
        return
    import resource

    used = int(re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    most = used + size if soft == resource.RLIM_INFINITY else min(used + size, soft)
    resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
