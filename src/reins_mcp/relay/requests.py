"""The requests of Reins. Each one that has an `id` is answered, with a `value` or an `error`.

Whatever is urgent or depends on order is done by the reading thread and never blocks. The rest gets a thread.
"""

from __future__ import annotations

import contextlib
import logging
import queue
import threading
from functools import partial
from typing import Any, Callable, Sequence

from . import stops
from .frames import Frame, RelayError
from .lease import Lease
from .outbox import Outbox
from .ros import Cancel, Ros

logger = logging.getLogger(__name__)


class _LapsedError(RelayError):
    def __init__(self) -> None:
        super().__init__("The lease lapsed, so the relay has stopped this command and refuses its writes.")


class Requests:
    def __init__(self, ros: Ros, outbox: Outbox) -> None:
        self._ros = ros
        self._outbox = outbox
        self._lease = Lease(
            self._send_for_lease, lambda ids: outbox.answer({"op": "lapsed", "commands": ids})
        )
        self._lease_stops: list[stops.Stop] = []
        self._wanted: set[int] = set()
        self._streams: dict[int, Cancel] = {}
        self._stream_changes: queue.SimpleQueue[Frame] = queue.SimpleQueue()
        threading.Thread(target=self._change_streams, name="streams", daemon=True).start()
        self._at_once: dict[str, Callable[[Frame], Any]] = {
            "ping": lambda request: None,
            "renew": lambda request: self._lease.renew(),
            "arm": self._arm,
            "disarm": lambda request: self._lease.disarm(request["command"]),
            "publish": self._publish,
            "abandon": lambda request: self._wanted.discard(request["request"]),
        }
        self._slow: dict[str, Callable[[Frame], Any]] = {
            "graph": lambda request: ros.graph(request["query"], request.get("name")),
            "endpoints": lambda request: ros.endpoints_of(request["names"]),
            "definition": lambda request: ros.definition(request["type"]),
            "now": lambda request: ros.now(),
            "advertise": lambda request: ros.advertise(request["name"], request["type"]),
            "prepare": lambda request: stops.prepare(ros, request["step"]),
            "call_service": self._call,
            "master": lambda request: ros.ask_master(request["method"], request["arguments"]),
        }

    def handle(self, request: Frame) -> None:
        op = request["op"]
        if op in self._at_once:
            self._answer(request, self._at_once[op])
        elif op in ("subscribe", "unsubscribe"):
            self._stream_changes.put(request)
        else:
            action = self._start_stop(request["steps"]) if op == "stop" else self._slow[op]
            self._wanted.add(request["id"])
            threading.Thread(target=self._answer, args=(request, action), daemon=True).start()

    def stop_everything(self) -> None:
        """Send every armed stop, and refuse all later writes."""
        self._lease.close()
        for stop in self._lease_stops:
            with contextlib.suppress(RelayError):
                stop.wait()

    def _answer(self, request: Frame, action: Callable[[Frame], Any]) -> None:
        try:
            answer = {"value": action(request)}
        except RelayError as error:
            answer = {"error": str(error), "lapsed": isinstance(error, _LapsedError)}
        except TimeoutError:
            answer = {"error": f"{request.get('name', 'ROS')} did not answer in time.", "timeout": True}
        except Exception as error:
            logger.exception("%s failed", request["op"])
            answer = {"error": f"{request['op']} failed in the relay: {type(error).__name__}: {error}"}
        if "id" in request:
            self._wanted.discard(request["id"])
            self._outbox.answer({"op": "answer", "id": request["id"], **answer})

    def _arm(self, request: Frame) -> None:
        if not self._lease.arm(request["command"], request["steps"], request["lease_sec"]):
            raise _LapsedError

    def _write(self, request: Frame, send: Callable[[], None]) -> None:
        if not self._lease.write(request["command"] or "", send):
            raise _LapsedError

    def _publish(self, request: Frame) -> None:
        self._write(request, lambda: self._ros.publish(request["name"], request["type"], request["message"]))

    def _call(self, request: Frame) -> Frame:
        def permit(send: Callable[[], None]) -> None:
            # Finding the server takes time, and a call that Reins gave up on must not follow its stop.
            if request["id"] not in self._wanted:
                raise RelayError("The call was abandoned.")
            self._write(request, send)

        return self._ros.call(
            request["name"], request["type"], request["message"], request["timeout"], permit
        )

    def _start_stop(self, steps: Sequence[Frame]) -> Callable[[Frame], None]:
        stop = stops.Stop(self._ros, steps)

        def finish(request: Frame) -> None:
            stop.send_rest()
            stop.wait()

        return finish

    def _send_for_lease(self, steps: Sequence[Frame], is_repeat: bool) -> None:
        stop = stops.Stop(self._ros, stops.repeatable(steps) if is_repeat else steps)
        stop.send_rest()
        self._lease_stops = [*self._lease_stops[-63:], stop]

    def _change_streams(self) -> None:
        while True:
            self._answer(self._stream_changes.get(), self._change_stream)

    def _change_stream(self, request: Frame) -> None:
        key = request["stream"]
        if request["op"] == "unsubscribe":
            self._streams.pop(key, lambda: None)()
            return
        serialized = request["serialized"]

        def deliver(message: Any) -> None:
            frame = {"op": "message", "stream": key, "message": message}
            if serialized:
                frame["time"] = self._ros.time()
            self._outbox.stream(key, frame, live=not serialized)

        self._streams[key] = self._ros.subscribe(
            request["name"], request["type"], serialized, deliver, partial(self._outbox.count_dropped, key)
        )
