"""The server imports only part of the MCP SDK, and the rest must still be there for a plug-in."""

import subprocess
import sys

PROGRAM = """
import sys
from pydantic import BaseModel
from reins_mcp.server.sdk import import_server_side

import_server_side()
import reins_mcp.server.stdio

assert "mcp.client" not in sys.modules, "the client was imported: is sdk.py checked against this SDK version?"
assert BaseModel.model_config == {}
from mcp import Client
from mcp.server import MCPServer

print(Client.__name__, MCPServer.__name__)
"""


def test_the_client_is_imported_only_when_it_is_asked_for():
    ran = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert ran.stdout == "Client MCPServer\n", ran.stderr
