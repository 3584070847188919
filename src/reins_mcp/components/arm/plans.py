"""The plans that Reins keeps. Each can be executed once."""

import secrets
from dataclasses import dataclass, field
from typing import Literal

from reins_mcp.errors import BusyError, SafetyRejectedError, not_found
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.problem import Motion, Problem

Status = Literal["ready", "reserved", "consumed"]
_NONE_MADE = (
    "This server holds no plan. A plan ends with the process that made it, as each `reins-mcp call` does: "
    "plan and execute through one running server, from an MCP client."
)


@dataclass(frozen=True)
class Plan:
    """A planned motion, with the problem and the scene revision that it was made for."""

    kind: str
    """`joint`, `pose`, `cartesian`, or `raw` for one that came as a message."""
    backend: str
    group: Group
    link: str
    """The link whose travel is described."""
    problem: Problem
    motion: Motion
    scene_revision: str
    arm: str
    """The name of the component that it is for."""
    warnings: tuple[str, ...] = ()
    id: str = field(default_factory=lambda: f"plan-{secrets.token_hex(4)}")


class Plans:
    """A store of at most `most` plans. Each is `ready`, `reserved` while it is sent, or `consumed`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._plans: dict[str, Plan] = {}
        self._status: dict[str, Status] = {}

    def __len__(self) -> int:
        return len(self._plans)

    def __contains__(self, plan_id: str) -> bool:
        return plan_id in self._plans

    def add(self, plan: Plan) -> None:
        """Keep a plan. If there are too many, the oldest used one goes, or else the oldest."""
        self._plans[plan.id], self._status[plan.id] = plan, "ready"
        if len(self._plans) > self._most:
            idle = [key for key, status in self._status.items() if status != "reserved"]
            self.discard(min(idle, key=lambda key: self._status[key] != "consumed"))

    def get(self, plan_id: str) -> Plan:
        """The plan with this id. Raises NotFoundError if it is not kept."""
        if plan_id not in self._plans:
            remedy = f"Plan again. Only the last {self._most} are kept." if self._plans else _NONE_MADE
            raise not_found("plan", plan_id[:100], (), remedy)
        return self._plans[plan_id]

    def status(self, plan_id: str) -> Status:
        """Whether the plan is ready, reserved or consumed. Raises NotFoundError if it is not kept."""
        return self._status[self.get(plan_id).id]

    def discard(self, plan_id: str) -> None:
        """Delete a plan. Raises BusyError while it is being sent to the arm."""
        if self.status(plan_id) == "reserved":
            raise BusyError(f"{plan_id} is being sent to the arm.")
        del self._plans[plan_id], self._status[plan_id]

    def require_ready(self, plan_id: str) -> None:
        """Raise SafetyRejectedError if the plan is being sent or has been used."""
        if self.status(plan_id) != "ready":
            raise SafetyRejectedError(
                f"{plan_id} has already been sent to the arm, and a plan is used once.",
                "Plan again from where the arm is now.",
                rule="plan_used",
            )

    def reserve(self, plan_id: str) -> None:
        """Mark a ready plan as being sent, so that no other command can use it."""
        self.require_ready(plan_id)
        self._status[plan_id] = "reserved"

    def settle(self, plan_id: str, *, consumed: bool) -> None:
        """End a reservation. The plan is ready again unless it was `consumed`."""
        if self._status.get(plan_id) == "reserved":
            self._status[plan_id] = "consumed" if consumed else "ready"
