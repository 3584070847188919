"""Finding a ROS package by its name, in source trees and install spaces, without ROS."""

import functools
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from reins_mcp.errors import SettingsError

MAX_FOLDERS = 10_000
_RESCAN_SEC = 10
_VARIABLES = ("AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH", "COLCON_PREFIX_PATH", "CMAKE_PREFIX_PATH")
_INSTALL_SPACES = ("", "install", "install_isolated")
_IGNORE_MARKERS = {"AMENT_IGNORE", "CATKIN_IGNORE", "COLCON_IGNORE"}


def search_folders(
    package_paths: Sequence[str], files: Iterable[str], setup: str | None, environment: Mapping[str, str]
) -> tuple[str, ...]:
    """Return the folders in which to look for ROS packages, in order.

    `files` are the paths of the robot's description files, and `setup` is a workspace's setup file.
    """
    beside = [Path(file).parent for file in files]
    folders = [*map(Path, package_paths), *beside]
    folders += [tree for folder in (*beside, *map(Path, package_paths)) for tree in _trees_around(folder)]
    if setup:
        # A workspace's setup file is in its `install` or `devel`.
        folders += Path(setup).expanduser().parents[:2]
    for variable in _VARIABLES:
        folders += map(Path, filter(None, environment.get(variable, "").split(os.pathsep)))
    folders += sorted(Path("/opt/ros").glob("*"))
    return tuple(dict.fromkeys(map(str, folders)))


def package_folders(name: str, folders: Sequence[str]) -> Iterator[Path]:
    """Yield the folders that may be the named package, the most likely first.

    Raises `SettingsError` if the search reaches a source tree that has two packages of this name.
    """
    roots = [Path(folder) for folder in folders]
    yield from (root for root in roots if package_name(root) == name)
    for root in roots:
        yield from _named(name, _places_in(root, name))
        sources = _source_packages(root, time.monotonic() // _RESCAN_SEC).get(name, [])
        if len(sources) > 1:
            raise SettingsError(
                f"The package {name} is in both {sources[0]} and {sources[1]}.",
                "List the folder of the right one in arm.package_paths.",
            )
        yield from sources
        above = [parent for parent in (root, *root.parents) if parent.name == name]
        yield from _named(name, above + [parent / name for parent in root.parents[:3]])


def find_package(name: str, folders: Sequence[str]) -> Path | None:
    """Return a package's folder, or None.

    A folder without a package.xml is the last choice, because a devel space has one for every package.
    """
    unmarked = None
    for folder in package_folders(name, folders):
        if package_name(folder):
            return folder
        unmarked = unmarked or folder
    return unmarked


def package_name(folder: Path) -> str | None:
    """The name in the folder's package.xml, if it has one that can be read."""
    with suppress(OSError, ElementTree.ParseError, LookupError, ValueError):
        return ElementTree.parse(folder / "package.xml").findtext("{*}name", "").strip() or None
    return None


def enclosing_package(folder: Path) -> Path | None:
    """Return the nearest folder at or above this one that has a readable package.xml, or None."""
    return next((each for each in (folder, *folder.parents) if package_name(each)), None)


def _trees_around(folder: Path) -> list[Path]:
    """Where the other packages of its workspace are, for a folder that is in a package."""
    if not (package := enclosing_package(Path(os.path.normpath(folder)))):
        return []
    if package.parent.name == "share":
        prefix = package.parent.parent
        return [package, prefix.parent if prefix.name == package.name else prefix]
    source = next((parent for parent in package.parents if parent.name == "src"), None)
    installed = [source.parent / space for space in _INSTALL_SPACES if space] if source else []
    return [package, package.parent, *filter(None, [source]), *filter(os.path.isdir, installed)]


def _places_in(root: Path, name: str) -> list[Path]:
    """Where the package is if `root` holds it, or is a workspace or a merged or isolated install space."""
    places = [root / name]
    for space in _INSTALL_SPACES:
        places += [root / space / "share" / name, root / space / name / "share" / name]
    return [*places, root / "src" / name]


def _named(name: str, places: Iterable[Path]) -> Iterator[Path]:
    """Those that exist, unless their package.xml gives another name."""
    return (place for place in filter(os.path.isdir, places) if package_name(place) in (name, None))


@functools.lru_cache(maxsize=64)
def _source_packages(root: Path, _period: float) -> dict[str, list[Path]]:
    """The packages below `root` by name. Like a build tool, this passes over hidden and ignored folders."""
    found: dict[str, list[Path]] = {}
    waiting, seen = deque([root]), set[str]()
    while waiting and len(seen) < MAX_FOLDERS:
        folder = waiting.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        with suppress(OSError), os.scandir(folder) as listing:
            is_folder = {entry.name: os.path.isdir(entry) for entry in listing}  # noqa: PTH112
            if folder != root and not _IGNORE_MARKERS.isdisjoint(is_folder):
                continue
            if "package.xml" in is_folder and (name := package_name(folder)):
                found.setdefault(name, []).append(folder)
            elif ".catkin" in is_folder:
                # A devel space lists its source folders here, and an install space lists none.
                waiting += map(Path, filter(None, os.fsdecode((folder / ".catkin").read_bytes()).split(";")))
            elif not _is_prefix(is_folder):
                waiting += (folder / each for each in sorted(is_folder) if is_folder[each] and each[0] != ".")
    return {name: _sources_first(copies) for name, copies in found.items()}


def _is_prefix(is_folder: Mapping[str, bool]) -> bool:
    """Whether a folder with these entries is like /usr, where packages are only in `share`, by name."""
    return all(is_folder.get(name) for name in ("bin", "lib", "share"))


def _sources_first(copies: list[Path]) -> list[Path]:
    """An installed copy beside its source is not a second package."""
    return [copy for copy in copies if copy.parent.name != "share"] or copies
