"""ROS 1's move_base, which gives its reasons as text."""

from reins_mcp.components.navigation.backend import Destination
from reins_mcp.components.navigation.discovery import MOVE_BASE
from reins_mcp.components.navigation.nav2 import NO_PATH_REMEDY
from reins_mcp.components.navigation.ros import RosBackend
from reins_mcp.errors import DeadlineError, NoSolutionError, ReinsError, RobotError
from reins_mcp.links.goal_state import Outcome
from reins_mcp.links.writes import Request
from reins_mcp.messages.geometry import Point, Transform


class MoveBase(RosBackend):
    """The navigation back end for move_base."""

    name = "move_base"
    pose_field = "target_pose"
    type = MOVE_BASE

    async def ask_path(self, goal: Destination, start: Transform | None) -> list[Point] | None:
        """Call `make_plan`. None if that is missing or fails; NoSolutionError if the plan is empty."""
        service = f"{self.action}/make_plan"
        if service not in await (await self.robot.discovery.current()).survey.services():
            return None
        with self.following():
            ends = {"start": self.stamped(start or self.locate(self.frame)), "goal": self.target(goal)}
        try:
            answer = await self.robot.link.query(Request(service, "nav_msgs/srv/GetPlan", ends))
        except (DeadlineError, RobotError) as error:
            self.warn(str(error))
            return None
        if points := self.points(answer["plan"]):
            return points
        raise NoSolutionError(
            "move_base finds no path: the goal is outside the map, in or near an obstacle, or cut off.",
            NO_PATH_REMEDY,
        )

    def failure(self, outcome: Outcome) -> ReinsError:
        """A RobotError with move_base's status text."""
        return RobotError(
            f"move_base gave up the goal: {outcome.text.strip() or 'it did not say why.'}",
            "Look with get_map and get_logs before trying again.",
        )
