"""ROS 1, through rospy."""

from __future__ import annotations

import array
import keyword
import os
import socket
import struct
import threading
import time
from typing import Any

import genpy
import genpy.dynamic
import rospy

from .frames import LONG_INT8, Frame, RelayError
from .master import Master, canonical
from .ros import SEPARATOR, Cancel, Deliver, OnGap, Permit, Ros, import_type

_HANG_UP_SEC = 1
_TIMES = {"time": genpy.Time, "duration": genpy.Duration}


def _wire_name(slot: str) -> str:
    """genpy appends _ to a field that is named like a Python keyword."""
    return slot[:-1] if slot.endswith("_") and keyword.iskeyword(slot[:-1]) else slot


def _plain(value: Any, kind: str = "") -> Any:
    if isinstance(value, genpy.Message):
        fields = zip(value.__slots__, value._slot_types)
        return {_wire_name(slot): _plain(getattr(value, slot), kind) for slot, kind in fields}
    if kind == "int8[]" and len(value) > LONG_INT8:
        packed = array.array("b")
        for start in range(0, len(value), LONG_INT8):  # in pieces, between which other threads run
            packed.extend(value[start : start + LONG_INT8])
        return packed
    if isinstance(value, genpy.TVal):
        return {"secs": value.secs, "nsecs": value.nsecs}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _decoded(kind: Any, data: bytes) -> Any:
    """genpy would unpack a map's cells in one call, and meanwhile no other thread could renew a lease."""
    if kind._type != "nav_msgs/OccupancyGrid" or len(data) <= LONG_INT8:
        return _plain(kind().deserialize(data))
    # A header whose frame's length is at byte 12, and 76 bytes of MapMetaData, precede the count of cells.
    end = 16 + struct.unpack_from("<I", data, 12)[0] + 76
    cells = array.array("b")
    cells.frombytes(memoryview(data)[end + 4 :])
    return {**_plain(kind().deserialize(data[:end] + bytes(4))), "data": cells}


class Ros1(Ros):
    """The relay's rospy node. Creating it raises RelayError if no master answers."""

    version = 1

    def __init__(self) -> None:
        super().__init__()
        uri = os.environ.setdefault("ROS_MASTER_URI", "http://localhost:11311")
        self.master = Master(uri, self.name)
        try:
            self.master.ask("getPid")  # init_node would wait for a master for ever.
        except OSError as error:
            raise RelayError(
                f"No ROS master answers at {uri} ({error}). Is roscore running? "
                "If this is a ROS 2 robot, Reins found ROS 1 on it in place of its ROS 2."
            ) from None
        os.environ.pop("ROS_NAMESPACE", None)
        # rospy's own clock would fix the class of /clock for every other subscription of this node.
        rospy.init_node(
            self.name[1:], argv=[], disable_signals=True, disable_rostime=True, disable_rosout=True
        )
        self._lock = threading.RLock()
        self._learned: dict[str, Any] = {}
        self._by_checksum: dict[tuple[str, str], Any] = {}
        self._follow_clock()

    def load(self, type_name: str) -> Any:
        """Return a type's class, preferring one that was generated from a publisher's connection header."""
        return self._learned.get(type_name) or import_type(*type_name.split("/"))

    def graph(self, query: str, name: str | None) -> Any:
        """Answer a query about the graph from the master."""
        return getattr(self.master, query)(*([name] if name else []))

    def endpoints(self, name: str) -> Frame:
        """Ask the master for a topic's publishers and subscribers."""
        return self.master.endpoints(name)

    def endpoints_of(self, names: list[str]) -> list[Frame]:
        """Ask the master once for the endpoints of all these topics."""
        return self.master.endpoints_of(names)

    def ask_master(self, method: str, arguments: list[Any]) -> Any:
        """Call a method of the master's XML-RPC API. None if the master reports a failure."""
        return self.master.ask(method, *arguments)

    def definition(self, type_name: str) -> str:
        """Build the definition from genpy's `_full_text`. An action's is made from its three messages."""
        package, kind, name = type_name.split("/")
        if kind == "action":
            parts = [self.load(f"{package}/msg/{name}{part}") for part in ("Goal", "Result", "Feedback")]
        elif kind == "srv":
            parts = [self.load(type_name)._request_class, self.load(type_name)._response_class]
        else:
            parts = [self.load(type_name)]
        texts = [part._full_text.split(SEPARATOR) for part in parts]
        dependencies = dict.fromkeys(section for text in texts for section in text[1:])
        return SEPARATOR.join(["\n---\n".join(text[0] for text in texts), *dependencies])

    def subscribe(
        self, name: str, type_name: str, serialized: bool, deliver: Deliver, on_gap: OnGap | None = None
    ) -> Cancel:
        """Subscribe with `AnyMsg`, so the type need not be installed. `on_gap` is never called."""

        def receive(raw: Any) -> None:
            kind = self._class_of(raw._connection_header)
            if canonical(kind._type) == type_name or kind._md5sum == self._checksum(type_name):
                deliver(raw._buff if serialized else _decoded(kind, raw._buff))

        subscriber = rospy.Subscriber(name, rospy.AnyMsg, receive, buff_size=2**20, tcp_nodelay=True)
        return subscriber.unregister  # type: ignore[no-any-return]

    def _checksum(self, type_name: str) -> str | None:
        """ROS 1 matches types by this, not by name: tf/tfMessage and tf2_msgs/TFMessage are one."""
        try:
            return str(self.load(type_name)._md5sum)
        except RelayError:
            return None

    def _notice_deaths(self, name: str) -> None:
        for end in self.endpoints(name)["subscribers"]:
            self.master.ping(end["node"])

    def _class_of(self, header: dict[str, str]) -> Any:
        """A publisher sends its definition along, so a type need not be installed here to be read."""
        key = type_name, checksum = header["type"], header["md5sum"]
        if key not in self._by_checksum:
            with self._lock:
                try:
                    kind = self.load(canonical(type_name))
                except RelayError:
                    kind = None
                if kind is None or kind._md5sum != checksum:
                    classes = genpy.dynamic.generate_dynamic(type_name, header["message_definition"])
                    self._learned.update({canonical(name): made for name, made in classes.items()})
                    kind = classes[type_name]
                self._by_checksum[key] = kind
        return self._by_checksum[key]

    def prepare_call(self, name: str, type_name: str) -> None:
        """Import the service's type. No connection is made in advance."""
        self.load(type_name)

    def call(self, name: str, type_name: str, message: Frame, timeout_sec: float, permit: Permit) -> Frame:
        """Call a service and block until it answers, or until a little after `timeout_sec`."""
        kind = self.load(type_name)
        request = self.build(kind._request_class, message)
        # rospy has no timeout. Only a persistent connection can be closed from another thread.
        proxy = rospy.ServiceProxy(name, kind, persistent=True)
        permit(lambda: None)  # rospy cannot send without waiting for the answer, so this only checks.
        began, hang_up = time.monotonic(), threading.Timer(timeout_sec + _HANG_UP_SEC, proxy.close)
        hang_up.daemon = True
        hang_up.start()
        try:
            response: Frame = _plain(proxy.call(request))
        except (rospy.ServiceException, rospy.ROSException) as error:
            if time.monotonic() - began > timeout_sec:
                raise TimeoutError from None
            raise RelayError(f"{name} failed: {error}") from None
        finally:
            hang_up.cancel()
            proxy.close()
        return response

    def poll_graph(self) -> None:
        """Follow /use_sim_time, and raise RelayError if the master has gone or was restarted."""
        try:
            if self.master.ask("lookupNode", self.name) is None:
                raise RelayError("The ROS master was restarted.")
            self._follow_clock()
        except socket.timeout:
            pass  # A slow master is no reason to drop connections that work without it.
        except OSError:
            raise RelayError(f"The ROS master at {self.master.uri} has gone.") from None

    def close(self) -> None:
        """Shut rospy down, which unregisters the node from the master."""
        rospy.signal_shutdown("Reins has finished.")

    def _follow_clock(self) -> None:
        def tick(message: Frame) -> None:
            self._clock = message["clock"]["secs"] + message["clock"]["nsecs"] / 1e9

        simulated = self.master.ask("getParam", "/use_sim_time") is True
        with self._lock:
            if simulated and not self._simulated:
                self._leave_clock = self.subscribe("/clock", "rosgraph_msgs/msg/Clock", False, tick)
            elif self._simulated and not simulated:
                self._leave_clock()
                self._clock = None
            self._simulated = simulated

    def _publisher(self, name: str, type_name: str) -> Any:
        with self._lock:
            if not self.is_advertised(name, type_name):
                # rospy has one publisher a topic, and would go on using the first one's type.
                for key in [key for key in self._publishers if key[0] == name]:
                    self._publishers.pop(key).unregister()
                self._publishers[name, type_name] = rospy.Publisher(
                    name, self.load(type_name), queue_size=1000, tcp_nodelay=True
                )
            return self._publishers[name, type_name]

    def _listeners(self, name: str, publisher: Any) -> int:
        return sum(not c.done and c.endpoint_id != self.name for c in publisher.impl.connections)

    def _fields(self, kind: Any) -> dict[str, tuple[str, Any, bool]]:
        if issubclass(kind, genpy.TVal):
            return {name: (name, "int32", False) for name in ("secs", "nsecs")}
        fields = {}
        for slot, declared in zip(kind.__slots__, kind._slot_types):
            element, bracket, _ = declared.partition("[")
            resolved = self.load(canonical(element)) if "/" in element else _TIMES.get(element, element)
            fields[_wire_name(slot)] = (slot, resolved, bool(bracket))
        return fields

    def _bytes(self, data: bytes) -> Any:
        return data
