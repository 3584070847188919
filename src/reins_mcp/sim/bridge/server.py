"""The simulator's rosbridge WebSocket server."""

import asyncio
import logging
import time
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from reins_mcp.sim.bridge.client import Client
from reins_mcp.sim.bridge.decoding import Decoder
from reins_mcp.sim.bridge.feeds import Feed
from reins_mcp.sim.bridge.shared_publisher import SharedPublisher
from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.actions import Goal
from reins_mcp.sim.ros.payloads import Message

_GARBAGE: tuple[str | bytes, ...] = (
    '{"op": broken',
    "[1, 2]",
    '{"op": "publish"}',
    '{"op": "publish", "topic": "/odom", "msg": 7}',
    '{"op": "service_response", "id": {}}',
    b"\xff\x00\xfe",
    b"\x01",
)


class Rosbridge(Part):
    """The `/rosbridge_websocket` node: accepts clients and holds what they share."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist on ROS 1 and ROS 2, also with `--turtlesim`."""
        return options.dialect in cls.dialects

    def start(self) -> None:
        """Create the node and its `/client_count` topic."""
        self.node = self.sim.node("/rosbridge_websocket")
        self.decoder = Decoder(self.sim.graph.definitions, self.now)
        self.feeds: dict[str, Feed] = {}
        self.shared_publishers: dict[str, SharedPublisher] = {}
        self.goals: dict[tuple[str, Any], Goal] = {}
        self.frames: deque[Message] = deque(maxlen=20_000)
        self._clients: list[Client] = []
        self._jobs: set[asyncio.Task[None]] = set()
        self._count = self.node.publisher("/client_count", "std_msgs/msg/Int32", latch=1)

    def now(self) -> float:
        """Return the bridge's time in seconds, which with faults on ROS 2 is always wall time.

        On ROS 2 each node chooses its clock, and the bridge's launch file does not set `use_sim_time`.
        """
        on_wall_time = self.sim.ros_version == 2 and self.sim.options.faults
        return time.time() if on_wall_time else self.sim.clock.now()

    def spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a call or a goal, which goes on when its client has left."""
        task = asyncio.create_task(job)
        self._jobs.add(task)
        task.add_done_callback(self._jobs.discard)
        return task

    async def listen(self, port: int) -> str:
        """Serve WebSocket clients on loopback, and return the `ws://` URL."""
        # A client that vanishes in mid-handshake is no news.
        logging.getLogger("websockets").setLevel(logging.CRITICAL)
        self._server = await serve(
            self._serve,
            "127.0.0.1",
            port,
            process_request=self._admit,
            server_header="reins-sim",
            compression=None,
            ping_interval=None,
            max_size=2**26,
        )
        return f"ws://127.0.0.1:{next(iter(self._server.sockets)).getsockname()[1]}"

    def _admit(self, socket: ServerConnection, _: Request) -> Response | None:
        return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Refusing.\n") if self._refusing else None

    async def _serve(self, socket: ServerConnection) -> None:
        client = Client(self, socket)
        self._clients.append(client)
        self._count.publish({"data": len(self._clients)})
        try:
            await client.serve()
        finally:
            self._clients.remove(client)
            self._count.publish({"data": len(self._clients)})

    def reset(self) -> None:
        """Accept clients again, restore call timeouts, clear the recorded frames, and close unused
        publishers.
        """
        self._refusing = False
        self.limits_calls = self.sim.ros_version == 2 and self.sim.options.faults
        self.frames.clear()
        for shared in [shared for shared in self.shared_publishers.values() if not shared.clients]:
            shared.close()

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return the orders that disturb connections, imitate an older release, or list clients and
        frames.
        """
        return {
            "drop": self._drop,
            "refuse": self._refuse,
            "old_release": self._old_release,
            "garbage": self._garbage,
            "clients": self._describe,
            "frames": lambda: {"frames": list(self.frames)},
        }

    def _drop(self) -> None:
        for client in self._clients:
            client.socket.transport.abort()

    def _refuse(self, on: bool) -> None:
        self._refusing = on

    def _old_release(self) -> None:
        self.limits_calls = False
        self.sim.graph.services.pop("/rosapi/action_type", None)

    def _garbage(self) -> None:
        for client in self._clients:
            for data in _GARBAGE:
                client.write(data)

    def _describe(self) -> dict[str, Any]:
        return {
            "clients": len(self._clients),
            "subscriptions": sorted(topic for client in self._clients for topic in client.taps),
            "advertised": sorted(topic for topic, shared in self.shared_publishers.items() if shared.clients),
            "rosapi_alive": "/rosapi" in self.sim.graph.nodes,
        }
