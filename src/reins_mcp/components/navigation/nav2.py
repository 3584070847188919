"""Nav2. Humble's results are empty, Jazzy's have a code, and Kilted's a code and a message."""

from reins_mcp.components.navigation.backend import Destination
from reins_mcp.components.navigation.discovery import NAVIGATE_TO_POSE
from reins_mcp.components.navigation.nav2_docks import DOCKING_SERVER, Nav2Docks
from reins_mcp.components.navigation.ros import RosBackend
from reins_mcp.errors import DeadlineError, NoSolutionError, NotReadyError, ReinsError, RobotError
from reins_mcp.links.action_lookup import query_action
from reins_mcp.links.goal_state import Outcome
from reins_mcp.links.writes import Goal, Message, Request
from reins_mcp.messages.geometry import Point, Transform

_REASONS = {
    100: "the controller failed",
    101: "the controller that was asked for is not loaded",
    102: "the controller could not transform a pose",
    103: "the controller was given an invalid path",
    104: "the controller found no valid velocity for too long",
    105: "the robot made no progress",
    106: "the controller found no velocity that is free of obstacles",
    107: "the controller timed out",
    200: "the planner failed",
    201: "the planner that was asked for is not loaded",
    202: "the planner could not transform a pose",
    203: "the robot is outside the map",
    204: "the goal is outside the map",
    205: "the robot is in an occupied cell",
    206: "the goal is in or too near an obstacle",
    207: "the planner timed out",
    208: "no path leads to the goal",
    901: "its docking server does not know that dock",
    902: "its docking server does not know the type of the dock",
    903: "it did not reach the pose before the dock",
    904: "it did not detect the dock",
    905: "it could not steer onto or off the dock",
    906: "the dock did not begin to charge",
    999: "its docking server failed",
    9000: "the navigator failed",
    9001: "the behaviour tree could not be loaded",
    9002: "the navigator could not transform a pose",
    9003: "the navigator timed out",
}
_UNREACHABLE = (203, 204, 206, 208)
NO_PATH_REMEDY = "Call get_map, and choose a free point that the robot can reach."
_LIFECYCLE_NODES = ("bt_navigator", "planner_server", "controller_server", "amcl")
_PLANNING_SEC = 10


def explain(result: Message, doing: str) -> ReinsError:
    """The error for an aborted goal's result."""
    code, text = result.get("error_code", 0), result.get("error_msg", "")
    if not code and not text:
        return RobotError(
            f"Nav2 gave up {doing} and did not say why.",
            "It does so when it finds no path, is stuck, or gets another client's goal. "
            "get_logs may say which.",
        )
    reason = _REASONS.get(code, "it failed") + (f" ({text})" if text else "")
    sentence = f"Nav2 gave up {doing}: {reason}, error code {code}."
    if code in _UNREACHABLE:
        return NoSolutionError(sentence, NO_PATH_REMEDY, navigation_error_code=code)
    return RobotError(
        sentence, "Look with get_map and get_logs before trying again.", navigation_error_code=code
    )


class Nav2(RosBackend):
    """The navigation back end for Nav2's NavigateToPose action and its docking server."""

    name = "Nav2"
    pose_field = "pose"
    type = NAVIGATE_TO_POSE

    _docks: Nav2Docks | None = None

    async def docks(self) -> Nav2Docks:
        """The docking server's docks, read once for each call. Raises if that server is not running."""
        self._docks = self._docks or await Nav2Docks.read(self.robot, self.space, self)
        return self._docks

    def goal_for(self, goal: Destination) -> Goal:
        """A DockRobot or UndockRobot goal for a manoeuvre, and otherwise a NavigateToPose goal."""
        return self._docks.goal_for(goal) if self._docks and goal.manoeuvre else super().goal_for(goal)

    async def check_active(self, goal: Destination) -> None:
        """Raise NotReadyError unless the lifecycle nodes that the goal needs are active.

        An inactive server is in the graph too, and its rejection would block a socket of rosbridge.
        """
        offered = await (await self.robot.discovery.current()).survey.services()
        for node in (
            f"{self.space}/{leaf}" for leaf in ((DOCKING_SERVER,) if goal.manoeuvre else _LIFECYCLE_NODES)
        ):
            if f"{node}/get_state" in offered:
                answer = await self.robot.link.query(
                    Request(f"{node}/get_state", "lifecycle_msgs/srv/GetState", {})
                )
                if (state := answer["current_state"]["label"]) != "active":
                    raise NotReadyError(
                        f"Nav2 is not ready: {node} is {state}, not active.",
                        "Nav2 activates once the robot is localized. Ask the person to check its bring-up.",
                    )

    async def ask_path(self, goal: Destination, start: Transform | None) -> list[Point] | None:
        """Ask `compute_path_to_pose`. Docking and undocking count as straight lines.

        Raises NoSolutionError if the goal is unreachable. After any other failure it warns and returns None.
        """
        if goal.manoeuvre:
            with self.following():
                return [(start or self.locate(self.frame)).translation[:2], (goal.x, goal.y)]
        planner = f"{self.space}/compute_path_to_pose"
        if planner not in await (await self.robot.discovery.current()).survey.actions():
            return None
        given = {"start": self.stamped(start), "use_start": True} if start else {}
        request = Goal(planner, "nav2_msgs/action/ComputePathToPose", {"goal": self.target(goal), **given})
        try:
            outcome = await query_action(self.robot.link, request, _PLANNING_SEC)
        except (DeadlineError, RobotError) as error:
            self.warn(str(error))
            return None
        if outcome.status == "succeeded":
            return self.points(outcome.result["path"]) or None
        # The navigator may yet manage, with its recoveries or with another planner.
        failure = explain(outcome.result, "planning")
        if isinstance(failure, NoSolutionError):
            raise failure
        self.warn(str(failure))
        return None

    def failure(self, outcome: Outcome) -> ReinsError:
        """The error that explains the error code in Nav2's result."""
        return explain(outcome.result, "the goal")
