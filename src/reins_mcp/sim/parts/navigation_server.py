"""What Nav2 and move_base have in common."""

import functools
from argparse import Namespace
from collections.abc import Callable

from reins_mcp.sim.floorplan import Points
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.driver import send_twist, twist_type
from reins_mcp.sim.parts.localization import Localization
from reins_mcp.sim.parts.path_follower import PathFollower
from reins_mcp.sim.ros.geometry import Pose
from reins_mcp.sim.ros.node import Node
from reins_mcp.sim.ros.payloads import Message

POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
_FEEDBACK_SEC, _PLAN_SEC = 0.2, 1.0


class NavigationServer(Part):
    """The base class of `Nav2` and `MoveBase`: drives to a goal and publishes the remaining path."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Also require the parts `localization` and `pilot`."""
        return super().wanted(options) and not {"localization", "pilot"} & set(options.without)

    def create_publishers(self, controller: Node, planner: Node, plan_topic: str) -> None:
        """Create the controller's velocity publisher and the planner's path publisher. Call it in `start`."""
        self.follower, self.localization = self.sim.part(PathFollower), self.sim.part(Localization)
        self._plans = planner.publisher(plan_topic, "nav_msgs/msg/Path")
        output = controller.publisher(
            "nav_vel" if self.sim.options.twist_mux else "cmd_vel", twist_type(self.sim)
        )
        self._drive = functools.partial(send_twist, self.sim, output)

    def stamped(self, pose: Pose) -> Message:
        """Return a pose as a PoseStamped in the map frame, stamped now."""
        return {"header": {"stamp": self.sim.clock.now(), "frame_id": "map"}, "pose": pose.message()}

    def path_message(self, path: Points) -> Message:
        """Return rows of x and y as a nav_msgs/Path in the map frame."""
        header = self.stamped(Pose())["header"]
        return {"header": header, "poses": [self.stamped(Pose(x, y)) for x, y in path.tolist()]}

    async def go(self, target: Message, feedback: Callable[[Pose, Points], object]) -> None:
        """Plan and drive to a PoseStamped. Raise `NoSolutionError` if either fails.

        `feedback` gets the current pose and the remaining path five times a second.
        """
        goal = self.localization.on_map(target)
        path = await self.follower.route(self.localization.pose, goal)
        due = {"feedback": 0.0, "plan": 0.0}

        def report(pose: Pose, rest: Points) -> None:
            now = self.sim.clock.elapsed()
            if now >= due["feedback"]:
                due["feedback"] = now + _FEEDBACK_SEC
                feedback(pose, rest)
            if now >= due["plan"] and self._plans.wanted:
                due["plan"] = now + _PLAN_SEC
                self._plans.publish(self.path_message(rest))

        await self.follower.follow(
            path, (goal or Pose()).yaw, lambda: self.localization.pose, self._drive, report
        )
