"""What ros_gz_bridge does for the room, where that is not installed: bridge.py PYTHON_OF_GAZEBO.

ROS and Gazebo seldom share a Python, so Gazebo's half is bridge_gz.py, in a child process.
"""

import array
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import rclpy
from geometry_msgs.msg import TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from tf2_msgs.msg import TFMessage

TYPES = {
    "/clock": Clock,
    "/odom": Odometry,
    "/tf": TFMessage,
    "/scan": LaserScan,
    "/camera/image": Image,
    "/camera/depth_image": Image,
    "/camera/camera_info": CameraInfo,
}
MOUNTS = {
    "lidar": {"translation": {"z": 0.25}},
    "camera_optical": {
        "translation": {"x": 0.18, "z": 0.2},
        "rotation": {"x": -0.5, "y": 0.5, "z": -0.5, "w": 0.5},
    },
}


def fill(message, fields):
    for name, value in fields.items():
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        elif name == "transforms":
            message.transforms = [fill(TransformStamped(), each) for each in value]
        else:
            setattr(message, name, array.array("B", value) if isinstance(value, bytes) else value)
    return message


def main():
    own = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    command = [sys.argv[1], Path(__file__).with_name("bridge_gz.py")]
    gazebo = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=own)

    def drive(twist):
        gazebo.stdin.write(f"{twist.linear.x} {twist.angular.z}\n".encode())
        gazebo.stdin.flush()

    rclpy.init()
    node = rclpy.create_node("gazebo_bridge")
    publishers = {topic: node.create_publisher(kind, topic, 10) for topic, kind in TYPES.items()}
    node.create_subscription(Twist, "/cmd_vel", drive, 10)
    mounts = [
        {"header": {"frame_id": "base_link"}, "child_frame_id": frame, "transform": transform}
        for frame, transform in MOUNTS.items()
    ]
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_publisher(TFMessage, "/tf_static", latched).publish(fill(TFMessage(), {"transforms": mounts}))
    threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            topic, fields = pickle.load(gazebo.stdout)
            publishers[topic].publish(fill(TYPES[topic](), fields))


if __name__ == "__main__":
    main()
