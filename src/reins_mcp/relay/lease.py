"""The lease: stops that are sent unless Reins keeps saying that it is alive.

The relay and the guard both hold it. It watches from a thread of its own, because a timer that shares a
thread with traffic is late exactly when it is needed.
"""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from typing import Callable, Sequence

from .frames import Frame

logger = logging.getLogger(__name__)

# A stop is repeated after these pauses: a best-effort subscriber can miss one, and a command sent just
# before it on another connection can arrive just after it.
REPEAT_PAUSES_SEC = (0.05, 0.1, 0.2)
# For a step marked `insist`. MoveIt 2 alone may wait a second for joint states before it begins.
REPEAT_STOP_SEC = 4.0
_REPEAT_PAUSE_SEC = 0.05


class Lease:
    """Holds each running command's stop, and sends them all when renewals cease or it is closed.

    `send` gets a stop's steps and whether this is a repeat, which need only publish. `on_lapse` is told
    the ids afterwards and must not block.
    """

    def __init__(
        self, send: Callable[[Sequence[Frame], bool], None], on_lapse: Callable[[list[str]], None]
    ) -> None:
        self._send = send
        self._on_lapse = on_lapse
        self._changed = threading.Condition()
        self._stops: dict[str, Sequence[Frame]] = {}
        self._lapsed: deque[str] = deque(maxlen=1024)
        self._seconds = 0.0
        self._renewed = 0.0
        self._closed = False
        self._repeating_stops: threading.Thread | None = None
        self._thread = threading.Thread(target=self._watch, name="lease", daemon=True)
        self._thread.start()

    def set_stop(self, command: str, steps: Sequence[Frame], seconds: float) -> bool:
        """Register or replace a command's stop. False if that command has already lapsed."""
        with self._changed:
            if self._closed or command in self._lapsed:
                return False
            self._stops[command] = steps
            self._seconds = seconds
            self._renewed = time.monotonic()
            self._changed.notify()
            return True

    def renew(self) -> None:
        """Restart the countdown, for all commands of this lease."""
        with self._changed:
            self._renewed = time.monotonic()

    def clear_stop(self, command: str) -> None:
        """Remove a command's stop without sending it."""
        with self._changed:
            self._stops.pop(command, None)

    def write(self, command: str, action: Callable[[], None]) -> bool:
        """Run a write unless its command has lapsed, and return whether it ran.

        It runs under the lease's lock, so that no write can follow the stop. It must not block.
        """
        with self._changed:
            if self._closed or command in self._lapsed:
                return False
            action()
            return True

    def end(self) -> None:
        """Refuse all later writes, and start sending every registered stop, without waiting."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def close(self) -> None:
        """Call `end`, and wait until the stops have been sent."""
        self.end()
        self._thread.join()
        if self._repeating_stops:
            self._repeating_stops.join()

    def _watch(self) -> None:
        closed = False
        while not closed:
            with self._changed:
                while not self._closed:
                    left = self._renewed + self._seconds - time.monotonic()
                    if self._stops and left <= 0:
                        break
                    self._changed.wait(left if self._stops else None)
                due, self._stops = self._stops, {}
                self._lapsed.extend(due)
                closed = self._closed
            if due:
                self._stop(due)

    def _stop(self, due: dict[str, Sequence[Frame]]) -> None:
        for attempt, pause in enumerate((0.0, *REPEAT_PAUSES_SEC)):
            time.sleep(pause)
            for command, steps in due.items():
                try:
                    self._send(steps, attempt > 0)
                except Exception as error:  # One failed stop must not cost the others theirs.
                    logger.error("The stop of %s was not sent: %r", command, error)
        if insistent := [step for steps in due.values() for step in steps if step["insist"]]:
            # Not on this thread, which must watch any stop that is registered next.
            self._repeating_stops = threading.Thread(target=self._repeat_stop, args=(insistent,), daemon=True)
            self._repeating_stops.start()
        self._on_lapse(list(due))

    def _repeat_stop(self, steps: Sequence[Frame]) -> None:
        end = time.monotonic() + REPEAT_STOP_SEC
        while time.monotonic() < end:
            time.sleep(_REPEAT_PAUSE_SEC)
            try:
                self._send(steps, True)
            except Exception as error:  # The next try may get through.
                logger.warning("A stop was not repeated: %s", error)
