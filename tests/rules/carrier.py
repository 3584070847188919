"""A session with the graph in memory. It holds the lease as the relay does, and it can fail."""

import asyncio
import math
import time

from reins_mcp.errors import DeadlineError, RobotError, SafetyStopError, UnreachableError
from reins_mcp.links.goal_state import Outcome
from reins_mcp.links.scope import own_names, own_topics
from reins_mcp.links.session import Endpoint, Endpoints, NodeDetails, Session
from reins_mcp.links.writes import Publish
from reins_mcp.links.yunji.session import YunjiSession
from tests.rules.record import Fault, Leased

_TIMEOUT_SEC = 0.5
_REPEATS_SEC = (0.05, 0.15, 0.35)


class Network:
    """What lies between one server and the robot. It takes the place of `Carrier`."""

    def __init__(self, graph, server, latency_sec):
        self.graph, self.server, self.latency_sec = graph, server, latency_sec
        self.session = None
        self.publishes_until_hang = math.inf
        """The publish that brings this to zero is delivered, and never returns."""

    async def open(self):
        await asyncio.sleep(0.01)
        if self.graph.has_fault("link down", self.server):
            raise UnreachableError("The network is down.")
        is_chassis = self.graph.record.settings["target"]["url"].startswith("yunji:")
        self.session = (ChassisSession if is_chassis else MemorySession)(self)
        return self.session

    def close(self):
        pass

    def drop(self, seconds, *, holder_is_on_robot):
        """A holder on the robot still sends the leased stops, as with ssh://. With ws:// nobody does."""
        self.graph.begin_fault("link down", self.server, seconds)
        if self.session:
            if not holder_is_on_robot:
                self.session.leased.clear()
            self.session.lose("The network is down.")


class MemorySession(Session):
    def __init__(self, network):
        Session.__init__(self)
        self.network, self.graph = network, network.graph
        self.ros_version = self.graph.ros_version
        self.distro = "noetic" if self.ros_version == 1 else "jazzy"
        self.leased = {}
        self._lapsed = set()
        self._lease_sec = self._renewed = 0.0
        self._lease_timer = None
        self._own_topics = {}
        self._subscribed = {}

    async def close(self):
        self.lose("The session was closed.")
        for leave in self._subscribed.values():
            leave()
        self._lapse()

    def _require_link(self):
        if self.lost.done():
            raise UnreachableError(self.lost.result())

    async def _travel(self):
        if self.network.latency_sec:
            await asyncio.sleep(self.network.latency_sec)
        self._require_link()

    # Reading

    async def topics(self):
        await self._travel()
        graph = self.graph
        used = {
            t: kind for t, kind in graph.types.items() if t in graph.publishers or graph.subscribers_of(t)
        }
        return own_topics(self._own_topics | used, self.namespace)

    async def all_nodes(self):
        sides = (*self.graph.publishers.values(), *self.graph.subscribers.values())
        return sorted(
            {node for side in sides for node in side} | {s[0] for s in self.graph.services.values()}
        )

    async def services(self):
        self._require_link()
        return own_names(self.graph.services, self.namespace)

    async def actions(self):
        self._require_link()
        return own_names(self.graph.actions, self.namespace)

    async def endpoints(self, topic):
        return (await self.endpoints_of([topic]))[0]

    async def endpoints_of(self, topics):
        self._require_link()
        graph = self.graph
        return [
            Endpoints(
                tuple(Endpoint(node, graph.types[topic]) for node in graph.publishers.get(topic, ())),
                tuple(Endpoint(node, graph.types[topic]) for node in graph.subscribers_of(topic)),
            )
            for topic in topics
        ]

    async def node_details(self, node):
        graph = self.graph
        return NodeDetails(
            tuple(topic for topic, nodes in graph.publishers.items() if node in nodes),
            tuple(topic for topic in graph.subscribers if node in graph.subscribers_of(topic)),
            tuple(name for name, service in graph.services.items() if service[0] == node),
        )

    async def service_type(self, service):
        return self.graph.services[service][1] if service in self.graph.services else None

    async def action_type(self, action):
        return self.graph.actions[action][1] if action in self.graph.actions else None

    async def definition(self, type_name):
        return self.graph.definitions.get(type_name)

    async def now(self):
        return time.monotonic()

    async def parameter_names(self):
        return [f"{node}/{name}" for node, held in self.graph.parameters.items() for name in held]

    async def get_parameter(self, name):
        node, _, leaf = name.rpartition("/")
        return self.graph.parameters.get(node, {}).get(leaf, self.graph.parameters.get(name))

    async def subscribe(self, topic, type_name, on_message):
        await self.unsubscribe(topic)
        self._subscribed[topic] = await self.listen({topic: (type_name, on_message)})

    async def unsubscribe(self, topic):
        self._subscribed.pop(topic, lambda: None)()

    async def listen(self, listeners):
        self._require_link()
        added = {topic: self._while_connected(hear) for topic, (_, hear) in listeners.items()}
        for topic, hear in added.items():
            self.graph.listeners[topic].append(hear)
            if topic in self.graph.latched:
                asyncio.get_running_loop().call_soon(hear, self.graph.latched[topic])

        def leave():
            while added:
                topic, hear = added.popitem()
                self.graph.listeners[topic].remove(hear)

        return leave

    def _while_connected(self, on_message):
        return lambda message: self.lost.done() or on_message(message)

    # Writing

    async def advertise(self, topic, type_name):
        self._require_link()
        self._own_topics[topic] = type_name

    async def publish(self, write, command):
        self.graph.publish(write.name, write.message, self._sender(command))
        if write.name not in self.graph.record.ports:
            return
        self.network.publishes_until_hang -= 1
        if self.network.publishes_until_hang == 0:
            now = time.monotonic()
            self.graph.record.faults.append(Fault("hang", command, now, now))
            await asyncio.Event().wait()

    async def flush(self):
        await self._travel()

    async def call(self, request, timeout_sec, command=None):
        self._require_link()
        if request.name not in self.graph.services:
            raise RobotError(f"There is no service {request.name}.")
        answer = self.graph.call(request.name, request.message, self._sender(command))
        await self._travel()
        return answer

    async def run_goal(self, goal_state):
        goal_state.begin()
        self.graph.note(goal_state.goal.name, goal_state.goal.message, self._sender(goal_state.command))
        goal = self.graph.start_goal(
            goal_state.goal.name, goal_state.id.bytes, goal_state.goal.message, goal_state.command
        )
        await self._travel()
        goal_state.accepted.set()
        status, result = await asyncio.shield(goal.outcome)
        self._require_link()
        return Outcome.of_ros2({"succeeded": 4, "canceled": 5, "aborted": 6}[status], result)

    async def set_parameter(self, assignment, command):
        self.graph.note(assignment.name, assignment.message, self._sender(command))
        node, _, leaf = assignment.name.rpartition("/")
        self.graph.parameters[node][leaf] = assignment.message["value"]

    def _sender(self, command):
        self._require_link()
        if command in self._lapsed:
            raise SafetyStopError("The lease has lapsed.", stop_reason="lease_lapsed")
        return self.network.server, "command", command

    # Stopping

    async def send_stop(self, steps):
        self._require_link()
        if self.graph.has_fault("stops time out", self.network.server):
            await asyncio.sleep(_TIMEOUT_SEC)
            raise DeadlineError("The robot did not take the stop in time.")
        self._send(steps, "stop", None)
        await self._travel()

    async def set_stop(self, command, steps, lease_sec):
        self._sender(command)
        writes = [pair for step in steps for pair in self.graph.spell(step.name, step.message)]
        self.graph.record.leased.append(Leased(time.monotonic(), self.network.server, command, writes))
        self.leased[command], self._lease_sec = steps, lease_sec
        self.renew()
        if self._lease_timer is None:
            self._watch_lease()
        await self._travel()

    def renew(self):
        if not self.lost.done():
            self._renewed = time.monotonic()

    def clear_stop(self, command):
        if not self.lost.done():
            self.leased.pop(command, None)

    def _send(self, steps, path, command):
        for step in steps:
            send = self.graph.publish if isinstance(step, Publish) else self.graph.call
            send(step.name, step.message, (self.network.server, path, command))

    def _watch_lease(self):
        self._lease_timer = None
        if (left := self._renewed + self._lease_sec - time.monotonic()) <= 0:
            self._lapse()
        elif self.leased:
            self._lease_timer = asyncio.get_running_loop().call_later(left, self._watch_lease)

    def _lapse(self):
        due, self.leased = self.leased, {}
        self._lapsed.update(due)
        loop = asyncio.get_running_loop()
        for command, steps in due.items():
            self._send(steps, "lease", command)
            for delay in _REPEATS_SEC:
                messages = [step for step in steps if isinstance(step, Publish)]
                loop.call_later(delay, self._send, messages, "lease", command)
        if due:
            loop.call_later(_REPEATS_SEC[-1], self._while_connected(self.on_lapse), list(due))


class ChassisSession(MemorySession, YunjiSession):
    """Reins asks a chassis' session for its class, and for queries that no ROS session has."""

    async def query(self, path, parameters):
        await self._travel()
        return self.graph.parts[0].answer(path, parameters)

    def notified(self, since=0.0):
        return []
