"""Commands: each operation that takes time has an id, a state and one result."""

import asyncio
import secrets
from collections.abc import Callable
from enum import StrEnum, auto
from typing import Any
from weakref import WeakKeyDictionary

from reins_mcp.errors import BusyError, ReinsError, not_found

MAX_ACTIVE = 16
_MAX_KEPT = 200


class State(StrEnum):
    """The `state` of a command, or of a mission's step, in a tool's result."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    RECEIVED = auto()
    VALIDATING = auto()
    SAFETY_CHECK = auto()
    AWAITING_APPROVAL = auto()
    PLANNING = auto()
    EXECUTING = auto()
    MONITORING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    TIMEOUT = auto()
    CANCELLED = auto()
    SAFETY_STOP = auto()
    REJECTED = auto()
    SAFETY_REJECTED = auto()
    CAPABILITY_UNAVAILABLE = auto()
    NOT_RUN = auto()
    """The state of a mission's step whose turn has not come."""


_REFUSALS = {
    "PENDING_CONFIRMATION": State.AWAITING_APPROVAL,
    "SAFETY_REJECTED": State.SAFETY_REJECTED,
    "PERMISSION_DENIED": State.SAFETY_REJECTED,
    "CAPABILITY_UNAVAILABLE": State.CAPABILITY_UNAVAILABLE,
    "CANCELLED": State.CANCELLED,
}
_ENDINGS = {"TIMEOUT": State.TIMEOUT, "CANCELLED": State.CANCELLED, "SAFETY_STOP": State.SAFETY_STOP}


def refusal_state(error: ReinsError) -> State:
    """The state for a command that this error kept from starting."""
    return _REFUSALS.get(error.code, State.REJECTED)


def ending_state(error: ReinsError | None) -> State:
    """The final state for a command that ran and ended with this error, or with none."""
    return _ENDINGS.get(error.code, State.FAILED) if error else State.SUCCEEDED


class Command:
    """One running or finished operation. `report` supplies the tool's own keys for its result."""

    def __init__(self, tool: str, summary: str, report: Callable[[], dict[str, Any]]) -> None:
        self.id = f"{tool}-{secrets.token_hex(4)}"
        self.tool = tool
        self.summary = summary
        self.state = State.SAFETY_CHECK
        self.progress = 0.0
        self.progress_message: str | None = None
        self.ending: asyncio.Future[ReinsError | None] = asyncio.get_running_loop().create_future()
        """Resolved as soon as the command may write no more, with the reason unless its work is complete."""
        self.done = asyncio.Event()
        """Set once its stop is sent and its outcome measured."""
        self.only_listens = False
        """True for a recording, which a stop leaves running: it is the evidence of what went wrong."""
        self.while_latched = False
        """True for a command that the emergency stop allows."""
        self.picture: bytes | None = None
        """A PNG that goes with the result."""
        self.step_pictures: list[tuple[bytes, str]] = []
        """The pictures of its steps, each with its MIME type."""
        self.recording: dict[str, Any] = {}
        """The flight recorder's keys of its result. They may change after it is done."""
        self._turn = (0, 1)
        self._report = report
        self._result: dict[str, Any] | None = None

    def end(self, reason: ReinsError | None) -> None:
        """Forbid the command any further write, at once. None means success. Only the first call counts."""
        if not self.ending.done():
            self.ending.set_result(reason)

    def begin_step(self, index: int, count: int) -> None:
        """Reset the progress for the step at `index`, counted from 0, of `count` steps."""
        self._turn = (index, count)
        self.set_progress(0, None)

    def set_progress(self, fraction: float, message: str | None) -> None:
        """Update the command's progress from `fraction`, the part of the current step done (0 to 1)."""
        index, count = self._turn
        self.progress = (index + min(max(fraction, 0.0), 1.0)) / count
        turn = f"Step {index + 1} of {count}" if count > 1 else None
        self.progress_message = ": ".join(filter(None, (turn, message))) or None

    def finish(self, error: ReinsError | None) -> None:
        """Set the final state, store the result, and set `done`."""
        self.state = ending_state(error)
        try:
            figures = self._report()
        finally:
            self._report = dict
            self.done.set()
        outcome = {**figures, **error.result()} if error else {"success": True, **figures}
        self._result = {"success": error is None, **outcome}

    def result(self) -> dict[str, Any]:
        """The command as a tool's result: its outcome if it is done, and otherwise its progress."""
        identity = {"command_id": self.id, "state": self.state, "done": self.done.is_set(), **self.recording}
        if self._result is not None:
            return {**self._result, **identity}
        return {
            "success": not self.done.is_set(),
            **self._report(),
            "progress": round(self.progress, 3),
            **identity,
        }

    def describe(self) -> dict[str, Any]:
        """The id, tool, summary, state and progress, for a list of commands."""
        return {
            "command_id": self.id,
            "tool": self.tool,
            "summary": self.summary,
            "state": self.state,
            "progress": round(self.progress, 3),
        }


class Commands:
    """The running commands and the latest finished ones."""

    def __init__(self) -> None:
        self._commands: dict[str, Command] = {}
        self._held: WeakKeyDictionary[Command, frozenset[str]] = WeakKeyDictionary()

    def active(self) -> list[Command]:
        """The commands that are not done, including those whose stop is still being sent or measured."""
        return [command for command in self._commands.values() if not command.done.is_set()]

    def get(self, command_id: str) -> Command:
        """The command with this id. Raises NotFoundError if it is unknown or no longer kept."""
        if command_id not in self._commands:
            raise not_found("command", command_id, self._commands, "get_state lists the active commands.")
        return self._commands[command_id]

    def latest(self) -> Command:
        """The command that started last. Raises NotFoundError if there has been none."""
        return self.get(next(reversed(self._commands), "latest"))

    def __contains__(self, command_id: str) -> bool:
        return command_id in self._commands

    def held_by(self, command: Command) -> frozenset[str]:
        """The resources of this robot that a command has reserved."""
        return self._held[command]

    def is_using(self, resources: frozenset[str]) -> bool:
        """Whether an active command has reserved any of these resources."""
        return any(self._held[command] & resources for command in self.active())

    def check_free(self, resources: frozenset[str]) -> None:
        """Raise BusyError if an active command has one of these resources, or `MAX_ACTIVE` are running."""
        active = self.active()
        for command in active:
            if shared := self._held[command] & resources:
                raise BusyError(f"The command {command.id} is using {max(shared)}.", busy_with=command.id)
        if len(active) >= MAX_ACTIVE:
            raise BusyError(f"{MAX_ACTIVE} commands are already running.")

    def add(self, command: Command, held: frozenset[str] = frozenset()) -> None:
        """Register a command with the resources that it reserves. The oldest finished one may be dropped."""
        self._commands[command.id], self._held[command] = command, held
        if len(self._commands) > _MAX_KEPT:
            del self._commands[next(key for key, old in self._commands.items() if old.done.is_set())]
