"""The result of one health check, as `preflight` reports it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

Status = Literal["pass", "warn", "fail", "skip"]


@dataclass(frozen=True)
class Finding:
    """A check's status, a sentence on what it saw, and what to do about a warning or a failure."""

    status: Status
    detail: str
    remediation: str | None = None

    @classmethod
    def worst(cls, findings: Sequence[Self]) -> Self:
        """The most severe of some findings, to report one check of several components."""
        return min(findings, key=lambda finding: ("fail", "warn", "skip", "pass").index(finding.status))

    @classmethod
    def passed(cls, detail: str) -> Self:
        """For a check that found nothing wrong."""
        return cls("pass", detail)

    @classmethod
    def skipped(cls, detail: str) -> Self:
        """For a check that does not apply to this robot."""
        return cls("skip", detail)

    @classmethod
    def warning(cls, detail: str, remediation: str) -> Self:
        """For a problem that still lets `preflight` call the robot ready."""
        return cls("warn", detail, remediation)

    @classmethod
    def failure(cls, detail: str, remediation: str) -> Self:
        """For a problem that makes `preflight` call the robot not ready."""
        return cls("fail", detail, remediation)
