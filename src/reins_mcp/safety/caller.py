"""Who asks the gate for something."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from reins_mcp.safety.approvals import Ticket

Ask = Callable[[Ticket], Awaitable[bool]]


@dataclass(frozen=True)
class Caller:
    """One call of a tool."""

    tool: str
    arguments: Mapping[str, Any]
    """What a token is bound to."""
    confirm_token: str | None = None
    timeout_sec: float | None = None
    ask: Ask | None = None
    """Puts a ticket to a person, where the model cannot answer. True only for their yes."""
    began: float = field(default_factory=time.monotonic)
    key: str | None = None
    """The name of the access key that it came with."""

    @property
    def audited(self) -> dict[str, Any]:
        """Its keys in the audit log's `intent`."""
        return {"arguments": self.arguments, **({"key": self.key} if self.key else {})}
