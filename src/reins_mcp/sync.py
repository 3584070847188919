"""The blocking Python API: `with connect("sim") as robot: robot.move(...)`."""

from reins_mcp.api.connections import Connection, connect
from reins_mcp.api.result import Result
from reins_mcp.errors import ReinsError

__all__ = ["Connection", "ReinsError", "Result", "connect"]
