"""What the relay needs of ROS, and the part of it that both versions share."""

from __future__ import annotations

import base64
import importlib
import os
import secrets
import time
from abc import ABC, abstractmethod
from typing import Any, Callable

from .frames import Frame, NobodyListensError, RelayError

# Runs the act of sending unless the write has been called off, in which case it raises.
Permit = Callable[[Callable[[], None]], None]
Cancel = Callable[[], None]
Deliver = Callable[[Any], None]
OnGap = Callable[[int], None]

MATCH_TIMEOUT_SEC = 4.0
_USUAL_MATCH_SEC = 0.1
# How long to wait for the other subscribers once one is connected: a dead node may stay listed.
LATE_SUBSCRIBER_SEC = 1.0
SEPARATOR = "\n" + "=" * 80 + "\nMSG: "


def wait_until(condition: Callable[[], object], timeout_sec: float) -> bool:
    """Poll a condition every 10 ms. Return True once it holds, or False on a timeout."""
    deadline = time.monotonic() + timeout_sec
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
    return True


def import_type(package: str, kind: str, name: str) -> Any:
    """Import the generated class of a ROS type. Raises RelayError if it is not installed."""
    try:
        return getattr(importlib.import_module(f"{package}.{kind}"), name)
    except (ImportError, AttributeError):
        raise RelayError(
            f"The type {package}/{kind}/{name} is not installed where the relay runs; "
            "target.setup must source the workspace that has it."
        ) from None


class Ros(ABC):
    """The relay's ROS node. Types are `package/kind/Name`. Any method may be called from any thread."""

    version: int
    discovery_sec = 0.0

    def __init__(self) -> None:
        self.name = f"/reins_relay_{os.getpid()}_{secrets.token_hex(2)}"
        self._publishers: dict[tuple[str, str], Any] = {}
        self._started = time.monotonic()
        self._simulated = False
        self._clock: float | None = None

    def time(self) -> float:
        """Return the robot's time in seconds, without waiting. In a simulation it is 0 until /clock
        is heard.
        """
        return (self._clock or 0.0) if self._simulated else time.time()

    def now(self) -> float:
        """Return the robot's time in seconds. In a simulation, wait up to 2 s for the first /clock
        message.
        """
        self._follow_clock()
        wait_until(lambda: not self._simulated or self._clock is not None, 2.0)
        return self.time()

    def is_advertised(self, name: str, type_name: str) -> bool:
        """Whether this node has a publisher of this topic and type."""
        return (name, type_name) in self._publishers

    def has_subscriber(self, name: str, type_name: str) -> bool:
        """Whether a message sent now would reach another node."""
        publisher = self._publishers.get((name, type_name))
        return publisher is not None and self._listeners(name, publisher) > 0

    def advertise(self, name: str, type_name: str) -> None:
        """Make a publisher, which is kept, and wait until a node other than this one would hear it."""
        if self.has_subscriber(name, type_name):
            return
        publisher = self._publisher(name, type_name)

        def expected() -> int:
            return len(self.endpoints(name)["subscribers"])

        if not wait_until(lambda: self._listeners(name, publisher), _USUAL_MATCH_SEC):
            self._notice_deaths(name)
        if not wait_until(expected, self._discovery_left()):
            raise NobodyListensError(f"No node subscribes to {name}, so a message would reach nobody.")
        if not wait_until(lambda: self._listeners(name, publisher), MATCH_TIMEOUT_SEC):
            raise RelayError(
                f"No subscriber of {name} connected to a publisher of {type_name}: "
                "its type or QoS differs, or it cannot reach the relay's machine."
            )
        count = expected()
        wait_until(lambda: self._listeners(name, publisher) >= count, LATE_SUBSCRIBER_SEC)
        time.sleep(0.05)  # The subscriber's side of the match can lag behind ours.
        self.now()  # The first message may need a stamp.

    def publish(self, name: str, type_name: str, message: Frame) -> None:
        """Send on an advertised topic, without blocking."""
        if not self.is_advertised(name, type_name):
            raise RelayError(f"{name} has not been advertised as {type_name}.")
        self._publishers[name, type_name].publish(self.build(self.load(type_name), message))

    def build(self, kind: Any, values: Frame) -> Any:
        """Make a message of the class `kind` from a dict. A header without a stamp gets the robot's time."""
        message, fields = kind(), self._fields(kind)
        if kind.__name__.endswith("Header") and "stamp" in fields and "stamp" not in values:
            keys = ("secs", "nsecs") if self.version == 1 else ("sec", "nanosec")
            values = {**values, "stamp": dict(zip(keys, divmod(round(self.time() * 1e9), 10**9)))}
        for name, value in values.items():
            if name not in fields:
                raise RelayError(f"{kind.__name__} has no field {name}.")
            attribute, element, is_array = fields[name]
            if is_array and element in ("uint8", "char"):
                value = self._bytes(base64.b64decode(value) if isinstance(value, str) else bytes(value))
            elif is_array:
                value = [self._element(element, item) for item in value]
            else:
                value = self._element(element, value)
            setattr(message, attribute, value)
        return message

    def endpoints_of(self, names: list[str]) -> list[Frame]:
        """Return `endpoints` for each topic, in the same order."""
        return [self.endpoints(name) for name in names]

    def ask_master(self, method: str, arguments: list[Any]) -> Any:
        """Call a method of the ROS 1 master's API. On ROS 2 this raises RelayError."""
        raise RelayError("Only ROS 1 has a master.")

    def _notice_deaths(self, name: str) -> None:  # noqa: B027
        """Leave out of the graph those of a topic's subscribers that are listed although they have died."""

    def _discovery_left(self) -> float:
        return self._started + self.discovery_sec - time.monotonic()

    def _element(self, element: Any, value: Any) -> Any:
        if not isinstance(element, str):
            return self.build(element, value)
        if element == "octet":
            return bytes([value & 0xFF])
        return float(value) if element.startswith(("float", "double")) else value

    @abstractmethod
    def load(self, type_name: str) -> Any:
        """Return the generated class of a type. Raises RelayError if it is not installed."""

    @abstractmethod
    def graph(self, query: str, name: str | None) -> Any:
        """Call the method named `query`, such as `topics`, of ROS 2's `Graph` or ROS 1's `Master`."""

    @abstractmethod
    def endpoints(self, name: str) -> Frame:
        """Return a topic's `publishers` and `subscribers`, without this node."""

    @abstractmethod
    def definition(self, type_name: str) -> str:
        """Return a type's definition text, followed by those of the types that it contains."""

    @abstractmethod
    def subscribe(
        self, name: str, type_name: str, serialized: bool, deliver: Deliver, on_gap: OnGap | None = None
    ) -> Cancel:
        """Pass a topic's messages to `deliver`, and return the function that unsubscribes.

        Messages are dicts, or bytes if `serialized`. Where ROS numbers them, `on_gap` is told how many were
        lost.
        """

    @abstractmethod
    def prepare_call(self, name: str, type_name: str) -> None:
        """Do now whatever would make the first call of this service slow."""

    @abstractmethod
    def call(self, name: str, type_name: str, message: Frame, timeout_sec: float, permit: Permit) -> Frame:
        """Call a service and return its response. `permit` can refuse the call just before it is sent."""

    @abstractmethod
    def poll_graph(self) -> None:
        """Follow changes of the graph. Called a few times a second; an exception ends the relay."""

    @abstractmethod
    def close(self) -> None:
        """Shut the node down and leave the graph."""

    @abstractmethod
    def _follow_clock(self) -> None:
        """Keep `_simulated` and `_clock` up to date."""

    @abstractmethod
    def _publisher(self, name: str, type_name: str) -> Any: ...

    @abstractmethod
    def _listeners(self, name: str, publisher: Any) -> int:
        """How many subscribers of other nodes are connected."""

    @abstractmethod
    def _fields(self, kind: Any) -> dict[str, tuple[str, Any, bool]]:
        """Each field's attribute, its class or primitive type, and whether it is an array."""

    @abstractmethod
    def _bytes(self, data: bytes) -> Any:
        """The value for a `uint8[]` field."""
