"""Timing how long a base has been driven without making progress."""

import time


class ProgressTimer:
    """The seconds since the last progress, by the robot's clock or by this machine's, whichever is less.

    A slow simulation needs its own time to move. But when Reins reads a backlog of /clock, seconds of
    simulated time pass at once, before the base can have received any command.
    """

    def __init__(self, driven_sec: float) -> None:
        self.restart(driven_sec)

    def restart(self, driven_sec: float) -> None:
        """Note progress. `driven_sec` is the driving time so far, on the robot's clock."""
        self._driven_sec, self._at = driven_sec, time.monotonic()

    def idle_sec(self, driven_sec: float) -> float:
        """How long ago the last progress was, given the driving time so far."""
        return min(driven_sec - self._driven_sec, time.monotonic() - self._at)
