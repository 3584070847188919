"""What a carrier provides: one connection to one robot, from its opening until it is lost.

A session never reconnects and never validates; `Link` does both. Types are canonical in both directions.
A received message is a dict in the robot's own spelling, with `uint8[]` as `bytes` (or base64, where
it came as JSON), other arrays as lists, and None for a number that the carrier could not convey. A failure
is an `UnreachableError` if the connection is gone, a `DeadlineError` if no answer came, and otherwise a
`RobotError` with the reason.
"""

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.links.goal_state import GoalState, Outcome
from reins_mcp.links.scope import own_names
from reins_mcp.links.writes import Assignment, Message, Publish, Request, StopStep

OnMessage = Callable[[Message], None]
Listeners = Mapping[str, tuple[str, OnMessage]]
"""For each topic, its type and its callback."""

BULKY_TYPES = frozenset(
    {
        "nav_msgs/msg/OccupancyGrid",
        "sensor_msgs/msg/CompressedImage",
        "sensor_msgs/msg/Image",
        "sensor_msgs/msg/PointCloud2",
    }
)


@dataclass(frozen=True)
class Endpoint:
    """One publisher or subscriber of a topic. The type and the QoS are known on some carriers only."""

    node: str
    type: str | None = None
    qos: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Endpoints:
    """A topic's publishers and subscribers, without the bridge or relay that Reins itself uses."""

    publishers: tuple[Endpoint, ...] = ()
    subscribers: tuple[Endpoint, ...] = ()


@dataclass(frozen=True)
class NodeDetails:
    """The names of the topics that a node publishes and subscribes to, and of its services."""

    publishing: tuple[str, ...] = ()
    subscribing: tuple[str, ...] = ()
    services: tuple[str, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    """One camera frame, fetched without streaming the topic."""

    message: Message
    fresh_since: float
    """When a frame with this stamp first arrived, by the monotonic clock. A repeated frame keeps it."""
    source_size: Sequence[int] | None
    """Its width and height before it was made smaller, if it was."""


class Reader(ABC):
    """The half of a session that changes nothing on the robot."""

    ros_version: int
    distro: str | None = None
    is_simulator = False
    """Whether the other end says that it is Reins' simulator. This labels results, and loosens nothing."""
    discovery_sec: float = 0.0
    """How long after opening the graph may still be incomplete."""
    lists_publishers_separately = False
    """Whether listing a topic's publishers and its subscribers takes two requests."""
    takes_snapshots = False
    """Whether single frames cost so little that a camera need never be streamed."""
    dropped: Counter[str]
    """How many messages of each subscribed topic are known to have been lost on the way."""
    namespace: str | None = None
    """If set, the listings of topics, nodes, services and actions hold only this robot's."""
    own_node: str | None = None
    """This connection's own ROS node, if its name is unique and so identifies the graph."""

    @property
    def provenance(self) -> dict[str, str]:
        """Keys to add to a result, naming the source if the graph was not read in the usual way."""
        return {}

    @abstractmethod
    async def topics(self) -> dict[str, str]:
        """Return the type of each of this robot's topics, by name."""

    @abstractmethod
    async def all_nodes(self) -> list[str]:
        """Return the names of all nodes, also those outside this robot's namespace."""

    async def nodes(self) -> list[str]:
        """Return the names of the nodes under this robot's namespace."""
        return own_names(await self.all_nodes(), self.namespace)

    @abstractmethod
    async def services(self) -> list[str]:
        """Return the names of the services under this robot's namespace."""

    @abstractmethod
    async def actions(self) -> list[str]:
        """Return the names of the actions under this robot's namespace."""

    @abstractmethod
    async def endpoints(self, topic: str) -> Endpoints:
        """Return a topic's publishers and subscribers."""

    @abstractmethod
    async def node_details(self, node: str) -> NodeDetails:
        """A node's topics and services; empty for a node that does not exist."""

    @abstractmethod
    async def service_type(self, service: str) -> str | None:
        """Return a service's type as `package/srv/Name`, or None if it is unknown."""

    @abstractmethod
    async def definition(self, type_name: str) -> str | None:
        """Return a type's definition text for `Definitions.add`, or None if the robot cannot give it."""

    @abstractmethod
    async def now(self) -> float:
        """The time on the robot's side, in seconds."""

    @abstractmethod
    async def subscribe(self, topic: str, type_name: str, on_message: OnMessage) -> None:
        """Deliver a topic's messages, latched ones included. Subscribing again replaces the subscription."""

    @abstractmethod
    async def unsubscribe(self, topic: str) -> None:
        """End what `subscribe` began. A topic that is not subscribed is ignored."""

    async def endpoints_of(self, topics: Sequence[str]) -> list[Endpoints]:
        """Return `endpoints` for each topic, in a single request if the carrier allows it."""
        return await asyncio.gather(*map(self.endpoints, topics))

    async def publishers_of(self, topics: Sequence[str]) -> list[tuple[Endpoint, ...]]:
        """Return each topic's publishers. On some carriers this is quicker than `endpoints_of`."""
        return [sides.publishers for sides in await self.endpoints_of(topics)]

    async def listen(self, listeners: Listeners) -> Callable[[], None]:
        """Subscribe to topics independently of `subscribe`, and return the function that ends this.

        Latched messages are delivered too.
        """
        raise _lacks("topics of its own")

    async def snapshot(
        self, topic: str, type_name: str, width_px: int, timeout_sec: float
    ) -> Snapshot | None:
        """One frame of a camera, perhaps made smaller but no narrower than `width_px`. None if none came."""
        raise _lacks("snapshots")

    def receives_all_publishers(self, topic: str) -> bool:
        """False if the carrier is known to miss some of a velocity topic's publishers."""
        return True

    async def action_type(self, action: str) -> str | None:
        """A ROS 2 action's type, or None if the robot cannot say."""
        return None

    async def mesh(self, filename: str) -> bytes | None:
        """Return the mesh file with this `filename` in the URDF, or None if the robot cannot give it."""
        return None

    async def parameter_names(self) -> list[str]:
        """Return the names on ROS 1's parameter server."""
        raise _lacks("parameter server")

    async def get_parameter(self, name: str) -> Any:
        """A value on ROS 1's parameter server, or None."""
        raise _lacks("parameter server")


class Session(Reader):
    """A connection that can also write and stop. Above the link, only the gate holds one.

    The lease is a stop that another process, the relay or the guard, sends unless Reins keeps renewing it.
    """

    chooses_goal_ids = True
    """Whether a ROS 2 goal gets the id that Reins gives it, and so can be cancelled alone."""

    def __init__(self) -> None:
        self.dropped = Counter()
        self.lost: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Resolved, with the reason, when the connection ends."""
        self.on_lapse: Callable[[Sequence[str]], None] = lambda commands: None
        """Told of the commands that the lease's holder has stopped, or can no longer stop."""
        self.on_malformed: Callable[[str], None] = lambda reason: None
        """Told of a frame that could not be read and was ignored."""
        self.on_notice: OnMessage = lambda notice: None
        """Told of what a robot without /rosout reports by itself."""

    def lose(self, reason: str) -> None:
        """Mark the connection as ended by resolving `lost`. Only the first reason is kept."""
        if not self.lost.done():
            self.lost.set_result(reason)

    @abstractmethod
    async def close(self) -> None:
        """Close the connection. The relay or the guard first sends any stop that is still registered."""

    # Writing

    @abstractmethod
    async def advertise(self, topic: str, type_name: str) -> None:
        """Return when a message on the topic would reach its subscribers. The publisher is kept."""

    @abstractmethod
    async def publish(self, write: Publish, command: str) -> None:
        """Send on an advertised topic, in order with `send_stop` and never behind a slow call."""

    @abstractmethod
    async def flush(self) -> None:
        """Return when the robot's side has taken everything published so far."""

    @abstractmethod
    async def call(self, request: Request, timeout_sec: float, command: str | None = None) -> Message:
        """Call a service. A slow one delays nothing else."""

    async def run_goal(self, goal_state: GoalState) -> Outcome:
        """Send a ROS 2 goal, and return when its server has ended it."""
        raise _lacks("actions")

    async def set_parameter(self, assignment: Assignment, command: str) -> None:
        """Write to ROS 1's parameter server."""
        raise _lacks("parameter server")

    # Stopping

    @abstractmethod
    async def send_stop(self, steps: Sequence[StopStep]) -> None:
        """Send the steps in order, advertising if need be, and return when the robot's side has them.

        A step that fails or is slow does not hold back the later ones; its error is raised at the end.
        """

    @abstractmethod
    async def set_stop(self, command: str, steps: Sequence[StopStep], lease_sec: float) -> None:
        """Register a command's stop, to be sent if the lease is not renewed for `lease_sec`.

        Returns when the lease's holder is able to send the steps. Calling it again replaces them.
        """

    @abstractmethod
    def renew(self) -> None:
        """Tell the lease's holder that Reins is alive."""

    @abstractmethod
    def clear_stop(self, command: str) -> None:
        """Remove a command's stop from the lease's holder, without sending it."""


def _lacks(what: str) -> CapabilityUnavailableError:
    return CapabilityUnavailableError(f"This kind of robot has no {what}.")
