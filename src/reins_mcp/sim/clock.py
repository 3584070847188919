"""Simulated time, which moves in ticks of a millisecond and follows real time.

After the process has been held up, a robot on wall time catches up, because its stamps must match the wall
clock. A robot with a clock of its own carries on from where it was, as it does in Gazebo.
"""

import asyncio
import heapq
import itertools
import time
from collections.abc import Callable

TICK_SEC = 0.001
_BATCH_SEC, _LONGEST_REST_SEC = 0.01, 0.1
_MAX_TICKS_AT_ONCE = 250
_TICKS_BETWEEN_READS = 50
"""Ticks to run between reads of the sockets, so that a command does not wait for a clock that is behind."""
_MAX_SIMULATED_LAG_SEC = 0.2


def ticks(seconds: float) -> int:
    """Convert seconds to a whole number of ticks, at least one."""
    return max(1, round(seconds / TICK_SEC))


class Clock:
    """The simulator's time and timers. `simulated` means ROS time that starts at 0, and not wall time."""

    def __init__(self, simulated: bool, integrate: Callable[[int, int], None]) -> None:
        """`integrate(start, end)` moves the world from one tick to another."""
        self.simulated = simulated
        self.paused = False
        self._integrate = integrate
        self._tick = 0
        self._origin = time.monotonic()
        self._epoch = 0.0 if simulated else time.time()
        self._timers: list[tuple[int, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._advancing = False
        self._alarm = asyncio.Event()

    def now(self) -> float:
        """Return the ROS time in seconds, for stamps."""
        return self._epoch + self.elapsed()

    def elapsed(self) -> float:
        """Simulated seconds since the start. Unlike `now`, this never jumps."""
        return self._tick * TICK_SEC

    def lag(self) -> float:
        """Return how many seconds the simulation is behind real time."""
        return 0.0 if self.paused else time.monotonic() - self._origin - self.elapsed()

    def after(self, delay_sec: float, callback: Callable[[], object]) -> None:
        """Call `callback` once, after `delay_sec` of simulated time."""
        heapq.heappush(self._timers, (self._tick + ticks(delay_sec), next(self._order), callback))
        if not self._advancing:
            self._alarm.set()

    def at_next_period(self, period_sec: float, callback: Callable[[], object]) -> None:
        """Call `callback` once, at the next multiple of the period, so that streams of one rate
        share stamps.
        """
        period = ticks(period_sec)
        self.after((period - self._tick % period) * TICK_SEC, callback)

    def every(self, period_sec: float, callback: Callable[[], object]) -> None:
        """Call `callback` every `period_sec` of simulated time, starting one period from now."""

        def repeat() -> None:
            self.after(period_sec, repeat)
            callback()

        self.after(period_sec, repeat)

    async def sleep(self, delay_sec: float) -> None:
        """Wait in simulated time. The task goes on after the batch of ticks, so up to 10 ms late."""
        due = asyncio.Event()
        self.after(delay_sec, due.set)
        await due.wait()

    def pause(self, on: bool) -> None:
        """Pause or resume the simulation. The time spent paused is not simulated afterwards."""
        self.paused = on
        self._origin = time.monotonic() - self.elapsed()
        if not self.simulated:
            self._epoch = time.time() - self.elapsed()

    def jump(self, by: float) -> None:
        """Shift `now` by `by` seconds, but not below 0. Timers and `elapsed` are not affected."""
        self._epoch = max(self._epoch + by, -self.elapsed())

    def catch_up(self, most_ticks: int = _MAX_TICKS_AT_ONCE) -> None:
        """Run physics and timers up to real time, or part of the way if that is far off."""
        if self._advancing:
            return
        self._advancing = True
        if self.simulated:
            self._origin += max(0, self.lag() - _MAX_SIMULATED_LAG_SEC)
        end = self._tick + min(int(self.lag() / TICK_SEC), most_ticks)
        try:
            while self._tick < end:
                stop = min(end, self._timers[0][0]) if self._timers else end
                self._integrate(self._tick, stop)
                self._tick = stop
                while self._timers and self._timers[0][0] <= stop:
                    heapq.heappop(self._timers)[2]()
        finally:
            self._advancing = False

    async def run(self) -> None:
        """Advance the simulation for ever, sleeping until the next timer.

        Code that handles a request in between must call `catch_up` before it reads any state.
        """
        self.pause(False)
        loop = asyncio.get_running_loop()
        while True:
            self.catch_up(_TICKS_BETWEEN_READS)
            self._alarm.clear()
            lag = self.lag()
            due = (self._timers[0][0] - self._tick) * TICK_SEC - lag if self._timers else _LONGEST_REST_SEC
            rest = 0 if lag > _BATCH_SEC else min(max(due, _BATCH_SEC), _LONGEST_REST_SEC)
            ringing = loop.call_later(rest, self._alarm.set)
            await self._alarm.wait()
            ringing.cancel()
