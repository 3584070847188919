"""Tokens that wait for a person, and the grants that a person has made."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from reins_mcp.errors import BusyError, InvalidArgumentError, NotFoundError, PermissionDeniedError
from reins_mcp.safety.audit import Audit
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.policy import Decision

TOKEN_LIFE_SEC = 300
MAX_GRANT_SEC = 8 * 3600
MAX_PENDING = 32
_BASIS_TOLERANCE = 0.05
# No 0, O, 1 or I: people read tokens aloud and type them.
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_START_OVER = "Call again without confirm_token to get a new one."


@dataclass
class Ticket:
    """One token, and exactly what it is good for."""

    token: str
    tool: str
    arguments: Mapping[str, Any]
    intent: Intent
    decision: Decision
    expires: float
    verdict: Literal["approved", "denied"] | None = None
    by: str = "token"
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    def is_for(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        return (self.tool, self.arguments) == (tool, arguments)

    def still_describes(self, intent: Intent) -> bool:
        before, now = self.intent.basis, intent.basis
        return (
            (self.intent.names, self.intent.kind) == (intent.names, intent.kind)
            and before.keys() == now.keys()
            and all(_alike(before[key], now[key]) for key in now)
        )


def _alike(before: float | str, now: float | str) -> bool:
    if isinstance(before, str) or isinstance(now, str):
        return before == now
    return abs(before - now) <= _BASIS_TOLERANCE


class Approvals:
    """Belongs to one gate, so a token is good for one target."""

    def __init__(self, audit: Audit, clock: Callable[[], float] = time.monotonic) -> None:
        self._audit = audit
        self._clock = clock
        self._tickets: dict[str, Ticket] = {}
        self._grants: dict[str, float] = {}

    def issue(self, tool: str, arguments: Mapping[str, Any], intent: Intent, decision: Decision) -> Ticket:
        """A ticket for this call. The same call made twice gets the same one."""
        for ticket in self._live():
            if (
                ticket.is_for(tool, arguments)
                and ticket.still_describes(intent)
                and ticket.verdict != "denied"
            ):
                return ticket
        if len(self.pending()) >= MAX_PENDING:
            raise BusyError(f"{MAX_PENDING} approvals are already pending.", "Wait for the person to answer.")
        token = "".join(secrets.choice(_ALPHABET) for _ in range(6))
        ticket = Ticket(token, tool, arguments, intent, decision, self._clock() + TOKEN_LIFE_SEC)
        self._tickets[token] = ticket
        return ticket

    def present(self, token: str, tool: str, arguments: Mapping[str, Any], intent: Intent) -> Ticket:
        """The ticket of a token, if that is still good for this very call."""
        ticket = self._find(token)
        if ticket is None:
            raise PermissionDeniedError(
                f"The token {token!r:.20} is unknown, used, void or expired.", _START_OVER
            )
        if not ticket.is_for(tool, arguments):
            raise PermissionDeniedError(f"The token {ticket.token} is for another call.", _START_OVER)
        if ticket.verdict == "denied":
            raise PermissionDeniedError("The person denied this.", "Do not try again unless they ask you to.")
        if not ticket.still_describes(intent):
            self.spend(ticket)
            raise PermissionDeniedError(
                f"The robot's situation has changed since the token {ticket.token} was issued.", _START_OVER
            )
        return ticket

    def spend(self, ticket: Ticket) -> None:
        del self._tickets[ticket.token]

    def pending(self) -> list[Ticket]:
        return [ticket for ticket in self._live() if ticket.verdict is None]

    def standing(self) -> list[Ticket]:
        """The pending tickets, and those that are approved but not yet used."""
        return [ticket for ticket in self._live() if ticket.verdict != "denied"]

    def describe(self, ticket: Ticket) -> dict[str, Any]:
        """A ticket as the operator is shown it."""
        return {
            "token": ticket.token,
            "tool": ticket.tool,
            "summary": ticket.intent.summary,
            "reason": ticket.decision.reason,
            "kind": ticket.intent.kind,
            "grantable": ticket.decision.grantable,
            "expires_in_sec": round(ticket.expires - self._clock()),
        }

    def approve(self, token: str, by: str, grant_sec: float = 0) -> None:
        """Record a person's yes, and with `grant_sec` their yes to that whole class for so long."""
        ticket = self._open_ticket(token)
        if not 0 <= grant_sec <= MAX_GRANT_SEC:
            raise InvalidArgumentError(f"A grant lasts at most {MAX_GRANT_SEC // 3600} hours.")
        if grant_sec and not ticket.decision.grantable:
            raise PermissionDeniedError("No grant can cover this command.", "Approve it by itself.")
        self._audit.require("approval", token=ticket.token, verdict="approved", by=by, grant_sec=grant_sec)
        if grant_sec:
            self._grants[ticket.intent.kind] = self._clock() + grant_sec
        ticket.verdict, ticket.by = "approved", by
        ticket.decided.set()

    def deny(self, token: str, by: str) -> None:
        """Record a person's no. It also takes back a yes that has not been used."""
        ticket = self._open_ticket(token)
        self._audit.record("approval", token=ticket.token, verdict="denied", by=by)
        ticket.verdict, ticket.by = "denied", by
        ticket.decided.set()

    def grants(self) -> dict[str, float]:
        """The seconds left of each granted class."""
        return {kind: left for kind, ends in self._grants.items() if (left := ends - self._clock()) > 0}

    def revoke_grants(self, by: str) -> None:
        self._grants.clear()
        self._audit.record("revocation", by=by)

    def void_all(self) -> None:
        """End every token and every grant."""
        for ticket in self._tickets.values():
            ticket.decided.set()
        self._tickets.clear()
        self._grants.clear()

    def _live(self) -> list[Ticket]:
        self._tickets = {token: t for token, t in self._tickets.items() if t.expires > self._clock()}
        return list(self._tickets.values())

    def _find(self, token: str) -> Ticket | None:
        return next((ticket for ticket in self._live() if ticket.token == token.strip().upper()), None)

    def _open_ticket(self, token: str) -> Ticket:
        ticket = self._find(token)
        if ticket is None or ticket.verdict == "denied":
            raise NotFoundError(f"No approval is pending for {token!r:.20}.", "It may have expired.")
        return ticket
