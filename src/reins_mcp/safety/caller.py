"""The tool call on whose behalf a command is submitted to the gate."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from reins_mcp.safety.approvals import Ticket

Ask = Callable[[Ticket], Awaitable[bool]]


@dataclass(frozen=True)
class Caller:
    """One call of a tool: its arguments, its token, its deadline, and a way to ask for approval."""

    tool: str
    arguments: Mapping[str, Any]
    """The tool's arguments. A token is valid only for the same ones."""
    confirm_token: str | None = None
    timeout_sec: float | None = None
    ask: Ask | None = None
    """Asks a person to approve a ticket, in a form that the model cannot answer. True if they do."""
    began: float = field(default_factory=time.monotonic)
    key: str | None = None
    """The name of the access key that it came with."""

    @property
    def audited(self) -> dict[str, Any]:
        """The fields that describe this call in the audit log's `intent` entry."""
        return {"arguments": self.arguments, **({"key": self.key} if self.key else {})}
