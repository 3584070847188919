"""Sending the steps of a stop: in order, yet with none held back by one that is slow or fails."""

from __future__ import annotations

import threading
from typing import Sequence

from .frames import Frame, NobodyListensError, RelayError
from .ros import Ros

# The head start that a slow step gets before the next one is sent regardless.
HEAD_START_SEC = 0.05
CALL_TIMEOUT_SEC = 3.0


def prepare(ros: Ros, step: Frame) -> None:
    """Connect to a step's topic or service, so that it can later be sent at once. Raises if that fails."""
    if step["op"] == "publish":
        ros.build(ros.load(step["type"]), step["message"])
        ros.advertise(step["name"], step["type"])
    else:
        ros.prepare_call(step["name"], step["type"])


def repeatable(steps: Sequence[Frame]) -> list[Frame]:
    """Return the steps of a stop that are safe to send twice: publishes and cancels.

    A cancel is worth repeating, because it can arrive before the goal that it is meant to end.
    """
    return [step for step in steps if step["op"] == "publish" or step["type"] == "action_msgs/srv/CancelGoal"]


class Stop:
    """One sending of a stop. Creating it publishes the leading steps that are ready, without blocking."""

    def __init__(self, ros: Ros, steps: Sequence[Frame]) -> None:
        self._ros = ros
        self._rest = list(steps)
        self._threads: list[threading.Thread] = []
        self._failures: list[str] = []
        while self._rest and self._is_ready(self._rest[0]):
            self._send(self._rest.pop(0))

    def send_rest(self) -> None:
        """Send each remaining step on its own thread, waiting at most `HEAD_START_SEC` before the next."""
        for step in self._rest:
            self._threads.append(threading.Thread(target=self._send, args=(step,), daemon=True))
            self._threads[-1].start()
            self._threads[-1].join(HEAD_START_SEC)

    def wait(self) -> None:
        """Return when every step has arrived, or raise what went wrong."""
        for thread in self._threads:
            thread.join(CALL_TIMEOUT_SEC + 2)
        if any(thread.is_alive() for thread in self._threads):
            self._failures.append("A step of the stop got no answer.")
        if self._failures:
            raise RelayError(" ".join(self._failures))

    def _is_ready(self, step: Frame) -> bool:
        return step["op"] == "publish" and self._ros.has_subscriber(step["name"], step["type"])

    def _send(self, step: Frame) -> None:
        name, type_name, message = step["name"], step["type"], step["message"]
        try:
            if step["op"] == "publish":
                if not self._is_ready(step):
                    self._ros.advertise(name, type_name)
                self._ros.publish(name, type_name, message)
            else:
                self._ros.call(name, type_name, message, CALL_TIMEOUT_SEC, lambda send: send())
        except NobodyListensError as error:
            if not step.get("is_cancel"):
                self._failures.append(str(error))
        except Exception as error:
            self._failures.append(str(error) or f"{name} did not answer.")
