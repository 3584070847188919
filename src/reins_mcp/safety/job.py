"""What a tool hands to the gate."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.links.writes import StopStep
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent


class Job(ABC):
    """One write or motion. The gate calls `check`, then `run`, sends `stop`, and calls `settle`."""

    intent: Intent
    timeout_sec: float = 15
    """The deadline of `run`, unless the caller gives one."""
    stop: Sequence[StopStep] = ()
    """Armed before the first write, and sent on every way out. Each step must be in the robot's spelling."""

    needs_robot = True
    """False for a job that writes nothing over the link, and so can run while that is down."""

    async def check(self) -> None:  # noqa: B027
        """Raise if the robot is not ready. Called again after a wait for approval; may renew `intent`."""

    @abstractmethod
    async def run(self, handle: Handle) -> None:
        """Do the work, and raise to fail. It is cancelled when the command is ended from outside."""

    async def settle(self, error: ReinsError | None) -> None:  # noqa: B027
        """Measure the outcome once the stop is sent. `error` ended the command; raising replaces it."""

    def report(self) -> dict[str, Any]:
        """The keys for the command's result, as things stand."""
        return {}
