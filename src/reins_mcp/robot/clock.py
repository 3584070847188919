"""The robot's clock, for stamps, waveforms and progress. Leases, deadlines and ages use the monotonic one."""

import time

from reins_mcp.errors import NotReadyError, SafetyStopError
from reins_mcp.messages.stamps import to_seconds
from reins_mcp.robot.feeds import Feed

CLOCK_TYPE = "rosgraph_msgs/msg/Clock"
_MAX_RATE = 100
_LATELY_SEC = 0.5
_RESUME = "Resume the simulation."
_LOOK = "Look at the simulation. Resume it, or start it or its bridge again."


class Clock:
    """The clock of a robot on wall time, kept as a fixed offset from this machine's monotonic clock."""

    is_simulated = False

    def __init__(self, offset_sec: float) -> None:
        self._offset_sec = offset_sec

    def now(self) -> float:
        """The robot's ROS time, in seconds."""
        return time.monotonic() + self._offset_sec

    def check(self, patience_sec: float) -> None:
        """Raise SafetyStopError if the clock has jumped, or stood for `patience_sec`. Wall time
        never does.
        """


class SimulatedClock(Clock):
    """The clock of a robot on simulated time, read from /clock. Raises NotReadyError if that is silent."""

    is_simulated = True

    def __init__(self, feed: Feed) -> None:
        if feed.latest is None:
            raise NotReadyError(
                f"{feed.topic} is silent: the simulation is paused, or it or its bridge has died.", _LOOK
            )
        self._feed = feed
        self._time = to_seconds(feed.latest.message["clock"])
        self._advanced_at = feed.latest.received
        self._jump_sec = 0.0

    async def require_running(self, patience_sec: float) -> None:
        """Raise unless the time is seen to advance. A paused Gazebo keeps publishing the same time."""
        deadline = time.monotonic() + patience_sec
        while not self._has_advanced_lately():
            if (left := deadline - time.monotonic()) <= 0:
                raise NotReadyError(*self._standstill(patience_sec), stop_reason="clock_paused")
            await self._feed.next(left)

    def _has_advanced_lately(self) -> bool:
        recent = [each for each in self._feed.recent if time.monotonic() - each.received < _LATELY_SEC]
        return bool(recent) and recent[0].message != recent[-1].message

    def _standstill(self, seconds: float) -> tuple[str, str]:
        """Why the time stands, and what to do about it."""
        reading, topic = self._feed.latest, self._feed.topic
        if reading and time.monotonic() - reading.received < seconds / 2:
            return f"The simulation is paused: {topic} has given the same time for {seconds:.1f} s.", _RESUME
        return (
            f"The robot's clock on {topic} has not advanced for {seconds:.1f} s. Either the simulation is "
            "paused, or its bridge has died and the robot may still be moving.",
            _LOOK,
        )

    def now(self) -> float:
        """The latest time on /clock, in seconds. A jump is remembered for `check`."""
        if reading := self._feed.latest:
            step = to_seconds(reading.message["clock"]) - self._time
            if not 0 <= step <= 1 + _MAX_RATE * (reading.received - self._advanced_at):
                self._jump_sec = step
            if step:
                self._time, self._advanced_at = self._time + step, reading.received
        return self._time

    def check(self, patience_sec: float) -> None:
        """Raise SafetyStopError if /clock has gone back, leapt ahead, or stood still for `patience_sec`."""
        self.now()
        if self._jump_sec:
            raise SafetyStopError(
                f"The simulation's clock jumped by {self._jump_sec:+.1f} s.", stop_reason="clock_jump"
            )
        if (still := time.monotonic() - self._advanced_at) > patience_sec:
            raise SafetyStopError(*self._standstill(still), stop_reason="clock_paused")
