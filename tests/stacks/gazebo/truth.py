"""Gazebo's own account of the robot, and orders for the world: truth.py LOG. It runs in Gazebo's Python."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

from gz.msgs.pose_v_pb2 import Pose_V
from gz.msgs.twist_pb2 import Twist
from gz.transport import Node

node, poses = Node(), []


def on_poses(message):
    for pose in message.pose:
        if pose.name == "robot":
            yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
            seconds = message.header.stamp.sec + message.header.stamp.nsec / 1e9
            poses[:] = [*poses[-9:], {"t": seconds, "x": pose.position.x, "y": pose.position.y, "yaw": yaw}]


def on_velocity(twist):
    message = {"linear": {"x": twist.linear.x, "y": 0.0}, "angular": {"z": twist.angular.z}}
    with Path(sys.argv[1]).open("a") as log:
        log.write(json.dumps({"t": time.time(), "name": "/cmd_vel", "message": message}) + "\n")


def state():
    """The speeds are over the last ten poses."""
    if len(recent := poses[:]) < 10 or not (seconds := recent[-1]["t"] - recent[0]["t"]):
        return {**(recent[-1] if recent else {}), "vx": None, "wz": None}
    first, last = recent[0], recent[-1]
    way = math.hypot(last["x"] - first["x"], last["y"] - first["y"])
    return {**last, "vx": way / seconds, "wz": math.remainder(last["yaw"] - first["yaw"], math.tau) / seconds}


def ask(service, type_name, request):
    """By the command line: a request from Python holds the interpreter, which the callbacks then wait for."""
    words = [
        "-s",
        f"/world/room/{service}",
        "--reqtype",
        f"gz.msgs.{type_name}",
        "--reptype",
        "gz.msgs.Boolean",
    ]
    gz = Path(sys.executable).with_name("gz")
    answer = subprocess.run(
        [gz, "service", *words, "--timeout", "20000", "--req", request], capture_output=True
    )
    return {} if b"true" in answer.stdout else {"error": (answer.stdout + answer.stderr).decode()}


if __name__ == "__main__":
    node.subscribe(Pose_V, "/world/room/dynamic_pose/info", on_poses)
    node.subscribe(Twist, "/cmd_vel", on_velocity)
    for line in sys.stdin:
        order = json.loads(line)
        print(json.dumps({"state": state, "ask": ask}[order.pop("op")](**order)), flush=True)
    os._exit(0)
