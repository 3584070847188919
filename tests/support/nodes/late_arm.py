"""The arm of arm.py, whose joint states begin with the order `publish`.

Until then a subscriber alone lists their topic, as move_group and robot_state_publisher do.
"""

import json
import sys
import threading

from arm import Arm

may_publish = threading.Event()


class LateArm(Arm):
    def publish(self):
        may_publish.wait()
        super().publish()


arm = LateArm()
arm.node.subscribe("/joint_states", "sensor_msgs/JointState", lambda _: None)
for line in sys.stdin:
    if json.loads(line)["op"] == "publish":
        may_publish.set()
    print("{}", flush=True)
