"""Asking the person at the terminal."""

import sys


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def printable(text: str) -> str:
    """Text from the agent or the robot, with what could redraw the terminal spelt out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_summary(summary: str, tool: str) -> str:
    """A mission has a line for each step. Reins breaks those lines itself, and allows no others."""
    return "\n  ".join(map(printable, summary.split("\n") if tool == "run_mission" else [summary]))


def confirm(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
