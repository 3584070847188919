"""Nav2's interface, with Jazzy's results: an error code, and no message."""

from reins_mcp.errors import NoSolutionError, RobotError
from reins_mcp.sim.floorplan import Points
from reins_mcp.sim.parts.lifecycle import Lifecycle
from reins_mcp.sim.parts.navigation_server import POSE_STAMPED, NavigationServer
from reins_mcp.sim.parts.path_follower import length
from reins_mcp.sim.ros.actions import Goal
from reins_mcp.sim.ros.geometry import Pose
from reins_mcp.sim.ros.payloads import Message

_CODES = {
    "FAILED_TO_MAKE_PROGRESS": 105,
    "TF_ERROR": 202,
    "START_OUTSIDE_MAP": 203,
    "GOAL_OUTSIDE_MAP": 204,
    "GOAL_OCCUPIED": 206,
    "NO_VALID_PATH": 208,
}


class Nav2(NavigationServer):
    """Nav2's navigator, planner and controller nodes, which plan and drive with `PathFollower`."""

    dialects = ("ros2",)

    def start(self) -> None:
        """Offer `navigate_to_pose`, `compute_path_to_pose`, `goal_pose` and the lifecycle services."""
        navigator, planner = self.sim.node("bt_navigator"), self.sim.node("planner_server")
        self.create_publishers(self.sim.node("controller_server"), planner, "plan")
        navigating, planning = (
            Lifecycle(node, lambda: self.follower.active) for node in (navigator, planner)
        )
        server = navigator.action(
            "navigate_to_pose",
            "nav2_msgs/action/NavigateToPose",
            self._navigate,
            lambda _: navigating.refusal(),
        )
        navigator.subscribe("goal_pose", POSE_STAMPED, lambda pose: server.submit({"pose": pose}))
        planner.action(
            "compute_path_to_pose",
            "nav2_msgs/action/ComputePathToPose",
            self._compute,
            lambda _: planning.refusal(),
        )

    async def _navigate(self, goal: Goal) -> None:
        began = self.sim.clock.elapsed()

        def feedback(pose: Pose, rest: Points) -> None:
            goal.feedback(
                {
                    "current_pose": self.stamped(pose),
                    "navigation_time": self.sim.clock.elapsed() - began,
                    "estimated_time_remaining": length(rest) / self.follower.speed,
                    "distance_remaining": length(rest),
                }
            )

        try:
            await self.go(goal.request["pose"], feedback)
        except NoSolutionError as error:
            why = error.data["why"]
            raise RobotError(str(error), error_code=0 if why == "TF_ERROR" else _CODES[why]) from error

    async def _compute(self, goal: Goal) -> Message:
        request, locate = goal.request, self.localization.on_map
        start = locate(request["start"]) if request["use_start"] else self.localization.pose
        try:
            return {"path": self.path_message(await self.follower.plan(start, locate(request["goal"])))}
        except NoSolutionError as error:
            raise RobotError(str(error), error_code=_CODES[error.data["why"]]) from error
