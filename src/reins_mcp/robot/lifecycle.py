"""ROS 2's managed nodes: their states, and taking one to another state."""

from typing import Any

from reins_mcp.errors import CapabilityUnavailableError, NotReadyError, RobotError, not_found
from reins_mcp.links.link import Link
from reins_mcp.links.writes import Request
from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import own_components
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.raw.lifecycle import CHANGE_STATE, require_offered
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

_STATES = ("unconfigured", "inactive", "active")
_UP, _DOWN = ((1, "configure"), (3, "activate")), ((2, "cleanup"), (4, "deactivate"))
"""The transitions between each state and the next, by id and label."""
_ASK_SEC, _TRANSITION_SEC = 5, 30


async def lifecycle_nodes(survey: Survey) -> list[str]:
    """The nodes that offer both `get_state` and `change_state`, sorted. Empty on ROS 1."""
    offered = set(await survey.services()) if survey.reader.ros_version == 2 else set()
    nodes = (namespace(name) for name in offered if name.endswith("/get_state"))
    return sorted(node for node in nodes if f"{node}/change_state" in offered)


async def state_of(link: Link, node: str) -> str:
    """Ask a lifecycle node for the label of its state, such as `active`."""
    answer = await link.query(Request(f"{node}/get_state", "lifecycle_msgs/srv/GetState", {}), _ASK_SEC)
    return str(answer["current_state"]["label"])


class SetNodeState(Job):
    """Takes a lifecycle node to the state `wanted`, or for `restart` down to unconfigured and up to active.

    It reserves every component meanwhile, because any command may depend on the node.
    """

    def __init__(self, robot: Robot, node: str, wanted: str) -> None:
        self._robot, self._node, self._wanted = robot, node, wanted
        self._before: str | None = None
        self._state: str | None = None
        self.step = Step(
            summary=f"{'Restart' if wanted == 'restart' else 'Make'} the node {node}"
            f"{'' if wanted == 'restart' else f' {wanted}'}. A node that is not active does nothing, "
            "whatever it guards or drives, and one that becomes active may move the robot.",
            category="changes of a node's state",
            names=(f"{node}/change_state",),
            resources=frozenset({node}).union(*(each.resources for each in own_components(robot))),
            plan=wanted,
            limited=False,
        )

    async def check(self) -> None:
        """Read the node's state. Raises unless it is a lifecycle node, unconfigured, inactive or active."""
        survey = (await self._robot.discovery.current()).survey
        if survey.reader.ros_version == 1:
            raise CapabilityUnavailableError("ROS 1 has no lifecycle nodes.", "Use kill_launch and launch.")
        if self._node not in (nodes := await lifecycle_nodes(survey)):
            raise not_found(
                "lifecycle node", self._node, nodes, f"They are: {', '.join(nodes[:30]) or 'none'}."
            )
        self._before = self._state = await state_of(self._robot.link, self._node)
        if self._state not in _STATES:
            raise NotReadyError(
                f"{self._node} is {self._state}.",
                "Wait for its transition to end. A finalized node must be launched again.",
            )
        self.timeout_sec = _TRANSITION_SEC * (len(self._transitions()) + 1)

    def _transitions(self) -> list[tuple[int, str]]:
        at = _STATES.index(str(self._before))
        if self._wanted == "restart":
            return [*_DOWN[:at][::-1], *_UP]
        to = _STATES.index(self._wanted)
        return [*_UP[at:to], *_DOWN[to:at][::-1]]

    async def run(self, handle: Handle) -> None:
        """Request each transition in turn. Raises RobotError if one fails, or the final state is wrong."""
        link = self._robot.link
        for number, label in self._transitions():
            request = Request(f"{self._node}/change_state", CHANGE_STATE, {"transition": {"id": number}})
            await require_offered(link, request)
            self._state = None
            answer = await handle.call(request, _TRANSITION_SEC)
            self._state = await state_of(link, self._node)
            if not answer["success"]:
                raise RobotError(
                    f"{self._node} failed to {label}, and is {self._state}.", "get_logs may say why."
                )
        if self._state != ("active" if self._wanted == "restart" else self._wanted):
            raise RobotError(
                f"{self._node} took every transition, but is {self._state}.",
                "A lifecycle manager may have changed it again. Look with get_logs.",
            )

    def report(self) -> dict[str, Any]:
        """The node, its earlier state and its latest. That is None during a transition."""
        return {"node": self._node, "previous_state": self._before, "node_state": self._state}
