"""The checkout, and the uv that installs it."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# `uv run` names itself in UV, also when the Makefile has installed it off the PATH.
UV = Path(os.environ.get("UV") or shutil.which("uv") or "uv")


def tool_folders(folder):
    """The environment with which `uv tool install` keeps to a folder."""
    return {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
