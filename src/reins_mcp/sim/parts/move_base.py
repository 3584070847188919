"""A stand-in for ROS 1's move_base, with its action, topics and services."""

from reins_mcp.errors import NoSolutionError, RobotError
from reins_mcp.sim.parts.navigation_server import POSE_STAMPED, NavigationServer
from reins_mcp.sim.ros.actions import Goal
from reins_mcp.sim.ros.payloads import Message


class MoveBase(NavigationServer):
    """The `move_base` node, which plans and drives with `PathFollower`."""

    dialects = ("ros1",)

    def start(self) -> None:
        """Offer the `move_base` action, `move_base_simple/goal`, `make_plan` and `clear_costmaps`."""
        node = self.sim.node("move_base")
        self.create_publishers(node, node, "move_base/NavfnROS/plan")
        self._server = node.action(
            "move_base", "move_base_msgs/action/MoveBase", self._navigate, self._accept
        )
        node.subscribe(
            "move_base_simple/goal", POSE_STAMPED, lambda pose: self._server.submit({"target_pose": pose})
        )
        node.service("move_base/make_plan", "nav_msgs/srv/GetPlan", self._make_plan)
        node.service("move_base/clear_costmaps", "std_srvs/srv/Empty", lambda _: None)

    def _accept(self, _: Message) -> str | None:
        return None if self.follower.active else "The server takes no goals."

    async def _navigate(self, goal: Goal) -> None:
        target = goal.request["target_pose"]
        if not any(target["pose"]["orientation"].values()):
            raise RobotError("The goal's quaternion is invalid.")
        try:
            await self.go(target, lambda pose, _: goal.feedback({"base_position": self.stamped(pose)}))
        except NoSolutionError as error:
            raise RobotError(str(error)) from error
        goal.text = "Goal reached."

    async def _make_plan(self, request: Message) -> Message:
        """Answer GetPlan, with an empty plan if there is no path. The call fails while a goal runs."""
        if self._server.running:
            raise RobotError("move_base is busy with a goal")
        locate = self.localization.on_map
        start = locate(request["start"]) if request["start"]["header"]["frame_id"] else self.localization.pose
        try:
            return {"plan": self.path_message(await self.follower.plan(start, locate(request["goal"])))}
        except NoSolutionError:
            return {}
