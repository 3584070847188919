"""The graph of ROS 2 as one node has discovered it, without that node."""

from __future__ import annotations

from typing import Any

from .frames import Frame

_SEND_GOAL = "/_action/send_goal"
# DDS reports "no deadline" as a span of decades, which differs between vendors.
_FOR_EVER_SEC = 2**31 - 2


def _full_name(name: str, namespace: str) -> str:
    return f"{namespace.rstrip('/')}/{name}"


def _qos(profile: Any) -> dict[str, str]:
    policies = ("reliability", "durability", "liveliness")
    qos = {policy: getattr(profile, policy).name.lower().rpartition("policy_")[2] for policy in policies}
    qos = {policy: value.replace(f"{policy}_", "") for policy, value in qos.items()}  # Foxy's long names
    deadline_sec = profile.deadline.nanoseconds / 1e9
    return {**qos, "deadline_sec": f"{deadline_sec:g}"} if 0 < deadline_sec < _FOR_EVER_SEC else qos


class Graph:
    """Queries the ROS 2 graph through an rclpy node. `name` is that node's full name, and is left out."""

    def __init__(self, node: Any, name: str) -> None:
        self._node = node
        self._name = name

    def topics(self) -> dict[str, str]:
        """Return each topic's type. If a topic has several, a publisher's is preferred."""
        own = {*self._of(self._name, "publisher"), *self._of(self._name, "subscriber")}
        topics = {}
        for name, types in self._node.get_topic_names_and_types():
            if name in own or len(types) > 1:
                # Publishers come first: theirs is the type that can be read.
                types = [end["type"] for side in self.endpoints(name).values() for end in side]
            if types:
                topics[name] = types[0]
        return topics

    def nodes(self) -> list[str]:
        """Return the full names of the other nodes, sorted."""
        names = (_full_name(*node) for node in self._node.get_node_names_and_namespaces())
        return sorted(name for name in names if name != self._name)

    def services(self) -> list[str]:
        """Return the services that have a server, sorted, without the hidden ones of actions."""
        return sorted(name for name in self._served() if "/_action/" not in name)

    def actions(self) -> list[str]:
        """Return the actions that have a server, sorted."""
        return sorted(name[: -len(_SEND_GOAL)] for name in self._served() if name.endswith(_SEND_GOAL))

    def service_type(self, service: str) -> str | None:
        """Return a service's type, or None if it has no server."""
        return self._served().get(service)

    def endpoints(self, topic: str) -> Frame:
        """Return a topic's `publishers` and `subscribers`, each with its `node`, `type` and `qos`."""
        sides = {
            "publishers": self._node.get_publishers_info_by_topic(topic),
            "subscribers": self._node.get_subscriptions_info_by_topic(topic),
        }
        return {
            side: [
                {"node": node, "type": end.topic_type, "qos": _qos(end.qos_profile)}
                for end in ends
                for node in [_full_name(end.node_name, end.node_namespace)]
                if node != self._name
            ]
            for side, ends in sides.items()
        }

    def node_details(self, node: str) -> Frame:
        """Return the names under a node's `publishing`, `subscribing` and `services`."""
        roles = {"publishing": "publisher", "subscribing": "subscriber", "services": "service"}
        return {key: sorted(self._of(node, role)) for key, role in roles.items()}

    def _served(self) -> dict[str, str]:
        # The list of the whole graph also has services that have only clients.
        return {name: kind for node in self.nodes() for name, kind in self._of(node, "service").items()}

    def _of(self, node: str, role: str) -> dict[str, str]:
        namespace, _, name = node.rpartition("/")
        try:
            found = getattr(self._node, f"get_{role}_names_and_types_by_node")(name, namespace or "/")
        except RuntimeError:  # There is no such node, or no longer.
            return {}
        return {name: types[0] for name, types in found}
