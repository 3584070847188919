"""A two-joint arm behind a FollowJointTrajectory server of actionlib or rclpy."""

import bisect
import json
import sys
import threading
import time

from anyros import VERSION, Node, load, stamp

ACTION = "/arm_controller/follow_joint_trajectory"
STEP_SEC = 0.02
JOINTS = ["shoulder", "elbow"]
URDF = """<robot name="two_links">
<link name="base"/><link name="tool"/>
<link name="upper"><collision><origin xyz="0.2 0 0"/>
  <geometry><box size="0.4 0.04 0.04"/></geometry></collision></link>
<link name="fore"><collision><origin xyz="0.15 0 0"/>
  <geometry><box size="0.3 0.04 0.04"/></geometry></collision></link>
<joint name="shoulder" type="revolute"><parent link="base"/><child link="upper"/>
  <axis xyz="0 0 1"/><limit lower="-3" upper="3" velocity="2" effort="1"/></joint>
<joint name="elbow" type="revolute"><parent link="upper"/><child link="fore"/><origin xyz="0.4 0 0"/>
  <axis xyz="0 0 1"/><limit lower="-2.6" upper="2.6" velocity="2" effort="1"/></joint>
<joint name="flange" type="fixed"><parent link="fore"/><child link="tool"/><origin xyz="0.3 0 0"/></joint>
</robot>"""
if len(sys.argv) > 1:  # The forearm's mesh.
    URDF = URDF.replace('<box size="0.3 0.04 0.04"/>', f'<mesh filename="{sys.argv[1]}"/>')


class Arm:
    def __init__(self):
        self.positions, self.endings, self.moving = [0.0, 0.0], [], False
        self.node = Node("arm_controller")
        self.server = self.serve_ros1() if VERSION == 1 else self.serve_ros2()
        threading.Thread(target=self.publish, daemon=True).start()

    def serve_ros1(self):
        import actionlib
        import rospy

        def execute(goal):
            for _ in self.follow(goal.trajectory, server.is_preempt_requested):
                time.sleep(STEP_SEC)
            (server.set_succeeded if self.endings[-1] == "succeeded" else server.set_preempted)()

        rospy.set_param("/robot_description", URDF)
        rospy.set_param("/arm_controller/joints", JOINTS)
        server = actionlib.SimpleActionServer(
            ACTION, load("control_msgs/FollowJointTrajectoryAction"), execute, False
        )
        server.start()
        return server

    def serve_ros2(self):
        from rclpy.action import ActionServer, CancelResponse

        async def execute(handle):
            for _ in self.follow(handle.request.trajectory, lambda: handle.is_cancel_requested):
                await self.node.sleep(STEP_SEC)
            (handle.succeed if self.endings[-1] == "succeeded" else handle.canceled)()
            return kind.Result()

        kind = load("control_msgs/FollowJointTrajectory", "action")
        self.node.ros.declare_parameter("joints", JOINTS)
        self.description = self.node.publisher("/robot_description", "std_msgs/String", latched=True)
        self.description.publish(load("std_msgs/String")(data=URDF))
        options = {"cancel_callback": lambda _: CancelResponse.ACCEPT, "callback_group": self.node.group}
        return ActionServer(self.node.ros, kind, ACTION, execute, **options)

    def publish(self):
        publisher = self.node.publisher("/joint_states", "sensor_msgs/JointState")
        while True:
            state = load("sensor_msgs/JointState")(name=JOINTS, position=self.positions)
            state.header.stamp = stamp(time.time())
            publisher.publish(state)
            time.sleep(STEP_SEC)

    def follow(self, trajectory, is_cancelled):
        """Yields whenever it is time to wait a step."""
        spans = [point.time_from_start for point in trajectory.points]
        times = [span.to_sec() if VERSION == 1 else span.sec + span.nanosec / 1e9 for span in spans]
        columns = [
            [p.positions[trajectory.joint_names.index(name)] for p in trajectory.points] for name in JOINTS
        ]
        self.moving, began, elapsed = True, time.monotonic(), 0
        while elapsed < times[-1] and not is_cancelled():
            yield
            elapsed = time.monotonic() - began
            after = min(bisect.bisect(times, elapsed), len(times) - 1)
            share = min((elapsed - times[after - 1]) / (times[after] - times[after - 1]), 1)
            self.positions = [c[after - 1] + share * (c[after] - c[after - 1]) for c in columns]
        self.endings.append("succeeded" if elapsed >= times[-1] else "preempted")
        self.moving = False


if __name__ == "__main__":
    arm = Arm()
    for _ in sys.stdin:
        print(
            json.dumps({"positions": arm.positions, "moving": arm.moving, "endings": arm.endings}), flush=True
        )
