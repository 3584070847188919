"""The test robot's base: no command timeout, 100 ms late, and deaf to speeds under 0.01."""

import math
import threading
import time
from collections import deque

from anyros import VERSION, load, stamp

DELAY_SEC = 0.1
DEADBAND = 0.01
PERIOD_SEC = 0.02
LIDAR_AT = (0.0, 0.0, 0.2)


def transform(seconds, parent, child, xyz, yaw=0.0):
    message = load("geometry_msgs/TransformStamped")()
    message.header.stamp, message.header.frame_id, message.child_frame_id = stamp(seconds), parent, child
    translation, rotation = message.transform.translation, message.transform.rotation
    translation.x, translation.y, translation.z = xyz
    rotation.z, rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return load("tf2_msgs/TFMessage")(transforms=[message])


class Base:
    def __init__(self, node, log):
        self.node, self.log = node, log
        self.lock = threading.RLock()
        self.clock_offset = 0.0
        self.last = {}
        self.reset()
        self.publishers = {
            "/odom": node.publisher("/odom", "nav_msgs/Odometry"),
            "/tf": node.publisher("/tf", "tf2_msgs/TFMessage"),
            "/scan": node.publisher("/scan", "sensor_msgs/LaserScan", best_effort=True),
            "/battery_state": node.publisher("/battery_state", "sensor_msgs/BatteryState"),
        }
        self.static = node.publisher("/tf_static", "tf2_msgs/TFMessage", latched=True)
        self.static.publish(transform(self.now(), "base_link", "base_scan", LIDAR_AT))
        node.subscribe("/cmd_vel", "geometry_msgs/Twist" + ("Stamped" if VERSION == 2 else ""), self.command)
        threading.Thread(target=self.run, daemon=True).start()

    def now(self):
        return time.time() + self.clock_offset

    def reset(self):
        with self.lock:
            self.x = self.y = self.yaw = self.vx = self.wz = self.odometry_error = 0.0
            self.moved_at = time.monotonic()
            self.commands = deque()
            self.frozen, self.stalled, self.ranges, self.percent = {}, False, None, 80.0

    def command(self, message):
        twist = getattr(message, "twist", message)
        speeds = [speed if abs(speed) >= DEADBAND else 0.0 for speed in (twist.linear.x, twist.angular.z)]
        with self.lock:
            self.commands.append((time.monotonic() + DELAY_SEC, *speeds))
        self.log("/cmd_vel", message)

    def state(self):
        """Move to the present. Each command takes effect at its own instant, however late this is called."""
        with self.lock:
            now = time.monotonic()
            while self.commands and self.commands[0][0] <= now:
                due, vx, wz = self.commands.popleft()
                self.move_until(due)
                self.vx, self.wz = vx, wz
            self.move_until(now)
            vx, wz = (0.0, 0.0) if self.stalled else (self.vx, self.wz)
            return {"x": self.x, "y": self.y, "yaw": self.yaw, "vx": vx, "wz": wz}

    def move_until(self, instant):
        seconds, self.moved_at = (0.0 if self.stalled else instant - self.moved_at), instant
        heading = self.yaw + self.wz * seconds / 2
        self.x += self.vx * seconds * math.cos(heading)
        self.y += self.vx * seconds * math.sin(heading)
        self.yaw += self.wz * seconds

    def run(self):
        tick = 0
        while True:
            with self.lock:
                state, now = self.state(), self.now()
                position = (state["x"] + self.odometry_error, state["y"], 0.0)
                self.send("/odom", self.odometry(now, position, state))
                if tick % 2 == 0:
                    self.send("/tf", transform(now, "odom", "base_link", position, state["yaw"]))
                if tick % 5 == 0:
                    self.send("/scan", self.scan(now))
                if tick % 10 == 0:
                    self.send("/battery_state", self.battery(now))
            tick += 1
            time.sleep(PERIOD_SEC - time.monotonic() % PERIOD_SEC)

    def send(self, topic, message):
        how = self.frozen.get(topic)
        if how is None or topic not in self.last:
            self.last[topic] = message
        if how != "silent":
            self.publishers[topic].publish(self.last[topic])

    def odometry(self, now, position, state):
        message = load("nav_msgs/Odometry")(child_frame_id="base_link")
        message.header.stamp, message.header.frame_id = stamp(now), "odom"
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.x, pose.position.y, _ = position
        pose.orientation.z, pose.orientation.w = math.sin(state["yaw"] / 2), math.cos(state["yaw"] / 2)
        twist.linear.x, twist.angular.z = state["vx"], state["wz"]
        return message

    def scan(self, now):
        ranges = [float(each) for each in self.ranges or [3.0] * 360]
        step = math.tau / len(ranges)
        message = load("sensor_msgs/LaserScan")(
            angle_max=math.tau - step, angle_increment=step, range_min=0.12, range_max=10.0, scan_time=0.1
        )
        message.ranges = ranges
        message.header.stamp, message.header.frame_id = stamp(now), "base_scan"
        return message

    def battery(self, now):
        message = load("sensor_msgs/BatteryState")(voltage=12.0, percentage=self.percent / 100, present=True)
        message.header.stamp = stamp(now)
        return message
