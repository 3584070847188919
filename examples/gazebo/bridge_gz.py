"""Gazebo's half of bridge.py. It writes the fields of ROS messages to its output, and reads velocities."""

import math
import os
import pickle
import sys
import threading
import time

from gz.msgs.camera_info_pb2 import CameraInfo
from gz.msgs.clock_pb2 import Clock
from gz.msgs.image_pb2 import R_FLOAT32, Image
from gz.msgs.laserscan_pb2 import LaserScan
from gz.msgs.odometry_pb2 import Odometry
from gz.msgs.twist_pb2 import Twist
from gz.transport import Node

CLOCK_PERIOD_SEC = 0.02
node, writing, clock_sent = Node(), threading.Lock(), 0.0


def send(topic, fields):
    with writing:
        pickle.dump((topic, fields), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def header(message, frame=None):
    named = next((each.value[0] for each in message.header.data if each.key == "frame_id"), "")
    stamp = message.header.stamp
    return {"stamp": {"sec": stamp.sec, "nanosec": stamp.nsec}, "frame_id": frame or named}


def axes(value, names="xyz"):
    return {name: getattr(value, name) for name in names}


def on_clock(message):
    global clock_sent
    if time.monotonic() - clock_sent >= CLOCK_PERIOD_SEC:
        clock_sent = time.monotonic()
        send("/clock", {"clock": {"sec": message.sim.sec, "nanosec": message.sim.nsec}})


def on_odometry(message):
    position, turn = axes(message.pose.position), axes(message.pose.orientation, "xyzw")
    frames = {"header": header(message), "child_frame_id": "base_link"}
    twist = {"linear": axes(message.twist.linear), "angular": axes(message.twist.angular)}
    pose = {"position": position, "orientation": turn}
    send("/odom", {**frames, "pose": {"pose": pose}, "twist": {"twist": twist}})
    send("/tf", {"transforms": [{**frames, "transform": {"translation": position, "rotation": turn}}]})


def on_scan(message):
    limits = axes(message, ("angle_min", "angle_max", "range_min", "range_max"))
    ranges = [each if not math.isnan(each) else math.inf for each in message.ranges]
    send(
        "/scan",
        {"header": header(message), **limits, "angle_increment": message.angle_step, "ranges": ranges},
    )


def on_image(topic):
    def forward(message):
        encoding = "32FC1" if message.pixel_format_type == R_FLOAT32 else "rgb8"
        size = axes(message, ("width", "height", "step"))
        send(topic, {"header": header(message), **size, "encoding": encoding, "data": message.data})

    return forward


def on_info(message):
    lens = {"k": list(message.intrinsics.k), "p": list(message.projection.p)}
    send("/camera/camera_info", {"header": header(message), **axes(message, ("width", "height")), **lens})


if __name__ == "__main__":
    velocities = node.advertise("/cmd_vel", Twist)
    node.subscribe(Clock, "/clock", on_clock)
    node.subscribe(Odometry, "/odom", on_odometry)
    node.subscribe(LaserScan, "/scan", on_scan)
    node.subscribe(CameraInfo, "/camera/camera_info", on_info)
    for name in ("/camera/image", "/camera/depth_image"):
        node.subscribe(Image, name, on_image(name))
    for line in sys.stdin:
        twist = Twist()
        twist.linear.x, twist.angular.z = map(float, line.split())
        velocities.publish(twist)
    os._exit(0)  # Gazebo's threads would hold up a normal exit.
