"""`reins-mcp approve`, `deny` and `stop`: the operator's side of a running server."""

import argparse
import re
import sys
from typing import Any

from reins_mcp.cli.servers import RunningServer, ask_all
from reins_mcp.errors import NotFoundError, PermissionDeniedError
from reins_mcp.terminal import confirm, has_terminal, printable, printable_summary

_UNIT_SEC = {"s": 1, "m": 60, "h": 3600}
_STOP_TIMEOUT_SEC = 30


def _duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([smh])", text.strip().lower())
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 10m or 1h")
    return float(match[1]) * _UNIT_SEC[match[2]]


def add_approve(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `approve`."""
    parser.add_argument("token", metavar="TOKEN", nargs="?", help="by default, each that is pending")
    parser.add_argument(
        "--for",
        dest="grant_sec",
        type=_duration,
        default=0,
        metavar="10m",
        help="also allow its whole class this long",
    )


def add_deny(parser: argparse.ArgumentParser) -> None:
    """Add the argument of `deny`."""
    parser.add_argument("token", metavar="TOKEN")


def add_stop(parser: argparse.ArgumentParser) -> None:
    """Add the option of `stop`."""
    parser.add_argument("--latch", action="store_true", help="also set the emergency stop")


def approve(args: argparse.Namespace) -> int:
    """Show each pending request and ask whether to allow it. Needs a terminal. Returns 0 if all
    were allowed.
    """
    if not has_terminal():
        raise PermissionDeniedError(
            "Approving needs a terminal.", "A person must run this, in a terminal of their own."
        )
    pending = [
        (server, ticket.get("robot", answer["target"]), ticket)
        for server, answer in ask_all({"op": "pending"})
        for ticket in answer.get("pending", ())
        if args.token is None or ticket["token"] == args.token.upper()
    ]
    if not pending:
        raise NotFoundError(
            f"No approval is pending{f' for {args.token}' if args.token else ''}.",
            "A token lasts five minutes.",
        )
    return max([_decide(*item, args.grant_sec) for item in pending])


def _decide(server: RunningServer, target: str, ticket: dict[str, Any], grant_sec: float) -> int:
    print(f"\n{ticket['token']}  {ticket['tool']} on {printable(target)}")
    print(
        f"  {printable_summary(ticket['summary'], ticket['tool'])}\n  {printable(ticket['reason'])}",
        flush=True,
    )
    question = "Allow it?"
    if grant_sec and ticket["grantable"]:
        whose = f" of {ticket['robot']}" if "robot" in ticket else ""
        question = f"Allow it, and all {printable(ticket['kind'])}{whose} for {grant_sec / 60:g} minutes?"
    elif grant_sec:
        question, grant_sec = "This cannot be approved for a period of time. Allow it once?", 0
    is_yes = confirm(question)
    request = {"op": "approve" if is_yes else "deny", "token": ticket["token"], "grant_sec": grant_sec}
    answer = server.ask(request) or {"success": False, "error": "The server has gone."}
    if not answer["success"]:
        print(printable(answer["error"]), file=sys.stderr)
        return 1
    approved = "Approved. It starts when the agent repeats its call, or at once if a program is waiting."
    print(approved if is_yes else "Denied.")
    return 0 if is_yes else 1


def deny(args: argparse.Namespace) -> int:
    """Refuse the pending request with this token. Raises NotFoundError if no server has it."""
    if not any(answer["success"] for _, answer in ask_all({"op": "deny", "token": args.token})):
        raise NotFoundError(
            f"No approval is pending for {args.token}.", "If it is already running: reins-mcp stop"
        )
    print("Denied.")
    return 0


def stop(args: argparse.Namespace) -> int:
    """Stop the robots of every running server, and print each outcome. Returns 1 if any stop failed."""
    answers = [answer for _, answer in ask_all({"op": "stop", "latch": args.latch}, _STOP_TIMEOUT_SEC)]
    # A fleet answers for each of its robots.
    for answer in [each for whole in answers for each in whole.get("robots", [whole])]:
        if not answer["success"]:
            outcome = f"NOT KNOWN TO HAVE STOPPED. {answer['error']} Use the robot's hardware stop."
        elif answer["stopped"]:
            outcome = "stopped, and measured at rest."
        else:
            outcome = "the stop was sent, but nothing measures whether the robot is at rest. Look at it."
        cancelled = f" Cancelled: {', '.join(answer['cancelled'])}." if answer.get("cancelled") else ""
        latched = " The emergency stop is set." if answer.get("latched") else ""
        print(printable(f"{answer.get('name') or answer['target']}: {outcome}{cancelled}{latched}"))
    return 0 if all(answer["success"] for answer in answers) else 1
