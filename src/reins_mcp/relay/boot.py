"""The first code that runs beside ROS. It imports the relay from source text, so nothing is installed."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGE = "reins_relay"


class _Shipped(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = {PACKAGE: "", **{f"{PACKAGE}.{name}": text for name, text in sources.items()}}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        return importlib.util.spec_from_loader(name, self, is_package=name == PACKAGE)

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._sources[module.__name__], module.__name__, "exec"), vars(module))


def start(sources: dict[str, str], ros_version: int | None) -> None:
    """Import the relay from `sources`, the text of each module by name, and run it. It does not return."""
    if sys.version_info[:2] < (3, 8):  # noqa: UP036
        sys.exit(f"The relay needs Python 3.8 or newer, and {sys.executable} is older.")
    # ROS and its libraries log to descriptor 1, so the frames get a descriptor of their own.
    output = os.dup(1)
    os.dup2(2, 1)
    # With -c the working folder is searched first, and a file there could stand in for a ROS package.
    sys.path[:] = [folder for folder in sys.path if folder]
    sys.meta_path.insert(0, _Shipped(sources))
    importlib.import_module(f"{PACKAGE}.main").main(output, ros_version)
