"""Judges a record by the seven rules of the gate. It imports nothing of Reins, so it shares no mistake."""

from tests.rules.judge import approval, ownership, reporting, stopping
from tests.rules.judge.history import History

RULES = {
    1: "One owner",
    2: "The caller never writes the stop",
    3: "What was approved is what runs",
    4: "The lease proves supervision",
    5: "The emergency stop is watched",
    6: "An owed stop stays owed",
    7: "No news is not good news",
}


def judge(record):
    """Every breach, earliest first."""
    history = History(record)
    checks = (*ownership.CHECKS, *approval.CHECKS, *stopping.CHECKS, *reporting.CHECKS)
    return sorted(breach for check in checks for breach in check(history))
