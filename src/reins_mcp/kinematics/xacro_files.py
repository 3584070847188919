"""Expanding a Xacro file without ROS.

Xacro evaluates Python expressions and keeps its state in globals. Give this only files that the user's
settings name, and run it in a process of its own.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import xacro
from xacro import substitution_args

from reins_mcp.errors import SettingsError
from reins_mcp.kinematics.packages import enclosing_package, find_package, package_name

_ADDRESS = "package://"


class _Arguments(dict[str, str]):
    """Remembers the arguments that the files declare or read."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.used: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.used.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.used.add(name)
        return super().__getitem__(name)


def expand(
    path: str, arguments: Mapping[str, str], folders: tuple[str, ...], environment: Mapping[str, str]
) -> tuple[bytes, list[str], set[str]]:
    """Return the expanded XML, the files that it was made from, and the names of the arguments that they use.

    `folders` are searched for `$(find)`. Raises `SettingsError` if the file cannot be expanded.
    """
    values = _Arguments(arguments)
    try:
        with _without_ros(Path(path), folders), patch.dict(os.environ, environment):
            text = xacro.process_file(path, mappings=values).toxml()
    except Exception as error:  # An expression can raise anything.
        defaults = {name: value for name, value in values.items() if name not in arguments}
        raise _explained(error, path, defaults) from None
    text = re.sub(f"file:/+{_ADDRESS}", _ADDRESS, text)
    return text.encode(), [path, *xacro.all_includes], values.used


@contextmanager
def _without_ros(file: Path, folders: tuple[str, ...]) -> Iterator[None]:
    """Xacro asks ROS for `$(find)`, and has no option to ask anything else.

    A package that is not here becomes a package:// address, which is an error only if Xacro reads from it:
    often it holds just a simulator's settings, or meshes that the robot can give.
    """
    own, absolute = enclosing_package(file.parent), xacro.abs_filename_spec

    def find(name: str) -> str:
        folder = own if own and package_name(own) == name else find_package(name, folders)
        return str(folder or _ADDRESS + name)

    def readable(filename: str) -> Any:
        if filename.startswith(_ADDRESS):
            package, _, inside = filename.removeprefix(_ADDRESS).partition("/")
            if (folder := find(package)).startswith(_ADDRESS):
                raise SettingsError(
                    f"It needs {inside} of the package {package}, which was not found.",
                    f"Put {package} on this machine, and list its folder or workspace in arm.package_paths.",
                    package=package,
                )
            filename = f"{folder}/{inside}"
        return absolute(filename)

    with (
        patch.object(substitution_args, "_eval_find", find),
        patch.dict(substitution_args._eval_dict, find=find),
        patch.object(xacro, "abs_filename_spec", readable),
    ):
        yield


def _explained(error: Exception, path: str, defaults: Mapping[str, str]) -> SettingsError:
    where = xacro.filestack[-1] if xacro.filestack else path
    start = f"{path} cannot be expanded" + ("." if where == path else f", at {where}.")
    cause: BaseException = error
    while inner := getattr(cause, "exc", None):
        cause = inner
    if isinstance(cause, SettingsError):
        return SettingsError(f"{start} {cause}", cause.remediation, **cause.data)
    if isinstance(cause, substitution_args.ArgException):
        return SettingsError(f"{start} The argument {cause} has no value.", f"Set arm.xacro_args.{cause}.")
    if isinstance(cause, OSError) and cause.filename:
        # Some descriptions force a choice with a default that names no file, such as the model `ur5x`.
        parts = {*Path(cause.filename).parts, *re.split(r"[/\\._]", str(cause.filename))} - {""}
        suspects = [
            f"arm.xacro_args.{name} (now {value})" for name, value in defaults.items() if value in parts
        ]
        return SettingsError(
            f"{start} {cause.filename} cannot be read: {cause.strerror}.",
            f"Set {' or '.join(suspects)}." if suspects else "Restore that file, or correct arm.xacro_args.",
        )
    if isinstance(cause, RecursionError):
        return SettingsError(f"{start} A macro or a file includes itself without end.", "Correct the file.")
    return SettingsError(
        f"{start} Xacro says: {' '.join(str(error).split()):.500}",
        "Correct the file, or set its arguments in arm.xacro_args and its variables in target.env.",
    )
