"""The simulator with the nodes that were on the graph when upstream rosbridge was recorded."""

import argparse
import asyncio
import math
import sys

from reins_mcp.errors import RobotError
from reins_mcp.sim import main
from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.geometry import transform
from reins_mcp.sim.ros.parameters import Parameter
from reins_mcp.sim.ros.reconfigure import Reconfigure
from tests.support.shared import SHARED

RATE_HZ = 50


class Fixture(Part):
    def start(self):
        self.node = node = self.sim.node("/fixture")
        scan = {"ranges": [1.1, math.inf, math.nan, -math.inf, 2.5], "header": {"frame_id": "laser"}}
        image = {"header": {"frame_id": "camera"}, "encoding": "rgb8", "data": bytes(12)}
        odometry = {"header": {"frame_id": "odom"}, "child_frame_id": "base_link"}
        node.stream("/chatter", "std_msgs/msg/String", RATE_HZ, lambda: {"data": "hello"})
        node.stream("/scan", "sensor_msgs/msg/LaserScan", RATE_HZ, lambda: scan)
        node.stream("/odom", "nav_msgs/msg/Odometry", RATE_HZ, lambda: odometry)
        node.stream("/camera/image_raw", "sensor_msgs/msg/Image", RATE_HZ, lambda: image)
        node.subscribe("/cmd_vel", "geometry_msgs/msg/Twist", lambda _: None)
        node.static_transforms(transform("base_link", "camera", (0, 0, 0)))
        self.sim.node("/second").static_transforms(transform("base_link", "laser", (0, 0, 0)))
        node.service("/trigger", "std_srvs/srv/Trigger", lambda _: {"success": True, "message": "ok"})
        node.service("/slow_trigger", "std_srvs/srv/Trigger", slow)
        node.service("/slow", "std_srvs/srv/Trigger", slow)
        node.service("/raises", "std_srvs/srv/Trigger", raises)
        if self.sim.ros_version == 1:
            self.start_ros1()
        else:
            self.start_ros2()

    def start_ros1(self):
        folder, add = SHARED / "interfaces/ros1/control_msgs", self.sim.graph.definitions.add
        goal = (folder / "action/FollowJointTrajectory.action").read_text().partition("\n---")[0]
        add("control_msgs/msg/JointTolerance", (folder / "msg/JointTolerance.msg").read_text())
        add("control_msgs/msg/FollowJointTrajectoryGoal", goal)
        add(
            "control_msgs/msg/FollowJointTrajectoryActionGoal",
            "Header header\nactionlib_msgs/GoalID goal_id\nFollowJointTrajectoryGoal goal",
        )
        echo = self.node.publisher("/goal_echo", "geometry_msgs/msg/PoseStamped")
        self.node.subscribe("/goal", "geometry_msgs/msg/PoseStamped", echo.publish)
        gains = [
            Parameter("kp", 1.0, "gain", (0.0, 10.0)),
            Parameter("mode", 1, "mode", (0, 3)),
            Parameter("enabled", True, "enabled"),
        ]
        Reconfigure(self.node, "/fixture", gains)

    def start_ros2(self):
        node = self.node
        node.publisher("/robot_description", "std_msgs/msg/String", latch=1).publish({"data": "<robot/>"})
        node.parameter("max_speed", 0.5, description="m/s", limits=(0.0, 2.0))
        node.parameter("robot_name", "bed", read_only=True)
        for name, value in {"label": "a", "gains": [1.0, 2.0], "frames": ["a", "b"]}.items():
            node.parameter(name, value)
        self.sim.graph.definitions.add(
            "test_msgs/action/Fibonacci", "int32 order\n---\nint32[] sequence\n---\nint32[] sequence"
        )
        node.action(
            "/fibonacci", "test_msgs/action/Fibonacci", fibonacci, lambda goal: goal["order"] < 0 and "no"
        )
        self.sim.clock.every(1 / RATE_HZ, self.publish_late)

    def publish_late(self):
        """A best-effort publisher that appears only after somebody has subscribed."""
        if "/late" in self.sim.graph.topics:
            self.node.publisher("/late", "std_msgs/msg/String", best_effort=True).publish({"data": "x"})


async def slow(_):
    await asyncio.sleep(0.6)
    return {"success": True, "message": "slow"}


def raises(_):
    raise RobotError("motor fault")


async def fibonacci(goal):
    sequence = [0, 1]
    for _ in range(goal.request["order"]):
        await asyncio.sleep(0.5 if goal.request["order"] == 20 else 0.03)
        sequence.append(sequence[-1] + sequence[-2])
        goal.result = {"sequence": sequence}
        goal.feedback(goal.result)
        if goal.request["order"] == 13 and len(sequence) == 4:
            raise RobotError("unlucky")
    return goal.result


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    main.add_arguments(parser)
    args = parser.parse_args()
    args.without = [
        name for name in main.PARTS if name not in ("room", "base", "system", "rosapi", "rosbridge")
    ]
    sys.exit(main.run(args, [Fixture]))
