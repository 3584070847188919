"""The folder that holds everything Reins writes."""

import os
from pathlib import Path


def home_folder() -> Path:
    """`REINS_HOME`, or `~/.reins`. It is not created here."""
    return Path(os.environ.get("REINS_HOME") or "~/.reins").expanduser().absolute()


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file that only its owner can read, so that a crash leaves the old content or the new."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
