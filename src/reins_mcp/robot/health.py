"""What a check finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

Status = Literal["pass", "warn", "fail", "skip"]


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    remediation: str | None = None

    @classmethod
    def worst(cls, findings: Sequence[Self]) -> Self:
        """One finding for the same check of several components."""
        return min(findings, key=lambda finding: ("fail", "warn", "skip", "pass").index(finding.status))

    @classmethod
    def passed(cls, detail: str) -> Self:
        return cls("pass", detail)

    @classmethod
    def skipped(cls, detail: str) -> Self:
        """For a check that does not apply to this robot."""
        return cls("skip", detail)

    @classmethod
    def warning(cls, detail: str, remediation: str) -> Self:
        return cls("warn", detail, remediation)

    @classmethod
    def failure(cls, detail: str, remediation: str) -> Self:
        return cls("fail", detail, remediation)
