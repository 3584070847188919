"""Finding the file of a mesh that a URDF names."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from reins_mcp.errors import SettingsError
from reins_mcp.kinematics.packages import find_package, package_folders

_IN_PACKAGE = re.compile(r"(?:(?:package|model)://([^/]+)|(?:file:/+)?\$\(find ([^/)]+)\))/+(.*)")
# A robot's own description names files by where they are installed on the robot.
_INSTALLED = re.compile(r".*/share/([^/]+)/+(.*)")


def find_mesh(filename: str, folders: tuple[str, ...]) -> Path | None:
    """Find a mesh in its package, at its path, or as a `copy_name` file in one of the folders; else None."""
    with suppress(SettingsError):  # `why_missing` reports it.
        if original := _first_file(_originals(filename, folders)):
            return original
    return _first_file(Path(folder) / copy_name(filename) for folder in folders)


def why_missing(filename: str, folders: tuple[str, ...]) -> str | None:
    """Return a phrase on why a mesh's package did not have it, or None if the name has no package."""
    if not (address := _address(filename)):
        return None
    package, inside = address
    try:
        folder = find_package(package, folders)
    except SettingsError as error:
        return str(error).rstrip(".").replace("The", "the", 1)
    return (
        f"{folder} has no {inside}" if folder else f"the package {package} is in no folder that was searched"
    )


def copy_name(filename: str) -> str:
    """Return the file name for a local copy of a mesh: a hash of its name in the URDF, and its suffix."""
    return hashlib.sha256(filename.encode()).hexdigest() + PurePosixPath(filename).suffix[:8]


def _originals(filename: str, folders: tuple[str, ...]) -> Iterator[Path]:
    if not _IN_PACKAGE.fullmatch(filename):
        scheme, _, rest = filename.rpartition("://")
        path = Path(unquote(rest) if scheme else rest)
        yield from [path] if path.is_absolute() else (Path(folder) / path for folder in folders)
    if address := _address(filename):
        package, inside = address
        for folder in package_folders(package, folders):
            yield from (folder / inside, folder / unquote(inside))


def _address(filename: str) -> tuple[str, str] | None:
    """The package that holds the file, and its path there."""
    if match := _IN_PACKAGE.fullmatch(filename):
        return match[1] or match[2], match[3]
    return (match[1], match[2]) if (match := _INSTALLED.fullmatch(filename)) else None


def _first_file(paths: Iterable[Path]) -> Path | None:
    return next(filter(os.path.isfile, paths), None)
