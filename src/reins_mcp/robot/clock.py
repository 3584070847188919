"""The robot's clock, for stamps, waveforms and progress. Leases, deadlines and ages use the monotonic one."""

import time

from reins_mcp.errors import NotReadyError, SafetyStopError
from reins_mcp.messages.stamps import to_seconds
from reins_mcp.robot.feeds import Feed

CLOCK_TYPE = "rosgraph_msgs/msg/Clock"
_MAX_RATE = 100


class Clock:
    """A robot on wall time, which may differ from ours by a fixed offset."""

    is_simulated = False

    def __init__(self, offset_sec: float) -> None:
        self._offset_sec = offset_sec

    def now(self) -> float:
        return time.monotonic() + self._offset_sec

    def check(self, patience_sec: float) -> None:
        """Raise SafetyStopError if the clock has stood for so long, or jumped, since the last check."""


class SimulatedClock(Clock):
    """A robot whose time is published on a topic."""

    is_simulated = True

    def __init__(self, feed: Feed) -> None:
        if feed.latest is None:
            raise NotReadyError(
                f"The simulation seems paused: {feed.topic} is silent.", "Resume the simulation."
            )
        self._feed = feed
        self._time = to_seconds(feed.latest.message["clock"])
        self._advanced_at = feed.latest.received
        self._jump_sec = 0.0

    def now(self) -> float:
        if reading := self._feed.latest:
            step = to_seconds(reading.message["clock"]) - self._time
            if not 0 <= step <= 1 + _MAX_RATE * (reading.received - self._advanced_at):
                self._jump_sec = step
            if step:
                self._time, self._advanced_at = self._time + step, reading.received
        return self._time

    def check(self, patience_sec: float) -> None:
        self.now()
        if self._jump_sec:
            raise SafetyStopError(
                f"The simulation's clock jumped by {self._jump_sec:+.1f} s.", stop_reason="clock_jump"
            )
        if (still := time.monotonic() - self._advanced_at) > patience_sec:
            raise SafetyStopError(
                f"The simulation is paused: {self._feed.topic} has not advanced for {still:.1f} s.",
                "Resume the simulation.",
                stop_reason="clock_paused",
            )
