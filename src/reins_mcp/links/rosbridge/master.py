"""rosapi's answers taken from the ROS 1 master, for a rosbridge that runs without rosapi."""

import asyncio
import json
import time
from collections.abc import Callable
from typing import Any, Self
from urllib.parse import urlsplit

from reins_mcp.errors import DeadlineError, NotReadyError, RobotError
from reins_mcp.links.rosbridge.socket import Address, call_on_new_socket
from reins_mcp.links.writes import Message
from reins_mcp.relay.frames import RelayError
from reins_mcp.relay.master import Master

PROVENANCE = {"transport": "ros_master_xmlrpc"}
# Every ROS 1 node has this service, and no ROS 2 node.
_ROS1_PROBE = "/rosbridge_websocket/get_loggers"


def is_bridge(node: str) -> bool:
    """Whether a node's name is that of a rosbridge server."""
    return node.rpartition("/")[2].startswith("rosbridge_websocket")


class MasterApi:
    """Stands in for rosapi on ROS 1, by asking the master over XML-RPC."""

    def __init__(self, uri: str) -> None:
        self._master = Master(uri, "/reins")

    @classmethod
    async def find(cls, address: Address, uri: str | None) -> Self | None:
        """Return the master behind a rosbridge, at `uri` or on the bridge's host, or None.

        A master that lists no rosbridge node belongs to another graph, and is not used.
        """
        try:
            if uri is None:
                await call_on_new_socket(address, _ROS1_PROBE, {}, 3)
                host = urlsplit(address.url).hostname or ""
                uri = f"http://{f'[{host}]' if ':' in host else host}:11311"
            found = cls(uri)
            return found if any(map(is_bridge, (await found.call("nodes", {}))["nodes"])) else None
        except (RobotError, DeadlineError, NotReadyError):
            return None

    async def call(self, name: str, args: Message) -> Message:
        """What `/rosapi/<name>` would answer."""
        if name not in _ANSWERS:
            raise NotReadyError(f"rosapi is missing, and the ROS master cannot answer {name}.")
        try:
            return await asyncio.to_thread(_ANSWERS[name], self._master, **args)
        except OSError as error:
            raise NotReadyError(
                f"rosapi is missing, and the ROS master at {self._master.uri} does not answer: {error}.",
                "Check that roscore is running.",
            ) from error
        except RelayError as error:
            raise RobotError(str(error)) from error


def _topics(master: Master) -> Message:
    topics = master.topics()
    return {"topics": list(topics), "types": list(topics.values())}


def _side(side: str) -> Callable[[Master, str], Message]:
    return lambda master, topic: {side: [end["node"] for end in master.endpoints(topic)[side]]}


def _get_param(master: Master, name: str, default: str) -> Message:
    return {"value": json.dumps(master.ask("getParam", name), default=repr)}


def _set_param(master: Master, name: str, value: str) -> Message:
    master.ask("setParam", name, json.loads(value))
    return {}


_ANSWERS: dict[str, Callable[..., dict[str, Any]]] = {
    "topics": _topics,
    "nodes": lambda master: {"nodes": master.nodes()},
    "services": lambda master: {"services": master.services()},
    "action_servers": lambda master: {"action_servers": master.actions()},
    "publishers": _side("publishers"),
    "subscribers": _side("subscribers"),
    "node_details": Master.node_details,
    "service_type": lambda master, service: {"type": master.service_type(service)},
    "get_param": _get_param,
    "get_param_names": lambda master: {"names": master.ask("getParamNames")},
    "set_param": _set_param,
    # The master has no clock. rosbridge stamps a header itself.
    "get_time": lambda master: {"time": {"secs": int(time.time()), "nsecs": time.time_ns() % 10**9}},
}
