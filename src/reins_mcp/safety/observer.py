"""What the gate tells the flight recorder."""

from collections.abc import Mapping, Sequence
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.links.writes import StopStep, Write
from reins_mcp.safety.commands import Command
from reins_mcp.safety.step import Step


class Observer:
    """Receives one gate's events. An override must neither wait nor raise. By default each does nothing."""

    def command_began(self, command: Command, steps: Sequence[Step], gate_count: int) -> None:
        """A command was admitted. `steps` are all of its steps, also those for other robots' gates."""

    def step_began(self, command: Command, step: Step) -> None:
        """One of this robot's steps is about to run."""

    def writing(self, command: Command, step: Step, write: Write) -> None:
        """A write has passed every check, and is being handed to the link."""

    def stopping(self, steps: Sequence[StopStep]) -> None:
        """A stop is being handed to the link, whoever asked for it."""

    def stop_failed(self, error: ReinsError) -> None:
        """A stop was not delivered. The link will try to send it again."""

    def audited(self, entry: Mapping[str, Any]) -> None:
        """An entry went into the audit log. It may hold a token."""

    def command_finished(self, command: Command) -> None:
        """A command is done: its stop was sent and its outcome measured."""
