"""A two-joint arm on ROS 1, behind actionlib's own FollowJointTrajectory server."""

import bisect
import json
import sys
import threading
import time

import actionlib
import rospy
from control_msgs.msg import FollowJointTrajectoryAction
from sensor_msgs.msg import JointState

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


class Arm:
    def __init__(self):
        self.positions, self.endings, self.moving = [0.0, 0.0], [], False
        rospy.set_param("/robot_description", URDF)
        rospy.set_param("/arm_controller/joints", JOINTS)
        name = "/arm_controller/follow_joint_trajectory"
        self.server = actionlib.SimpleActionServer(name, FollowJointTrajectoryAction, self.follow, False)
        self.server.start()
        threading.Thread(target=self.publish, daemon=True).start()

    def publish(self):
        publisher = rospy.Publisher("/joint_states", JointState, queue_size=1, tcp_nodelay=True)
        while True:
            state = JointState(name=JOINTS, position=self.positions)
            state.header.stamp = rospy.Time.now()
            publisher.publish(state)
            time.sleep(0.02)

    def follow(self, goal):
        points, began = goal.trajectory.points, time.monotonic()
        times = [point.time_from_start.to_sec() for point in points]
        columns = [[p.positions[goal.trajectory.joint_names.index(name)] for p in points] for name in JOINTS]
        self.moving, elapsed = True, 0
        while elapsed < times[-1] and not self.server.is_preempt_requested():
            time.sleep(0.01)
            elapsed = time.monotonic() - began
            after = min(bisect.bisect(times, elapsed), len(times) - 1)
            share = min((elapsed - times[after - 1]) / (times[after] - times[after - 1]), 1)
            self.positions = [c[after - 1] + share * (c[after] - c[after - 1]) for c in columns]
        self.moving = False
        self.endings.append("succeeded" if elapsed >= times[-1] else "preempted")
        (self.server.set_succeeded if elapsed >= times[-1] else self.server.set_preempted)()


if __name__ == "__main__":
    rospy.init_node("arm", disable_signals=True)
    arm = Arm()
    for _ in sys.stdin:
        print(
            json.dumps({"positions": arm.positions, "moving": arm.moving, "endings": arm.endings}), flush=True
        )
