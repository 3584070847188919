"""Where a query keeps its files, and its limits. The server imports this, so it needs no DuckDB."""

from dataclasses import dataclass
from pathlib import Path

MAX_SQL_CHARS = 20_000
MAX_RECORDINGS = 16


@dataclass(frozen=True)
class Workspace:
    """The cache folder, one query's limits on time and memory, and the cache's size limit."""

    folder: Path
    timeout_sec: float
    memory_mb: int
    cache_mb: int
