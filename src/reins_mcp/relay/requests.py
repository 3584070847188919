"""Handling the requests from Reins. Each one that has an `id` is answered, with a `value` or an `error`.

The reading thread handles those that are urgent or depend on order, and never blocks. The others run on other
threads.
"""

from __future__ import annotations

import contextlib
import logging
import queue
import threading
from collections import deque
from functools import partial
from typing import Any, Callable, Sequence

from . import meshes, stops
from .frames import Frame, RelayError
from .lease import Lease
from .outbox import Outbox
from .ros import Cancel, Ros
from .snapshots import Snapshots

logger = logging.getLogger(__name__)


class _LapsedError(RelayError):
    def __init__(self) -> None:
        super().__init__("The lease lapsed, so the relay has stopped this command and refuses its writes.")


class Requests:
    """Carries out Reins' requests on a ROS node, and holds one lease for each session."""

    def __init__(self, ros: Ros, outbox: Outbox) -> None:
        self._ros = ros
        self._outbox = outbox
        self._leases: dict[int, Lease] = {}
        """By the `client` of a request. One robot's renewals say nothing of another's."""
        self._leasing = threading.Lock()
        self._has_ended = False
        self._lease_stops: deque[stops.Stop] = deque(maxlen=1024)
        self._wanted: set[int] = set()
        self._streams: dict[int, Cancel] = {}
        self._stream_changes: queue.SimpleQueue[Frame] = queue.SimpleQueue()
        threading.Thread(target=self._change_streams, name="streams", daemon=True).start()
        self._at_once: dict[str, Callable[[Frame], Any]] = {
            "ping": lambda request: None,
            "taken": lambda request: outbox.acknowledge(),
            "renew": lambda request: self._lease(request).renew(),
            "set_stop": self._set_stop,
            "clear_stop": lambda request: self._lease(request).clear_stop(request["command"]),
            "leave": lambda request: self._lease(request).end(),
            "publish": self._publish,
            "abandon": lambda request: self._wanted.discard(request["request"]),
        }
        snapshots = Snapshots(ros)
        self._slow: dict[str, Callable[[Frame], Any]] = {
            "graph": lambda request: ros.graph(request["query"], request.get("name")),
            "endpoints": lambda request: ros.endpoints_of(request["names"]),
            "definition": lambda request: ros.definition(request["type"]),
            "mesh": lambda request: meshes.read(request["name"], ros.version),
            "snapshot": lambda request: snapshots.take(
                request["name"], request["type"], request["width"], request["timeout"]
            ),
            "now": lambda request: ros.now(),
            "advertise": lambda request: ros.advertise(request["name"], request["type"]),
            "prepare": lambda request: stops.prepare(ros, request["step"]),
            "call_service": self._call,
            "master": lambda request: ros.ask_master(request["method"], request["arguments"]),
        }

    def handle(self, request: Frame) -> None:
        """Carry out an urgent request at once, or pass a slow one to another thread."""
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
        """Send every registered stop, and refuse all later writes."""
        with self._leasing:
            self._has_ended = True
            leases = list(self._leases.values())
        for lease in leases:
            lease.end()
        for lease in leases:
            lease.close()
        for stop in list(self._lease_stops):
            with contextlib.suppress(RelayError):
                stop.wait()

    def _lease(self, request: Frame) -> Lease:
        client = request["client"]

        def on_lapse(commands: list[str]) -> None:
            self._outbox.answer({"op": "lapsed", "client": client, "commands": commands})

        with self._leasing:
            if client not in self._leases:
                self._leases[client] = Lease(self._send_for_lease, on_lapse)
                if self._has_ended:
                    self._leases[client].end()
            return self._leases[client]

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

    def _set_stop(self, request: Frame) -> None:
        if not self._lease(request).set_stop(request["command"], request["steps"], request["lease_sec"]):
            raise _LapsedError

    def _write(self, request: Frame, send: Callable[[], None]) -> None:
        if not self._lease(request).write(request["command"] or "", send):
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
        self._lease_stops.append(stop)

    def _change_streams(self) -> None:
        while True:
            self._answer(self._stream_changes.get(), self._change_stream)

    def _change_stream(self, request: Frame) -> None:
        key = request["stream"]
        if request["op"] == "unsubscribe":
            self._streams.pop(key, lambda: None)()
            self._outbox.end_stream(key)
            return
        serialized = request["serialized"]

        def deliver(message: Any) -> None:
            frame = {"op": "message", "stream": key, "message": message}
            if serialized:
                frame["time"] = self._ros.time()
            self._outbox.stream(
                key, frame, live=not serialized, bulk=serialized or request.get("bulk", False)
            )

        self._streams[key] = self._ros.subscribe(
            request["name"], request["type"], serialized, deliver, partial(self._outbox.count_dropped, key)
        )
