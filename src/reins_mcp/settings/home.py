"""The folder that holds everything Reins writes, and changing a file there safely."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def home_folder() -> Path:
    """`REINS_HOME`, or `~/.reins`. It is not created here."""
    return Path(os.environ.get("REINS_HOME") or "~/.reins").expanduser().absolute()


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file that only its owner can read, so that a crash leaves the old content or the new."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(home: Path, name: str, wait_sec: float) -> Iterator[None]:
    """Hold the file lock `name` against every other thread and server. A killed process releases it.

    Raises OSError if the lock cannot be made, and TimeoutError if it is not free within `wait_sec`.
    """
    import filelock  # Most runs store nothing.

    (home / "locks").mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = filelock.FileLock(home / "locks" / f"{name}.lock")
    try:
        lock.acquire(wait_sec, poll_interval=0.005)
    except filelock.Timeout:
        raise TimeoutError(errno.ETIMEDOUT, f"another server has locked the {name}") from None
    try:
        yield
    finally:
        lock.release()
