"""The graph and the parameters of ROS 1, read from its master by XML-RPC. It needs no ROS."""

from __future__ import annotations

import http.client
import socket
import struct
import xmlrpc.client
from typing import Any
from urllib.parse import urlsplit

from .frames import Frame, RelayError

TIMEOUT_SEC = 3.0
_PING_SEC = 0.5


class _Transport(xmlrpc.client.Transport):
    def make_connection(self, host: Any) -> http.client.HTTPConnection:
        connection = super().make_connection(host)
        connection.timeout = TIMEOUT_SEC
        return connection


def canonical(type_name: str, kind: str = "msg") -> str:
    """Turn ROS 1's `package/Name` into `package/<kind>/Name`."""
    return type_name.replace("/", f"/{kind}/")


class Master:
    """A client of the ROS 1 master. Listings leave out the node `caller`, and nodes known to be dead.

    Every method blocks, and raises `OSError` if the master does not answer.
    """

    def __init__(self, uri: str, caller: str) -> None:
        self.uri = uri
        self._caller = caller
        self._dead: dict[str, str] = {}
        """The address of each node that died without unregistering. The master lists it for ever."""

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the master's API and return its value, or None if the master reports a failure."""
        try:
            with xmlrpc.client.ServerProxy(self.uri, _Transport(use_builtin_types=True)) as master:
                code, _, value = getattr(master, method)(self._caller, *arguments)
        except (xmlrpc.client.Error, http.client.HTTPException) as error:
            raise OSError(f"{self.uri} did not answer as a ROS master: {error}") from error
        return value if code == 1 else None

    def _state(self) -> list[dict[str, list[str]]]:
        """The nodes of each published topic, each subscribed topic and each service."""
        self._dead = {
            node: uri for node, uri in list(self._dead.items()) if self.ask("lookupNode", node) == uri
        }
        return [
            {name: others for name, nodes in table for others in [self._others(nodes)] if others}
            for table in self.ask("getSystemState")
        ]

    def _others(self, nodes: list[str]) -> list[str]:
        return [node for node in nodes if node != self._caller and node not in self._dead]

    def ping(self, node: str) -> None:
        """Test a node's address. If the connection is refused, leave the node out of later listings."""
        uri = self.ask("lookupNode", node)
        address = urlsplit(uri or "")
        try:
            socket.create_connection((address.hostname, address.port), _PING_SEC).close()
        except ConnectionRefusedError:
            self._dead[node] = uri
        except OSError:
            pass  # A node that cannot be reached may be alive.

    def topics(self) -> dict[str, str]:
        """Return the type of each topic that has a publisher or a subscriber."""
        # The master remembers a topic's type after its last node has gone.
        published, subscribed, _ = self._state()
        types = dict(self.ask("getTopicTypes"))
        return {name: canonical(types.get(name, "")) for name in {**published, **subscribed}}

    def nodes(self) -> list[str]:
        """Return the nodes that have a topic or a service, sorted."""
        return sorted({node for table in self._state() for nodes in table.values() for node in nodes})

    def services(self) -> list[str]:
        """Return the names of the registered services, sorted."""
        return sorted(self._state()[2])

    def actions(self) -> list[str]:
        """Return the actionlib servers: names whose `/goal` is subscribed to and `/status` is published."""
        published, subscribed, _ = self._state()
        names = (topic[: -len("/goal")] for topic in subscribed if topic.endswith("/goal"))
        return sorted(name for name in names if f"{name}/status" in published)

    def endpoints(self, topic: str) -> Frame:
        """Return a topic's `publishers` and `subscribers`, each a list of `{"node": name}`."""
        return self.endpoints_of([topic])[0]

    def endpoints_of(self, topics: list[str]) -> list[Frame]:
        """Return `endpoints` for each topic from one query, since the master only gives the whole graph."""
        tables = list(zip(("publishers", "subscribers"), self._state()))
        return [
            {side: [{"node": node} for node in table.get(topic, [])] for side, table in tables}
            for topic in topics
        ]

    def node_details(self, node: str) -> Frame:
        """Return the names under a node's `publishing`, `subscribing` and `services`."""
        tables = zip(("publishing", "subscribing", "services"), self._state())
        return {key: sorted(name for name, nodes in table.items() if node in nodes) for key, table in tables}

    def service_type(self, service: str) -> str | None:
        """Return a service's type, or None. Only its server knows it, so this probes the server."""
        uri = self.ask("lookupService", service)
        if not uri:
            return None
        address = urlsplit(uri)
        fields = (f"callerid={self._caller}", f"service={service}", "md5sum=*", "probe=1")
        try:
            with socket.create_connection((address.hostname, address.port), TIMEOUT_SEC) as connection:
                connection.sendall(_sized(b"".join(_sized(field.encode()) for field in fields)))
                with connection.makefile("rb") as reply:
                    header = reply.read(struct.unpack("<I", reply.read(4))[0])
        except (OSError, struct.error) as error:
            raise RelayError(f"{service} is registered, but its node does not answer: {error}") from error
        while header:
            end = 4 + struct.unpack_from("<I", header)[0]
            key, _, value = header[4:end].decode().partition("=")
            if key == "type":
                return canonical(value, "srv")
            header = header[end:]
        return None


def _sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data
