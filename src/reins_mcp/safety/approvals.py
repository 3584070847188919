"""Approval tokens, each for one call, and grants, which allow one class of command for a while."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from reins_mcp.errors import BusyError, InvalidArgumentError, NotFoundError, PermissionDeniedError
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.policy import Decision
from reins_mcp.safety.step import Step, digest

TOKEN_LIFE_SEC = 300
MAX_GRANT_SEC = 8 * 3600
MAX_PENDING = 32
# No 0, O, 1 or I: people read tokens aloud and type them.
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_START_OVER = "Call again without confirm_token to get a new one."


@dataclass
class Ticket:
    """A request for approval: its token, the exact call and steps that it covers, and the answer."""

    token: str
    tool: str
    arguments: Mapping[str, Any]
    steps: tuple[Step, ...]
    digest: str
    decision: Decision
    expires: float
    verdict: Literal["approved", "denied"] | None = None
    by: str = "token"
    robot: str | None = None
    """The name of each robot that it is for."""
    has_grant: bool = False
    """Whether its approval also granted its class."""
    has_robot_moved: bool = False
    """Whether another command has since moved what it would move, from the start that it shows."""
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    def is_for(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        """Whether the ticket was issued for this tool with these arguments."""
        return (self.tool, self.arguments) == (tool, arguments)

    @property
    def summary(self) -> str:
        """The text that the person approves, after the robot's name if it has one.

        A mission's overview gets no such prefix, since it names the robot of each step itself.
        """
        is_named = self.robot and not self.steps[0].is_overview
        return f"{self.robot}: " * bool(is_named) + summarize(self.steps)

    @property
    def grant_class(self) -> str:
        """The class of command that a grant made with this ticket would allow."""
        return self.steps[0].grant_class

    @property
    def is_outdated(self) -> bool:
        """Whether the robot is known to have left the start that the summary shows."""
        now = self.steps[0].read_assumptions()
        return (
            self.has_robot_moved
            if now is None
            else not self.steps[0].assumptions_hold({**self.steps[0].assumptions, **now})
        )

    @property
    def audited(self) -> dict[str, str]:
        """The fields that identify the ticket in the audit log."""
        return {"token": self.token, "tool": self.tool, "summary": self.summary}

    def still_describes(self, steps: Sequence[Step]) -> bool:
        """Whether these steps send the same writes as the ticket's, from the same starting state."""
        return self.digest == digest(steps) and self.steps[0].assumptions_hold(steps[0].assumptions)


def summarize(steps: Sequence[Step]) -> str:
    """Join the steps' summaries into one text. For a mission, return only its overview's summary."""
    if steps[0].is_overview:
        return steps[0].summary
    return " Then: ".join(step.summary for step in steps)


class Approvals:
    """The tickets and grants of one gate. A token is therefore valid for one target only."""

    def __init__(
        self, audit: Audit, clock: Callable[[], float] = time.monotonic, *, robot: str | None = None
    ) -> None:
        self._audit, self._robot = audit, robot
        self._clock = clock
        self._tickets: dict[str, Ticket] = {}
        self._shared: dict[str, Ticket] = {}
        self._grants: dict[str, float] = {}
        self._ended: list[dict[str, str]] = []
        """The tokens and grants whose end has yet to be audited."""

    def issue(
        self, tool: str, arguments: Mapping[str, Any], steps: Sequence[Step], decision: Decision
    ) -> Ticket:
        """Return a ticket for this call, reusing a live one if the same call was made before.

        Raises BusyError if `MAX_PENDING` tickets already wait for an answer.
        """
        for ticket in self._live():
            if (
                ticket.is_for(tool, arguments)
                and ticket.still_describes(steps)
                and ticket.verdict != "denied"
            ):
                return ticket
        if len(self.pending()) >= MAX_PENDING:
            raise BusyError(f"{MAX_PENDING} approvals are already pending.", "Wait for the person to answer.")
        token = "".join(secrets.choice(_ALPHABET) for _ in range(6))
        ticket = Ticket(
            token, tool, arguments, tuple(steps), digest(steps), decision, self._clock() + TOKEN_LIFE_SEC
        )
        self._tickets[token], ticket.robot = ticket, self._robot
        return ticket

    def share(self, ticket: Ticket) -> None:
        """Note another gate's ticket that has steps for this one, so that `void_all` ends it too."""
        self._shared = {token: each for token, each in self._shared.items() if each.expires > self._clock()}
        if ticket.token not in self._shared:
            self._shared[ticket.token], ticket.robot = ticket, f"{ticket.robot}, {self._robot}"

    def validate(self, token: str, tool: str, arguments: Mapping[str, Any], steps: Sequence[Step]) -> Ticket:
        """Return the token's ticket if it is still valid for this exact call and these steps.

        Raises PermissionDeniedError if it is unknown, expired, denied, for another call, or out of date. The
        ticket that is returned may not have been approved yet.
        """
        ticket = self._find(token)
        if ticket is None:
            raise PermissionDeniedError(
                f"The token {token!r:.20} is unknown, used, void or expired.", _START_OVER
            )
        if not ticket.is_for(tool, arguments):
            raise PermissionDeniedError(f"The token {ticket.token} is for another call.", _START_OVER)
        if ticket.verdict == "denied":
            raise PermissionDeniedError("The person denied this.", "Do not try again unless they ask you to.")
        if not ticket.still_describes(steps):
            self.consume(ticket)
            raise PermissionDeniedError(
                f"The robot's situation, or what this call would send, has changed since the token "
                f"{ticket.token} was issued.",
                _START_OVER,
            )
        return ticket

    def steps_for(self, token: str, tool: str, arguments: Mapping[str, Any]) -> tuple[Step, ...]:
        """The steps that a token was issued for, or with no token, those of this call's latest ticket.

        Empty if there is no such ticket, or if the token is for another call.
        """
        tickets = [self._find(token)] if token else self.usable()
        return next((t.steps for t in reversed(tickets) if t and t.is_for(tool, arguments)), ())

    def has(self, token: str) -> bool:
        """Whether this gate holds an unused, unexpired ticket with this token."""
        return self._find(token) is not None

    def consume(self, ticket: Ticket) -> None:
        """Remove a ticket, so that its token cannot be used again."""
        del self._tickets[ticket.token]

    def void_form(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Remove this call's tickets that were approved in the MCP client's form.

        Such an approval is only for the call that showed the form, and ends with it even if nothing started.
        """
        for ticket in self._live():
            if ticket.by == "form" and ticket.is_for(tool, arguments):
                self.consume(ticket)

    def pending(self) -> list[Ticket]:
        """The unexpired tickets that nobody has approved or denied yet."""
        return [ticket for ticket in self._live() if ticket.verdict is None]

    def usable(self) -> list[Ticket]:
        """The pending tickets, and those that are approved but not yet used."""
        return [ticket for ticket in self._live() if ticket.verdict != "denied"]

    def describe(self, ticket: Ticket) -> dict[str, Any]:
        """A ticket as JSON data, for the operator's console and commands."""
        return {
            "token": ticket.token,
            "tool": ticket.tool,
            **({"robot": ticket.robot} if ticket.robot else {}),
            "summary": ticket.summary,
            "reason": ticket.decision.reason,
            "kind": ticket.grant_class,
            "grantable": ticket.decision.grantable,
            "expires_in_sec": round(ticket.expires - self._clock()),
            "needs_person": ticket.decision.needs == "person",
            "outdated": ticket.is_outdated,
        }

    def approve(self, token: str, by: str, grant_sec: float = 0) -> None:
        """Record a person's approval. With `grant_sec`, also allow its class of command for that long.

        Raises NotFoundError for an unknown or denied token, InvalidArgumentError for a grant over
        `MAX_GRANT_SEC`, and PermissionDeniedError if no grant may cover the command.
        """
        ticket = self._open_ticket(token)
        if not 0 <= grant_sec <= MAX_GRANT_SEC:
            raise InvalidArgumentError(f"A grant lasts at most {MAX_GRANT_SEC // 3600} hours.")
        if grant_sec and not ticket.decision.grantable:
            raise PermissionDeniedError(
                "This command cannot be approved for a period of time.",
                "Approve it once, without a duration.",
            )
        self._audit.require("approval", **ticket.audited, verdict="approved", by=by, grant_sec=grant_sec)
        if grant_sec:
            ticket.has_grant = True
            self._grants[ticket.grant_class] = self._clock() + grant_sec
        ticket.verdict, ticket.by = "approved", by
        ticket.decided.set()

    def deny(self, token: str, by: str) -> None:
        """Record a person's refusal. This also withdraws an unused approval, and the grant made with it."""
        ticket = self._open_ticket(token)
        self._audit.record("approval", **ticket.audited, verdict="denied", by=by)
        if ticket.has_grant and ticket.grant_class in self.grants():
            del self._grants[ticket.grant_class]
            self._audit.record("revocation", by=by, kind=ticket.grant_class)
        ticket.verdict, ticket.by = "denied", by
        ticket.decided.set()

    def grants(self) -> dict[str, float]:
        """The seconds that each grant has left, by class of command. Expired grants are removed."""
        left = {kind: ends - self._clock() for kind, ends in self._grants.items()}
        for kind in [kind for kind, seconds in left.items() if seconds <= 0]:
            del self._grants[kind], left[kind]
            self._audit.record("expiry", kind=kind)
        return left

    def revoke_grants(self, by: str) -> None:
        """End every grant, and write to the audit log who did so."""
        self._grants.clear()
        self._audit.record("revocation", by=by)

    def note_motion(self, step: Step) -> None:
        """Before a step runs, mark the tickets that its motion may make out of date.

        Those are the tickets that assume a starting position and move one of the same components.
        """
        moved = {component.name for component in step.moved}
        for ticket in self._tickets.values():
            has_start = any(not isinstance(value, str) for value in ticket.steps[0].assumptions.values())
            if has_start and moved & {each.name for its in ticket.steps for each in its.moved}:
                ticket.has_robot_moved = True

    def void_all(self) -> None:
        """End every token and every grant. The audit entries are written later, so as not to delay a stop."""
        self._ended += [{"kind": kind} for kind in self._grants]
        for ticket in (*self._tickets.values(), *self._shared.values()):
            ticket.expires = -math.inf
            ticket.decided.set()
        self._grants.clear()

    def _live(self) -> list[Ticket]:
        for ticket in [ticket for ticket in self._tickets.values() if ticket.expires <= self._clock()]:
            self.consume(ticket)
            self._ended += [ticket.audited] * (ticket.verdict != "denied")
        while self._ended:
            self._audit.record("expiry", **self._ended.pop(0))
        return list(self._tickets.values())

    def _find(self, token: str) -> Ticket | None:
        return next((ticket for ticket in self._live() if ticket.token == token.strip().upper()), None)

    def _open_ticket(self, token: str) -> Ticket:
        ticket = self._find(token)
        if ticket is None or ticket.verdict == "denied":
            raise NotFoundError(f"No approval is pending for {token!r:.20}.", "It may have expired.")
        return ticket
