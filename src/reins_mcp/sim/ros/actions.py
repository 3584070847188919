"""Actions. A goal is a coroutine, so cancelling the goal cancels the coroutine."""

import asyncio
import logging
import uuid
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from reins_mcp.errors import RobotError
from reins_mcp.messages.stamps import to_seconds
from reins_mcp.sim.ros.graph import Graph, Publisher
from reins_mcp.sim.ros.payloads import Message

_REMEMBERED_GOALS = 20


@dataclass(eq=False)
class Goal:
    """One goal of an action, with its request, its state and the task that executes it."""

    request: Message
    feedback: Callable[[Message], object]
    """Send a feedback message."""
    id: Any
    stamp: float
    state: str = "executing"
    """`executing` or `canceling`; at the end `succeeded`, `aborted`, `canceled`, `replaced` or `rejected`."""
    result: Message = field(default_factory=dict)
    """What is reported if the coroutine does not return."""
    text: str = ""
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    task: "asyncio.Task[Message | None] | None" = None


Execute = Callable[[Goal], Awaitable[Message | None]]
Accept = Callable[[Message], str | None]


class ActionNode(Protocol):
    """What an action server uses of its `Node`."""

    name: str

    @property
    def graph(self) -> Graph:
        """The graph that the node is in."""

    def header(self) -> Message:
        """Return a Header stamped now."""

    def publisher(self, topic: str, type_name: str, latch: int = 0) -> Publisher:
        """Return the node's publisher on a topic, which keeps `latch` messages for later subscribers."""

    def subscribe(self, topic: str, type_name: str, on_message: Callable[[Message], object]) -> None:
        """Call `on_message` with each message on a topic."""

    def service(self, name: str, type_name: str, handle: Callable[[Message], Message]) -> None:
        """Offer a service whose response `handle` returns."""


class ActionServer(ABC):
    """Runs one goal at a time; a new one replaces it, once the old one's `finally` blocks have run.

    `accept(request)` gives the reason to reject a goal, or None. `execute(goal)` succeeds by returning the
    result, and aborts by raising `RobotError(text, **result)`.
    """

    def __init__(self, node: ActionNode, name: str, type_name: str, execute: Execute, accept: Accept | None):
        self.node, self.name, self.type = node, name, type_name
        self.goals: list[Goal] = []
        self._execute, self._accept = execute, accept
        node.graph.on_reset.append(self.cancel_all)
        self._open()

    @property
    def running(self) -> list[Goal]:
        """The goals that have not ended, including those that are being cancelled."""
        return [goal for goal in self.goals if not goal.ended.is_set()]

    def submit(self, request: Message, feedback: Callable[[Message], object] = lambda _: None) -> Goal:
        """Start a goal from within the simulator or the bridge."""
        request = self.node.graph.payloads.complete(f"{self.type}_Goal", request)
        return self._start(Goal(request, feedback, self._new_id(), self.node.graph.clock.now()))

    def cancel(self, goal: Goal, state: str = "canceling") -> None:
        """Cancel an executing goal's task and set its `state`, without waiting for it to end."""
        if goal.state == "executing" and goal.task:
            goal.state = state
            goal.task.cancel()

    def cancel_all(self) -> None:
        """Cancel every running goal, without waiting."""
        for goal in self.running:
            self.cancel(goal)

    def _cancel_matching(self, goal_id: Any, stamp: Message) -> list[Goal]:
        """Both versions of ROS cancel the goal with the id, those up to the stamp, or with neither, all."""
        before = to_seconds(stamp)
        everything = not goal_id and not before
        found = [g for g in self.running if everything or g.id == goal_id or (before and g.stamp <= before)]
        for goal in found:
            self.cancel(goal)
        return found

    def _start(self, goal: Goal) -> Goal:
        self.node.graph.journal.record(self.name, goal.request)
        reason = self._accept(goal.request) if self._accept else None
        earlier = self.running
        self.goals = [*self.goals[-_REMEMBERED_GOALS:], goal]
        if reason:
            self._end(goal, "rejected", reason)
            return goal
        for other in earlier:
            self.cancel(other, "replaced")
        goal.task = asyncio.create_task(self._run(goal, earlier))
        goal.task.add_done_callback(lambda task: self._finished(goal, task))
        self._report(goal)
        return goal

    async def _run(self, goal: Goal, earlier: list[Goal]) -> Message | None:
        for other in earlier:
            await other.ended.wait()
        return await self._execute(goal)

    def _finished(self, goal: Goal, task: "asyncio.Task[Message | None]") -> None:
        if task.cancelled():
            self._end(goal, "replaced" if goal.state == "replaced" else "canceled")
        elif (error := task.exception()) is None:
            goal.result = task.result() or {}
            self._end(goal, "succeeded")
        else:
            if isinstance(error, RobotError):
                goal.result = error.data or goal.result
            else:
                logging.error("%s failed", self.name, exc_info=error)
            self._end(goal, "aborted", str(error))

    def _end(self, goal: Goal, state: str, text: str = "") -> None:
        goal.state, goal.text = state, text or goal.text
        goal.ended.set()
        self._report(goal)

    @abstractmethod
    def _open(self) -> None:
        """Appear in the graph."""

    @abstractmethod
    def _new_id(self) -> Any: ...

    @abstractmethod
    def _report(self, goal: Goal) -> None:
        """Tell the graph that a goal has started or ended."""


ROS2_STATUS = {"executing": 2, "canceling": 3, "succeeded": 4, "canceled": 5, "aborted": 6, "replaced": 6}


class Ros2ActionServer(ActionServer):
    """A ROS 2 action server with its `status` topic and `cancel_goal` service. Goals come through
    `submit`.
    """

    def _open(self) -> None:
        hidden = f"{self.name}/_action"
        self._status = self.node.publisher(f"{hidden}/status", "action_msgs/msg/GoalStatusArray", latch=1)
        self.node.service(f"{hidden}/cancel_goal", "action_msgs/srv/CancelGoal", self._cancel_goal)

    def _new_id(self) -> bytes:
        return uuid.uuid4().bytes

    def _cancel_goal(self, request: Message) -> Message:
        goal_id = request["goal_info"]["goal_id"]["uuid"]
        found = self._cancel_matching(goal_id if any(goal_id) else None, request["goal_info"]["stamp"])
        code = 0 if found or not any(goal_id) else 3 if any(g.id == goal_id for g in self.goals) else 2
        return {"return_code": code, "goals_canceling": [_info(goal) for goal in found]}

    def _report(self, goal: Goal) -> None:
        known = [each for each in self.goals if each.state != "rejected"]
        statuses = [{"goal_info": _info(each), "status": ROS2_STATUS[each.state]} for each in known]
        self._status.publish({"status_list": statuses})


def _info(goal: Goal) -> Message:
    return {"goal_id": {"uuid": goal.id}, "stamp": goal.stamp}
