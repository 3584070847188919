"""The errors that a user can meet. Each class is one `error_code` of a tool's result.

ReinsError                      INTERNAL_ERROR
├── InvalidArgumentError        INVALID_ARGUMENT
│   └── SettingsError
├── NotFoundError               NOT_FOUND
├── CapabilityUnavailableError  CAPABILITY_UNAVAILABLE
├── UnreachableError            ROBOT_UNREACHABLE
├── NotReadyError               ROBOT_NOT_READY
├── SensorStaleError            SENSOR_STALE
├── TransformError              TF_UNAVAILABLE
├── PermissionDeniedError       PERMISSION_DENIED
├── SafetyRejectedError         SAFETY_REJECTED
├── PendingConfirmationError    PENDING_CONFIRMATION
├── BusyError                   BUSY
├── DeadlineError               TIMEOUT
├── CommandCancelledError       CANCELLED
├── SafetyStopError             SAFETY_STOP
├── NoSolutionError             NO_SOLUTION
└── RobotError                  ROBOT_ERROR
"""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar


class ReinsError(Exception):
    """The root of Reins' errors. It has a message, a `remediation`, and extra result keys in `data`.

    Raised directly, it means a fault inside Reins.
    """

    code: ClassVar[str] = "INTERNAL_ERROR"
    default_remediation: ClassVar[str] = "This is a fault in Reins. The server's log has the details."

    def __init__(self, message: str, remediation: str | None = None, /, **data: Any) -> None:
        super().__init__(message)
        self.remediation = remediation or self.default_remediation
        self.data = data

    @property
    def rule(self) -> str | None:
        """The setting or the fixed rule that refused the call, if one did."""
        return self.data.get("rule")

    @property
    def value(self) -> Any:
        """The value that was requested or measured and broke `rule`, or None."""
        return self.data.get("value")

    @property
    def limit(self) -> Any:
        """The limit or the range that `rule` allows, or None."""
        return self.data.get("limit")

    def result(self) -> dict[str, Any]:
        """The failure as a tool's result."""
        return {
            "success": False,
            "error_code": self.code,
            "error": str(self),
            "remediation": self.remediation,
            **self.data,
        }


class InvalidArgumentError(ReinsError):
    """An argument has the wrong form or value, or does not fit the others."""

    code = "INVALID_ARGUMENT"
    default_remediation = "Correct the argument and call again."


class SettingsError(InvalidArgumentError):
    """A setting is invalid, or names a file that cannot be used."""

    default_remediation = "Correct the setting and start Reins again."


class NotFoundError(ReinsError):
    """The named thing, such as a topic, a parameter or a command, does not exist."""

    code = "NOT_FOUND"
    default_remediation = "Check the name."


class CapabilityUnavailableError(ReinsError):
    """The robot lacks what the call needs, or has several candidates and none is chosen."""

    code = "CAPABILITY_UNAVAILABLE"
    default_remediation = "Call get_capabilities to see what this robot offers."


class UnreachableError(ReinsError):
    """Reins cannot connect to the robot, or has lost the connection."""

    code = "ROBOT_UNREACHABLE"
    default_remediation = "Check that the robot is on and that --target names it. Reins keeps reconnecting."


class NotReadyError(ReinsError):
    """Something that the call needs is not ready, such as a paused simulation or a stopped controller."""

    code = "ROBOT_NOT_READY"
    default_remediation = "Call again when the robot is ready."


class SensorStaleError(ReinsError):
    """A sensor's data is missing, too old or malformed."""

    code = "SENSOR_STALE"
    default_remediation = "Check that the sensor's driver is running and publishing."


class TransformError(ReinsError):
    """TF does not connect two frames, or a transform between them is too old."""

    code = "TF_UNAVAILABLE"
    default_remediation = "Check that the nodes that publish these frames are running."


class PermissionDeniedError(ReinsError):
    """The mode, the caller's key or a person forbids the call, or its token is not valid."""

    code = "PERMISSION_DENIED"
    default_remediation = "Only the person who runs Reins can allow this."


class SafetyRejectedError(ReinsError):
    """A write was refused. `rule`, `value` and `limit` say why, as data."""

    code = "SAFETY_REJECTED"
    default_remediation = "Ask for less. No argument widens a limit; only the configuration does."


class PendingConfirmationError(ReinsError):
    """Nothing was done, because the call needs approval. `data` has `confirm_token` and `summary`."""

    code = "PENDING_CONFIRMATION"


class BusyError(ReinsError):
    """Another command or node is using what the call needs, or too much is already under way."""

    code = "BUSY"
    default_remediation = "Wait for the running command, or cancel it."


class DeadlineError(ReinsError):
    """A command or a request did not finish in the time allowed."""

    code = "TIMEOUT"
    default_remediation = "Check the robot's state before trying again."


class CommandCancelledError(ReinsError):
    """A command was cancelled or stopped before it finished."""

    code = "CANCELLED"
    default_remediation = "Nothing resumes by itself. Check the robot's state before a new command."


class SafetyStopError(ReinsError):
    """A running command was ended by a monitor. `stop_reason` names which."""

    code = "SAFETY_STOP"
    default_remediation = "Remove the cause and check the robot's state before a new command."


class NoSolutionError(ReinsError):
    """A search, such as for a path, an arm's pose or a loop's gains, found no solution."""

    code = "NO_SOLUTION"
    default_remediation = "Change the goal or its constraints."


class RobotError(ReinsError):
    """The robot reported a failure, sent something unusable, or did not do what was commanded."""

    code = "ROBOT_ERROR"
    default_remediation = "The robot's own log may say more."


@contextmanager
def as_safety_stop() -> Iterator[None]:
    """Re-raise a ReinsError from the block as SafetyStopError, so that a check can serve as a monitor."""
    try:
        yield
    except SafetyStopError:
        raise
    except ReinsError as error:
        data = {"stop_reason": error.code.lower(), **error.data}
        raise SafetyStopError(str(error), error.remediation, **data) from error


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """The known names that `name` most resembles, best first, also across namespaces and letter case."""
    by_spelling = {candidate.lower(): candidate for candidate in known}
    spelling = name.lower()[:200]
    leaf = "/" + spelling.rpartition("/")[2]
    close = difflib.get_close_matches(spelling, by_spelling, n=3, cutoff=0.6)
    same_leaf = [candidate for candidate in by_spelling if candidate.endswith(leaf)]
    return [by_spelling[match] for match in dict.fromkeys(same_leaf[:3] + close)][:4]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean X or Y?" with the nearest known names, or "" if none is close."""
    matches = nearest(name, known)
    return f" Did you mean {' or '.join(matches)}?" if matches else ""


def not_found(kind: str, name: str, known: Iterable[str], remediation: str) -> NotFoundError:
    """The error for a misspelt name, offering the nearest real ones."""
    names = list(known)
    return NotFoundError(
        f"There is no {kind} {name}.{did_you_mean(name, names)}",
        remediation,
        suggestions=nearest(name, names),
    )
