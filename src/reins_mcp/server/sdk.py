"""Importing only as much of the MCP SDK as a server needs."""

import importlib
import importlib.util
import sys
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel

# In another version, the SDK's modules may need each other in an order that only its `__init__` gives.
_CHECKED_VERSION = "2.4."


def import_server_side() -> None:
    """Import the SDK's low-level server, without its client, and without building models that go unused.

    That shortens the start and saves memory. Whatever is left out is still imported or built when it is
    first used.
    """
    if "mcp" in sys.modules or not version("mcp").startswith(_CHECKED_VERSION):
        return
    _defer_init("mcp")
    _defer_init("mcp.server")
    BaseModel.model_config["defer_build"] = True
    try:
        importlib.import_module("mcp.server.lowlevel")
    finally:
        del BaseModel.model_config["defer_build"]


def _defer_init(package: str) -> None:
    """Make a package's modules importable, and run its `__init__` only when a name from it is needed."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.loader
    module, loader = importlib.util.module_from_spec(spec), spec.loader

    def run_init(name: str) -> Any:
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = run_init
    sys.modules[package] = module
    parent, _, name = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], name, module)
