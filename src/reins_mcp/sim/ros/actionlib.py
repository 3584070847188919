"""ROS 1 actions, over actionlib's five topics."""

import uuid

from reins_mcp.messages.stamps import to_seconds
from reins_mcp.sim.ros.actions import ActionServer, Goal
from reins_mcp.sim.ros.payloads import Message

_STATUS = {
    "executing": 1,
    "canceled": 2,
    "replaced": 2,
    "succeeded": 3,
    "aborted": 4,
    "rejected": 5,
    "canceling": 6,
}
_LISTED_AFTER_END_SEC = 5.0


class ActionlibServer(ActionServer):
    """An action server on the `goal`, `cancel`, `status`, `feedback` and `result` topics."""

    def _open(self) -> None:
        node, stem = self.node, self.type.replace("/action/", "/msg/") + "Action"
        node.subscribe(f"{self.name}/goal", f"{stem}Goal", self._on_goal)
        node.subscribe(
            f"{self.name}/cancel",
            "actionlib_msgs/msg/GoalID",
            lambda cancel: self._cancel_matching(cancel["id"], cancel["stamp"]),
        )
        self._feedback = node.publisher(f"{self.name}/feedback", f"{stem}Feedback")
        self._result = node.publisher(f"{self.name}/result", f"{stem}Result")
        self._status = node.publisher(f"{self.name}/status", "actionlib_msgs/msg/GoalStatusArray", latch=1)
        node.graph.clock.every(0.2, self._publish_status)

    def _new_id(self) -> str:
        return f"{self.node.name}-{uuid.uuid4().hex[:8]}"

    def _on_goal(self, message: Message) -> None:
        goal_id = message["goal_id"]["id"] or self._new_id()
        if any(known.id == goal_id for known in self.goals):
            return

        def feedback(values: Message) -> None:
            if self._feedback.wanted:
                self._feedback.publish({**self._envelope(goal), "feedback": values})

        stamp = to_seconds(message["goal_id"]["stamp"]) or self.node.graph.clock.now()
        goal = Goal(message["goal"], feedback, goal_id, stamp)
        self._start(goal)

    def _report(self, goal: Goal) -> None:
        if goal.ended.is_set():
            self._result.publish({**self._envelope(goal), "result": goal.result})
            self.node.graph.clock.after(_LISTED_AFTER_END_SEC, lambda: self._forget(goal))
        self._publish_status()

    def _forget(self, goal: Goal) -> None:
        self.goals = [other for other in self.goals if other is not goal]

    def _envelope(self, goal: Goal) -> Message:
        return {"header": self.node.header(), "status": _status(goal)}

    def _publish_status(self) -> None:
        self._status.publish({"header": self.node.header(), "status_list": list(map(_status, self.goals))})


def _status(goal: Goal) -> Message:
    return {"goal_id": {"stamp": goal.stamp, "id": goal.id}, "status": _STATUS[goal.state], "text": goal.text}
