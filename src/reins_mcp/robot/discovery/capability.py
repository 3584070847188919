"""A thing that the robot can do, and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from reins_mcp.errors import CapabilityUnavailableError


@dataclass(frozen=True)
class Capability:
    """Something that the robot can do, with how sure discovery is of it, and the evidence."""

    name: str
    confidence: Literal["CONFIRMED", "LIKELY", "AMBIGUOUS"]
    evidence: str
    details: Mapping[str, Any] = field(default_factory=dict)
    """Usually a `topic` and its `type`; if ambiguous, `candidates` and the `setting` to paste."""

    @classmethod
    def ambiguous(cls, name: str, setting: str, candidates: Sequence[str]) -> "Capability":
        """A capability with several candidates. `setting` is the `section.key` that would choose one."""
        section, key = setting.split(".")
        return cls(
            name,
            "AMBIGUOUS",
            f"It could be any of {', '.join(candidates[:20])}, and Reins does not guess.",
            {"candidates": list(candidates), "setting": f"{section}: {{{key}: {candidates[0]}}}"},
        )

    @property
    def is_usable(self) -> bool:
        """Whether a tool may use it: true unless it is ambiguous."""
        return self.confidence != "AMBIGUOUS"

    @property
    def topic(self) -> str:
        """The topic that provides it. Raises KeyError if `details` has none."""
        return str(self.details["topic"])

    @property
    def type(self) -> str:
        """The message type of `topic`. Raises KeyError if `details` has none."""
        return str(self.details["type"])

    def describe(self) -> dict[str, Any]:
        """Its confidence, evidence and details, for a tool's result."""
        return {"confidence": self.confidence, "evidence": self.evidence, **self.details}


@dataclass(frozen=True)
class Absent:
    """A capability that the robot lacks, and what would give it."""

    name: str
    reason: str
    remediation: str
    is_configured: bool = False
    """Whether the configuration says that it should be there."""


Finding = Capability | Absent


def require(finding: Finding) -> Capability:
    """Return a usable capability. If it is absent or ambiguous, raise CapabilityUnavailableError."""
    if isinstance(finding, Absent):
        raise CapabilityUnavailableError(finding.reason, finding.remediation, capability=finding.name)
    if not finding.is_usable:
        raise CapabilityUnavailableError(
            f"The robot's {finding.name} is ambiguous. {finding.evidence}",
            f"Ask the person to name it in the configuration, as in `{finding.details['setting']}`.",
            capability=finding.name,
            **finding.details,
        )
    return finding
