"""The relay's life: join ROS, serve Reins, and stop the robot on every way out."""

from __future__ import annotations

import contextlib
import importlib.util
import logging
import os
import queue
import signal
import sys
import threading
import time
from typing import Callable, NoReturn

from .frames import LENGTHS, RelayError, decode
from .outbox import Outbox
from .requests import Requests
from .ros import Ros

logger = logging.getLogger(__name__)

POLL_GRAPH_SEC = 0.25
# Reins pings far more often. Without this, a lost network would leave a relay on the robot for hours.
ORPHAN_SEC = 60.0


def main(output: int, ros_version: int | None) -> NoReturn:
    """Run the relay, reading standard input and writing to the descriptor `output`, then exit the process.

    With no `ros_version`, it uses the one that is installed, preferring that of `ROS_VERSION`.
    """
    endings: queue.SimpleQueue[str] = queue.SimpleQueue()  # Its `put` is safe in a signal handler.
    outbox = Outbox(output, endings.put)
    try:
        ros = _join(ros_version)
    except RelayError as error:
        _leave(outbox, str(error))
    # A full pipe must cost log lines, not hold up the thread that writes them.
    os.set_blocking(2, False)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, frame: endings.put(f"The relay got signal {number}."))
    requests, reason = Requests(ros, outbox), "The relay failed."
    try:
        distro = os.environ.get("ROS_DISTRO")
        hello = {"version": ros.version, "distro": distro, "discovery": ros.discovery_sec, "node": ros.name}
        outbox.answer({"op": "hello", **hello})
        heard = threading.Event()
        for job in (lambda: _read(requests, heard), lambda: _poll_graph(ros), lambda: _await_silence(heard)):
            threading.Thread(target=_run, args=(job, endings.put), daemon=True).start()
        reason = endings.get()
    finally:
        requests.stop_everything()
        time.sleep(0.05)  # Both versions send from a thread of their own.
        closing = threading.Thread(target=ros.close, daemon=True)
        closing.start()
        closing.join(2)
        _leave(outbox, reason)


def _join(version: int | None) -> Ros:
    libraries = {2: "rclpy", 1: "rospy"}
    asked = [version] if version else sorted(libraries, key=lambda v: str(v) != os.environ.get("ROS_VERSION"))
    found = next((each for each in asked if importlib.util.find_spec(libraries[each])), None)
    if found is None:
        raise RelayError(f"{sys.executable} cannot import {' or '.join(libraries[each] for each in asked)}.")
    if found == 1:
        from .ros1 import Ros1

        return Ros1()
    from .ros2 import Ros2

    return Ros2()


def _run(job: Callable[[], str], end: Callable[[str], None]) -> None:
    try:
        end(job())
    except RelayError as error:
        end(str(error))
    except Exception as error:
        end(f"The relay failed: {type(error).__name__}: {error}")
        logger.exception("The relay failed")


def _read(requests: Requests, heard: threading.Event) -> str:
    def exactly(count: int) -> bytes:
        data = sys.stdin.buffer.read(count)
        if len(data) < count:
            raise EOFError
        return data

    with contextlib.suppress(EOFError):
        while True:
            text_length, blob_length = LENGTHS.unpack(exactly(LENGTHS.size))
            requests.handle(decode(exactly(text_length), exactly(blob_length)))
            heard.set()
    return "Reins closed the connection."


def _poll_graph(ros: Ros) -> NoReturn:
    while True:
        time.sleep(POLL_GRAPH_SEC)
        ros.poll_graph()


def _await_silence(heard: threading.Event) -> str:
    while True:
        heard.clear()
        time.sleep(ORPHAN_SEC)
        if not heard.is_set():
            return f"Reins said nothing for {ORPHAN_SEC:g} s."


def _leave(outbox: Outbox, reason: str) -> NoReturn:
    outbox.answer({"op": "goodbye", "reason": reason})
    outbox.drain(0.5)
    os._exit(0)  # ROS leaves threads behind that a normal exit would wait for.
