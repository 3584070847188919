"""The services of a ROS 2 lifecycle node."""

from collections.abc import Callable

from reins_mcp.sim.ros.node import Node
from reins_mcp.sim.ros.payloads import Message

_IDS = {"unconfigured": 1, "inactive": 2, "active": 3}
# From each state: the id of each transition, its label, and where it leads.
_TRANSITIONS = {
    "unconfigured": {1: ("configure", "inactive")},
    "inactive": {2: ("cleanup", "unconfigured"), 3: ("activate", "active")},
    "active": {4: ("deactivate", "inactive")},
}


class Lifecycle:
    """Adds the lifecycle services to a node, which starts active and reads inactive while not
    `is_enabled()`.
    """

    def __init__(self, node: Node, is_enabled: Callable[[], bool] = lambda: True) -> None:
        self._state, self._is_enabled = "active", is_enabled
        node.graph.on_reset.append(lambda: setattr(self, "_state", "active"))
        for name, kind, answer in (
            ("get_state", "GetState", self._tell),
            ("get_available_transitions", "GetAvailableTransitions", self._offer),
            ("change_state", "ChangeState", self._change),
        ):
            node.service(f"{node.name}/{name}", f"lifecycle_msgs/srv/{kind}", answer, name == "change_state")

    @property
    def state(self) -> str:
        """The current state: `unconfigured`, `inactive` or `active`."""
        return "inactive" if self._state == "active" and not self._is_enabled() else self._state

    def refusal(self) -> str | None:
        """Return why the node's action servers reject a goal now, or None if the node is active."""
        return None if self.state == "active" else "The server is inactive."

    def _tell(self, _: Message) -> Message:
        return {"current_state": {"id": _IDS[self.state], "label": self.state}}

    def _offer(self, _: Message) -> Message:
        offered = _TRANSITIONS[self.state].items()
        return {
            "available_transitions": [{"transition": {"id": n, "label": label}} for n, (label, _) in offered]
        }

    def _change(self, request: Message) -> Message:
        wanted = request["transition"]
        for number, (label, state) in _TRANSITIONS[self.state].items():
            if wanted["label"] == label or (not wanted["label"] and wanted["id"] == number):
                self._state = state
                return {"success": self.state == state}
        return {"success": False}
