"""The rosapi node, which answers questions about the graph. On ROS 2 some of them kill it."""

from argparse import Namespace
from collections.abc import Awaitable, Callable

from reins_mcp.errors import ReinsError
from reins_mcp.messages.names import wire_type
from reins_mcp.sim.bridge.calls import never
from reins_mcp.sim.bridge.rosapi_parameters import Ros1Parameters, Ros2Parameters
from reins_mcp.sim.bridge.server import Rosbridge
from reins_mcp.sim.bridge.typetext import full_text, typedefs
from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.graph import Service, Topic
from reins_mcp.sim.ros.payloads import Message

Handler = Callable[[Message], Message | Awaitable[Message | None] | None]
_ODD_TYPES = {"action_servers": "GetActionServers", "get_ros_version": "GetROSVersion"}


class Rosapi(Part):
    """The `/rosapi` node and its services."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist on ROS 1 and ROS 2, also with `--turtlesim`."""
        return options.dialect in cls.dialects

    def start(self) -> None:
        """Offer the `/rosapi/*` services of this ROS version."""
        self._graph = self.sim.graph
        self._node = self.sim.node("/rosapi")
        package = "rosapi" if self.sim.ros_version == 1 else "rosapi_msgs"
        for name, handle in self._handlers().items():
            type_name = f"{package}/srv/{_ODD_TYPES.get(name) or name.title().replace('_', '')}"
            self._node.service(f"/rosapi/{name}", type_name, handle, name in ("set_param", "delete_param"))
        self._services = {n: s for n, s in self._graph.services.items() if s.node == self._node.name}

    def reset(self) -> None:
        """Put the node and its services back in the graph, in case it died."""
        self._graph.nodes[self._node.name] = self._node
        self._graph.services |= self._services

    async def die(self) -> None:
        """With faults on, crash: leave the graph until the next reset, and never answer the caller."""
        if self.sim.options.faults:
            self._graph.nodes.pop(self._node.name, None)
            for name in self._services:
                self._graph.services.pop(name, None)
            await never()

    def _handlers(self) -> dict[str, Handler]:
        handlers: dict[str, Handler] = {
            "topics": lambda _: self._listing(),
            "topics_and_raw_types": self._raw_types,
            "topics_for_type": lambda ask: {"topics": self._of_type(self._topics(), ask["type"])},
            "topic_type": self._topic_type,
            "publishers": lambda ask: {"publishers": self._ends(ask["topic"])[0]},
            "subscribers": lambda ask: {"subscribers": self._ends(ask["topic"])[1]},
            "nodes": lambda _: {"nodes": list(self._graph.nodes)},
            "node_details": self._node_details,
            "services": lambda _: {"services": list(self._visible_services())},
            "services_for_type": lambda ask: {
                "services": self._of_type(self._visible_services(), ask["type"])
            },
            "service_type": lambda ask: {"type": self._type(self._visible_services().get(ask["service"]))},
            "service_node": self._service_node,
            "action_servers": lambda _: {"action_servers": self._actions()},
            "get_time": lambda _: {"time": self.sim.part(Rosbridge).now()},
            "message_details": lambda ask: self._details(ask["type"], "msg", ""),
            "service_request_details": lambda ask: self._details(ask["type"], "srv", "_Request"),
            "service_response_details": lambda ask: self._details(ask["type"], "srv", "_Response"),
        }
        if self.sim.ros_version == 1:
            return handlers | Ros1Parameters(self._graph.parameter_server).handlers()
        handlers["get_ros_version"] = lambda _: {"version": 2, "distro": "jazzy"}
        if self.sim.options.faults:
            handlers["action_type"] = lambda _: self.die()
        return handlers | Ros2Parameters(self._graph, self.sim.options.faults, self.die).handlers()

    def _topics(self) -> dict[str, Topic]:
        return {name: topic for name, topic in sorted(self._graph.topics.items()) if "/_action/" not in name}

    def _actions(self) -> list[str]:
        """On ROS 2 upstream goes by the status topics, which an action's clients have too."""
        statuses = (name for name in self._graph.topics if name.endswith("/_action/status"))
        listened_to = [
            name.removesuffix("/_action/status")
            for name in statuses
            if any("rosbridge" not in each.node for each in self._graph.topics[name].subscriptions)
        ]
        return list(dict.fromkeys([*self._graph.actions, *listened_to]))

    def _visible_services(self) -> dict[str, Service]:
        return {name: each for name, each in sorted(self._graph.services.items()) if "/_action/" not in name}

    def _type(self, typed: Topic | Service | None) -> str:
        return wire_type(typed.type, self.sim.ros_version) if typed else ""

    def _of_type(self, named: dict[str, Topic] | dict[str, Service], type_name: str) -> list[str]:
        return [name for name, typed in named.items() if self._type(typed) == type_name]

    def _listing(self) -> Message:
        topics = self._topics()
        return {"topics": list(topics), "types": [self._type(topic) for topic in topics.values()]}

    def _raw_types(self, _: Message) -> Message:
        texts = [full_text(self._graph.definitions, topic.type) for topic in self._topics().values()]
        return {**self._listing(), "typedefs_full_text": texts}

    def _topic_type(self, request: Message) -> Message:
        topics, name = self._topics(), request["topic"]
        # ROS 1 takes a field of a topic for the topic.
        while self.sim.ros_version == 1 and name and name not in topics:
            name = name.rpartition("/")[0]
        return {"type": self._type(topics.get(name))}

    def _ends(self, name: str) -> tuple[list[str], list[str]]:
        topic = ("/_action/" not in name and self._graph.topics.get(name)) or Topic(name, "")
        publishers = dict.fromkeys(each.node for each in topic.publishers)
        return list(publishers), list(dict.fromkeys(each.node for each in topic.subscriptions))

    def _service_node(self, request: Message) -> Message:
        service = self._graph.services.get(request["service"])
        return {"node": service.node if service else ""}

    async def _node_details(self, request: Message) -> Message:
        node = request["node"]
        if self.sim.ros_version == 2 and node not in self._graph.nodes:
            await self.die()
        topics = self._topics()
        return {
            "publishing": [name for name in topics if node in self._ends(name)[0]],
            "subscribing": [name for name in topics if node in self._ends(name)[1]],
            "services": [name for name, service in self._visible_services().items() if service.node == node],
        }

    async def _details(self, spelling: str, kind: str, suffix: str) -> Message:
        try:
            type_name = self.sim.part(Rosbridge).decoder.type(spelling, kind)
        except ReinsError:
            if self.sim.ros_version == 1:
                raise
            return {}
        if f"/{kind}/" not in type_name:
            return {}
        if self.sim.ros_version == 2:
            await self.die()
        return {"typedefs": typedefs(self._graph.definitions, type_name + suffix)}
