"""A navigation server for the real ROS test robot: move_base's action on ROS 1, Nav2's on ROS 2.

It drives straight along x, on the map of localizer.py. It rejects a goal at y = -1 and aborts one at y = 1.
Each line of input names an action, to which another client sends a goal far ahead.
"""

import sys
import threading
import time

from anyros import VERSION, Node, load, stamp
from localizer import ODOM_AT

SPEED_MPS = 0.4
STEP_SEC = 0.05


class Navigator:
    def __init__(self):
        self.node = Node("move_base" if VERSION == 1 else "bt_navigator")
        self.x = ODOM_AT
        self.twist = "geometry_msgs/Twist" + ("Stamped" if VERSION == 2 else "")
        self.velocities = self.node.publisher("/cmd_vel", self.twist)
        self.node.subscribe("/odom", "nav_msgs/Odometry", self.on_odometry)

    def on_odometry(self, message):
        self.x = ODOM_AT + message.pose.pose.position.x

    def send(self, speed):
        message = load(self.twist)()
        getattr(message, "twist", message).linear.x = speed
        self.velocities.publish(message)

    def step(self, target):
        """Drive for a moment, and give the distance that is left, or 0 on arrival."""
        left = target.pose.position.x - self.x
        self.send(max(-SPEED_MPS, min(SPEED_MPS, 2 * left)))
        return abs(left) if abs(left) > 0.04 else 0.0

    def path(self, target):
        return load("nav_msgs/Path")(poses=[pose(self.x), target])

    def serve_ros1(self):
        import actionlib

        action = load("move_base_msgs/MoveBaseAction")
        cancelled = set()

        def follow(handle, target):
            while handle.get_goal_id().id not in cancelled and self.step(target):
                handle.publish_feedback(load("move_base_msgs/MoveBaseFeedback")(pose(self.x)))
                time.sleep(STEP_SEC)
            self.send(0.0)
            handle.set_canceled() if handle.get_goal_id().id in cancelled else handle.set_succeeded()

        def on_goal(handle):
            target = handle.get_goal().target_pose
            if target.pose.position.y == -1:
                return handle.set_rejected(text="Not today.")
            handle.set_accepted()
            if target.pose.position.y == 1:
                return handle.set_aborted(text="The robot is oscillating.")
            return threading.Thread(target=follow, args=(handle, target), daemon=True).start()

        self.server = actionlib.ActionServer(
            "/move_base", action, on_goal, lambda handle: cancelled.add(handle.get_goal_id().id), False
        )
        self.server.start()
        self.node.service(
            "/move_base/make_plan", "nav_msgs/GetPlan", lambda ask: {"plan": self.path(ask.goal)}
        )
        client = actionlib.SimpleActionClient("/move_base", action)
        client.wait_for_server()
        return lambda _, target: client.send_goal(load("move_base_msgs/MoveBaseGoal")(target))

    def serve_ros2(self):
        from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse

        action, planning = (
            load(f"nav2_msgs/{name}", "action") for name in ("NavigateToPose", "ComputePathToPose")
        )

        async def follow(handle):
            target = handle.request.pose
            if target.pose.position.y == 1:
                handle.abort()
                return action.Result(error_code=105, error_msg="The robot is oscillating.")
            while not handle.is_cancel_requested and (left := self.step(target)):
                handle.publish_feedback(action.Feedback(distance_remaining=left))
                await self.node.sleep(STEP_SEC)
            self.send(0.0)
            handle.canceled() if handle.is_cancel_requested else handle.succeed()
            return action.Result()

        def plan(handle):
            handle.succeed()
            return planning.Result(path=self.path(handle.request.goal))

        def on_goal(goal):
            return GoalResponse.REJECT if goal.pose.pose.position.y == -1 else GoalResponse.ACCEPT

        options = {"goal_callback": on_goal, "cancel_callback": lambda _: CancelResponse.ACCEPT}
        ros = self.node.ros
        self.servers = (
            ActionServer(ros, action, "/navigate_to_pose", follow, callback_group=self.node.group, **options),
            ActionServer(ros, action, "/follow_waypoints", follow, callback_group=self.node.group, **options),
            ActionServer(ros, planning, "/compute_path_to_pose", plan),
        )
        clients = {name: ActionClient(ros, action, name) for name in ("navigate_to_pose", "follow_waypoints")}
        for client in clients.values():
            client.wait_for_server()
        return lambda name, target: clients[name].send_goal_async(action.Goal(pose=target))


def pose(x):
    message = load("geometry_msgs/PoseStamped")()
    message.header.frame_id, message.header.stamp = "map", stamp(time.time())
    message.pose.position.x, message.pose.orientation.w = x, 1.0
    return message


if __name__ == "__main__":
    navigator = Navigator()
    send_goal = navigator.serve_ros1() if VERSION == 1 else navigator.serve_ros2()
    print("ready", flush=True)
    for line in sys.stdin:
        send_goal(line.strip(), pose(50.0))
