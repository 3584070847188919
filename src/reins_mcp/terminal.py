"""Asking the person at the terminal."""

import sys


def has_terminal() -> bool:
    """Whether standard input is an interactive terminal."""
    return sys.stdin is not None and sys.stdin.isatty()


def printable(text: str) -> str:
    """Escape the unprintable characters in text from the agent or the robot: they could redraw the
    terminal.
    """
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_summary(summary: str, tool: str) -> str:
    """Escape a summary for the terminal. Only a mission keeps its line breaks, which Reins itself made."""
    return "\n  ".join(map(printable, summary.split("\n") if tool == "run_mission" else [summary]))


def confirm(question: str) -> bool:
    """Ask a question on standard error, and wait for a line of input. True only for "y" or "yes"."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
