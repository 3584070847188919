"""Reading a mesh that a URDF names, on the robot. No other kind of file is given out."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote

from .frames import RelayError

MAX_BYTES = 32 * 2**20
_SUFFIXES = (".stl", ".dae", ".obj", ".ply", ".glb")


def read(filename: str, ros_version: int) -> bytes:
    """Return a mesh by its `package://`, `file://` or absolute path. Raises RelayError if missing
    or too big.
    """
    scheme, _, rest = filename.rpartition("://")
    if scheme == "package":
        package, _, inside = rest.partition("/")
        paths = [folder / inside for folder in _package_folders(package, ros_version)]
    else:
        paths = [Path(unquote(rest))] if scheme == "file" else [Path(filename)]
    for path in paths:
        if path.is_absolute() and path.resolve().suffix.lower() in _SUFFIXES and path.is_file():
            if path.stat().st_size > MAX_BYTES:
                raise RelayError(f"{filename} is over the limit of {MAX_BYTES} bytes.")
            return path.read_bytes()
    raise RelayError(f"The robot has no mesh {filename}.")


def _package_folders(package: str, ros_version: int) -> list[Path]:
    if ros_version == 2:
        return [
            Path(prefix, "share", package) for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(":")
        ]
    import rospkg

    try:
        return [Path(rospkg.RosPack().get_path(package))]
    except rospkg.ResourceNotFound:
        return []
