"""What one access key may do. Stopping is open to every key."""

from dataclasses import dataclass

from reins_mcp.errors import PermissionDeniedError
from reins_mcp.toolsets.declaring import Tool

_ASK = "Only the person who runs Reins can change what a key may do. Stopping is always allowed."


@dataclass(frozen=True)
class Access:
    """The permissions of one access key. The defaults allow everything."""

    key: str | None = None
    """The key's name, never its secret."""
    read_only: bool = False
    robots: frozenset[str] | None = None
    """The robots that the key may use, or None for all."""

    def has_robot(self, name: str) -> bool:
        """Whether the key may use the robot of this name."""
        return self.robots is None or name in self.robots

    def check_robot(self, name: str) -> None:
        """Raise PermissionDeniedError unless the key may use this robot."""
        if not self.has_robot(name):
            raise PermissionDeniedError(
                f"The key {self.key} is not for {name}.", _ASK, rule="key", value=name
            )

    def check_tool(self, tool: Tool) -> None:
        """Raise PermissionDeniedError if the key is read-only and the tool neither reads nor stops."""
        if self.read_only and tool.effect not in ("read", "stop"):
            raise PermissionDeniedError(
                f"The key {self.key} may only read.", _ASK, rule="key", value=tool.name
            )
