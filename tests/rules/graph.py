"""A ROS graph in memory. It writes all that it receives into the record."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass

from tests.rules.record import Fault, Received

_TICK_SEC, _IDLE_TICK_SEC = 0.05, 0.1
_SERVICES = "rcl_interfaces/srv"
_PARAMETER_KINDS = {bool: (1, "bool"), float: (3, "double"), str: (4, "string"), list: (9, "string_array")}


@dataclass(eq=False)
class Goal:
    action: str
    id: object
    command: str | None
    outcome: asyncio.Future
    """Resolved with `succeeded`, `canceled` or `aborted`, and the result."""


class Graph:
    def __init__(self, ros_version, record):
        self.ros_version, self.record = ros_version, record
        self.parts = []
        self.types = {}
        self.publishers, self.subscribers = defaultdict(list), defaultdict(list)
        self.services, self.actions = {}, {}
        """By name: the node, the type and the handler."""
        self.parameters = defaultdict(dict)
        """By node, or on ROS 1 by namespace."""
        self.definitions = {}
        self.listeners = defaultdict(list)
        self.latched = {}
        self._streams, self._handlers, self._cancellers = {}, {}, {}
        self._goals = []
        self._faults = {}
        self._advanced = time.monotonic()

    # Building

    def stream(self, node, topic, type_name, read=None):
        """A topic that the robot publishes. `read` gives its message at each tick."""
        self.types[topic] = type_name
        self.publishers[topic].append(node)
        if read:
            self._streams[topic] = read

    def latch(self, node, topic, type_name, message):
        self.stream(node, topic, type_name)
        self.latched[topic] = message

    def subscribe(self, node, topic, type_name, on_message):
        self.types[topic] = type_name
        self.subscribers[topic].append(node)
        self._handlers[topic] = on_message

    def serve(self, node, name, type_name, handle):
        self.services[name] = (node, type_name, handle)

    def offer_action(self, node, name, type_name, on_goal, on_cancel):
        """`on_goal` gets the goal and its message, and `on_cancel` the goals that a cancel names."""
        self.actions[name] = (node, type_name, on_goal)
        self._cancellers[name] = on_cancel
        status = "actionlib_msgs/msg/GoalStatusArray"
        if self.ros_version == 1:
            stem = type_name.replace("/action/", "/msg/") + "Action"
            self.subscribe(node, f"{name}/goal", f"{stem}Goal", None)
            self.subscribe(node, f"{name}/cancel", "actionlib_msgs/msg/GoalID", None)
            self.stream(node, f"{name}/result", f"{stem}Result")
            self.stream(node, f"{name}/feedback", f"{stem}Feedback")
            self.stream(node, f"{name}/status", status, lambda: self._statuses(name))
        else:
            self.serve(node, f"{name}/_action/cancel_goal", "action_msgs/srv/CancelGoal", None)
            self.stream(node, f"{name}/_action/feedback", f"{type_name}_FeedbackMessage")
            self.latch(node, f"{name}/_action/status", status.replace("lib", ""), self._statuses(name))

    def declare(self, node, **values):
        """Parameters of a node, which on ROS 2 has the services that read and set them."""
        held = self.parameters[node]
        held |= values
        if self.ros_version == 1:
            return

        def each(describe, request):
            return [describe(held[n]) for n in request["names"]] if held.keys() >= {*request["names"]} else []

        def assign(request):
            held.update(assignments(request))
            return {"result": {"successful": True, "reason": ""}}

        for leaf, handle in {
            "list_parameters": lambda _: {"result": {"names": list(held), "prefixes": []}},
            "get_parameters": lambda request: {"values": each(_parameter_value, request)},
            "describe_parameters": lambda request: {"descriptors": each(lambda _: {}, request)},
            "set_parameters_atomically": assign,
        }.items():
            self.serve(node, f"{node}/{leaf}", f"{_SERVICES}/{leaf.title().replace('_', '')}", handle)

    def declare_reconfigurable(self, node, **values):
        """Values that can be changed while the node runs: on ROS 1, through dynamic_reconfigure."""
        self.declare(node, **values)
        if self.ros_version == 2:
            return
        package, held = "dynamic_reconfigure", self.parameters[node]
        types = {name: "bool" if isinstance(value, bool) else "double" for name, value in values.items()}

        def config():
            return {
                f"{kind}s": [{"name": name, "value": held[name]} for name in values if types[name] == kind]
                for kind in ("double", "bool")
            }

        def assign(request):
            held.update(assignments(request))
            self.latched[f"{node}/parameter_updates"] = config()
            return {"config": config()}

        group = {"parameters": [{"name": name, "type": types[name], "description": ""} for name in values]}
        described = {"groups": [group], "min": {}, "max": {}}
        self.latch(node, f"{node}/parameter_descriptions", f"{package}/msg/ConfigDescription", described)
        self.latch(node, f"{node}/parameter_updates", f"{package}/msg/Config", config())
        self.serve(node, f"{node}/set_parameters", f"{package}/srv/Reconfigure", assign)

    # Faults

    def begin_fault(self, kind, target, seconds):
        now = time.monotonic()
        self.advance()
        self.record.faults.append(Fault(kind, target, now, now + seconds))
        self._faults[kind, target] = max(now + seconds, self._faults.get((kind, target), 0))

    def alter(self, topic, change):
        """From now on, publish what `change` makes of each of a topic's messages."""
        read = self._streams[topic]
        self._streams[topic] = lambda: change(read())

    def remove(self, *names):
        """Take topics, services and actions out of the graph."""
        tables = (self.types, self.publishers, self.subscribers, self.services, self.actions, self.latched)
        for table in (*tables, self._streams):
            for name in names:
                table.pop(name, None)

    def has_fault(self, kind, target):
        return (kind, target) in self._faults and time.monotonic() < self._faults[kind, target]

    def subscribers_of(self, topic):
        return [] if self.has_fault("unsubscribed", topic) else self.subscribers.get(topic, [])

    # Running

    def stamp(self, seconds=None):
        whole, fraction = divmod(time.monotonic() if seconds is None else seconds, 1)
        names = ("secs", "nsecs") if self.ros_version == 1 else ("sec", "nanosec")
        return {names[0]: int(whole), names[1]: int(fraction * 1e9)}

    def header(self, frame=""):
        return {"stamp": self.stamp(), "frame_id": frame}

    def tick(self):
        self.advance()
        for topic, read in self._streams.items():
            if self.listeners.get(topic) and not self.has_fault("silent", topic):
                self.emit(topic, read())
        is_busy = any(len(times) % 2 for times in self.record.motions.values())
        asyncio.get_running_loop().call_later(_TICK_SEC if is_busy else _IDLE_TICK_SEC, self.tick)

    def advance(self):
        """Move every part on to the present, and note which of them move."""
        now = time.monotonic()
        seconds, self._advanced = now - self._advanced, now
        for part in self.parts:
            times = self.record.motions.setdefault(part.sheet.name, [])
            if bool(part.advance(seconds)) != len(times) % 2:
                times.append(now)

    def emit(self, topic, message):
        for listener in list(self.listeners.get(topic, ())):
            listener(message)

    def spell(self, name, message):
        """A write under the name that the record gives it. A call that sets parameters is one for each."""
        if name.endswith(("/set_parameters", "/set_parameters_atomically")):
            node = name.rpartition("/")[0]
            return [(f"{node}/{key}", {"value": value}) for key, value in assignments(message).items()]
        if name.endswith("/goal") and name.removesuffix("/goal") in self.actions:
            return [(name.removesuffix("/goal"), message.get("goal", {}))]
        return [(name.replace("/_action/cancel_goal", "/cancel"), message)]

    def note(self, name, message, sender, heard=True):
        """`sender` is the server, the path and the command."""
        server, path, command = sender
        for spelt, content in self.spell(name, message):
            self.record.received.append(
                Received(time.monotonic(), server, spelt, content, path, command, heard)
            )

    def publish(self, topic, message, sender):
        heard = bool(self.subscribers_of(topic))
        self.note(topic, message, sender, heard)
        action, _, leaf = topic.rpartition("/")
        if action in self.actions and leaf == "goal":
            self.start_goal(action, message.get("goal_id", {}).get("id"), message.get("goal", {}), sender[2])
        elif action in self.actions and leaf == "cancel":
            self._cancel(action, message.get("id"))
        elif heard:
            self.act(self._handlers[topic], message)

    def call(self, name, request, sender):
        """Reading services are left out of the record."""
        if name.endswith("/_action/cancel_goal"):
            self.note(name, request, sender)
            uuid = bytes(request.get("goal_info", {}).get("goal_id", {}).get("uuid", b""))
            self._cancel(name.removesuffix("/_action/cancel_goal"), uuid if any(uuid) else None)
            return {"return_code": 0, "goals_canceling": []}
        if name in self.record.ports or "/set_parameters" in name:
            self.note(name, request, sender)
            return self.act(self.services[name][2], request)
        return self.services[name][2](request)

    def act(self, handler, *arguments):
        self.advance()
        answer = handler(*arguments)
        self.advance()
        return answer

    # Goals

    def start_goal(self, action, goal_id, message, command):
        goal = Goal(action, goal_id, command, asyncio.get_running_loop().create_future())
        self._goals.append(goal)
        self._publish_statuses(action)
        self.act(self.actions[action][2], goal, message)
        return goal

    def end_goal(self, goal, status, result=None):
        if goal not in self._goals:
            return
        self._goals.remove(goal)
        self.record.goals_ended.append((time.monotonic(), goal.command))
        goal.outcome.set_result((status, result or {}))
        self._publish_statuses(goal.action)
        if self.ros_version == 1:
            code = {"canceled": 2, "succeeded": 3, "aborted": 4}[status]
            ending = {"goal_id": {"id": goal.id}, "status": code, "text": ""}
            self.emit(f"{goal.action}/result", {"status": ending, "result": result or {}})

    def _cancel(self, action, goal_id):
        named = [goal for goal in self._goals if goal.action == action and goal_id in (None, "", goal.id)]
        self.act(self._cancellers[action], named, not goal_id)

    def _statuses(self, action):
        goals = [goal for goal in self._goals if goal.action == action]
        if self.ros_version == 1:
            return {"status_list": [{"goal_id": {"id": g.id}, "status": 1, "text": ""} for g in goals]}
        return {"status_list": [{"goal_info": {"goal_id": {"uuid": g.id}}, "status": 2} for g in goals]}

    def _publish_statuses(self, action):
        topic = f"{action}/status" if self.ros_version == 1 else f"{action}/_action/status"
        self.latched[topic] = self._statuses(action)
        self.emit(topic, self.latched[topic])


def assignments(request):
    """What a request of rcl_interfaces or dynamic_reconfigure sets."""
    if "config" in request:
        return {each["name"]: each["value"] for entries in request["config"].values() for each in entries}
    return {
        each["name"]: next((value for key, value in each["value"].items() if key != "type"), None)
        for each in request.get("parameters", ())
    }


def _parameter_value(value):
    is_numbers = isinstance(value, list) and value and isinstance(value[0], float)
    code, kind = (8, "double_array") if is_numbers else _PARAMETER_KINDS[type(value)]
    return {"type": code, f"{kind}_value": value}
