"""A base with a lidar in two rooms and a door, for real navigation stacks: flat.py LOG.

It keeps its last velocity for ever. Orders come as JSON lines, and `map` writes the map of the rooms.
After `charger` it has a battery, which charges near that point.
"""

import json
import math
import sys
import threading
import time
from pathlib import Path

from anyros import Node, load, plain, stamp

WALLS = [
    (-2, -2, 5, -1.9),
    (-2, 1.9, 5, 2),
    (-2, -2, -1.9, 2),
    (4.9, -2, 5, 2),
    (2, -2, 2.1, -0.6),
    (2, 0.6, 2.1, 2),
]
PILLAR = (0.6, 0.9, 1.1, 1.4)
CELL_M, BEAMS, RANGE_M, CONTACT_M = 0.05, 120, 8.0, 0.08
node, boxes = Node("flat"), []
truth = dict.fromkeys(("x", "y", "yaw", "vx", "wz", "turned"), 0.0)


def on_velocity(message):
    truth.update(vx=message.linear.x, wz=message.angular.z)
    with Path(sys.argv[1]).open("a") as log:
        log.write(json.dumps({"t": time.time(), "name": "/cmd_vel", "message": plain(message)}) + "\n")


def cast(angle):
    """The way along a ray to the nearest box."""
    nearest, start = math.inf, (truth["x"], truth["y"])
    heading = math.cos(angle) or 1e-9, math.sin(angle) or 1e-9
    for box in (*WALLS, PILLAR, *boxes):
        spans = [
            sorted((box[axis + side] - start[axis]) / heading[axis] for side in (0, 2)) for axis in (0, 1)
        ]
        enter, leave = max(spans[0][0], spans[1][0]), min(spans[0][1], spans[1][1])
        nearest = min(nearest, enter) if 0 < enter <= leave else nearest
    return nearest


def stamped(type_name, now, frame):
    message = load(type_name)()
    message.header.stamp, message.header.frame_id = stamp(now), frame
    return message


def publish_motion(now):
    odometry, placed = (
        stamped("nav_msgs/Odometry", now, "odom"),
        stamped("geometry_msgs/TransformStamped", now, "odom"),
    )
    odometry.child_frame_id = placed.child_frame_id = "base_link"
    pose, transform = odometry.pose.pose, placed.transform
    for position, turn in ((pose.position, pose.orientation), (transform.translation, transform.rotation)):
        position.x, position.y = truth["x"], truth["y"]
        turn.z, turn.w = math.sin(truth["yaw"] / 2), math.cos(truth["yaw"] / 2)
    odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = truth["vx"], truth["wz"]
    odometries.publish(odometry)
    transforms.publish(load("tf2_msgs/TFMessage")(transforms=[placed]))


def publish_scan(now):
    scan, step = stamped("sensor_msgs/LaserScan", now, "base_link"), math.tau / BEAMS
    scan.angle_min, scan.angle_max, scan.angle_increment = -math.pi, math.pi - step, step
    scan.range_min, scan.range_max = 0.05, RANGE_M
    scan.ranges = [cast(truth["yaw"] - math.pi + beam * step) for beam in range(BEAMS)]
    scans.publish(scan)


def drive():
    before, count = time.time(), 0
    while True:
        time.sleep(0.01)
        seconds, before, count = time.time() - before, time.time(), count + 1
        truth["x"] += truth["vx"] * math.cos(truth["yaw"]) * seconds
        truth["y"] += truth["vx"] * math.sin(truth["yaw"]) * seconds
        truth["yaw"] += truth["wz"] * seconds
        truth["turned"] += abs(truth["wz"]) * seconds
        if count % 3 == 0:
            publish_motion(before)
        if count % 12 == 0:
            publish_scan(before)


def write_map(path):
    def shade(column, row):
        x, y = -2.5 + (column + 0.5) * CELL_M, 2.5 - (row + 0.5) * CELL_M
        return 0 if any(a <= x <= c and b <= y <= d for a, b, c, d in (*WALLS, PILLAR)) else 254

    picture = Path(path).with_suffix(".pgm")
    picture.write_bytes(b"P5 160 100 255\n" + bytes(shade(c, r) for r in range(100) for c in range(160)))
    layout = {"image": str(picture), "resolution": CELL_M, "origin": [-2.5, -2.5, 0.0], "negate": 0}
    Path(path).write_text(json.dumps({**layout, "occupied_thresh": 0.65, "free_thresh": 0.2}))


def add_charger(x, y):
    batteries = node.publisher("/battery_state", "sensor_msgs/BatteryState")

    def report():
        while True:
            truth["charging"] = math.dist((truth["x"], truth["y"]), (x, y)) < CONTACT_M
            battery = stamped("sensor_msgs/BatteryState", time.time(), "base_link")
            battery.voltage, battery.percentage, battery.present = 24.0, 0.6, True
            battery.current, battery.power_supply_status = (2.0, 1) if truth["charging"] else (-1.0, 2)
            batteries.publish(battery)
            time.sleep(0.1)

    threading.Thread(target=report, daemon=True).start()


def send_goal(topic, x, y):
    publisher, goal = (
        node.publisher(topic, "geometry_msgs/PoseStamped"),
        stamped("geometry_msgs/PoseStamped", 0, "map"),
    )
    goal.pose.position.x, goal.pose.position.y, goal.pose.orientation.w = float(x), float(y), 1.0
    while not node.listeners(publisher):
        time.sleep(0.05)
    time.sleep(0.3)  # DDS matches the two ends one after the other.
    publisher.publish(goal)


odometries, scans = (
    node.publisher("/odom", "nav_msgs/Odometry"),
    node.publisher("/scan", "sensor_msgs/LaserScan"),
)
transforms = node.publisher("/tf", "tf2_msgs/TFMessage")
node.subscribe("/cmd_vel", "geometry_msgs/Twist", on_velocity)
threading.Thread(target=drive, daemon=True).start()
ORDERS = {
    "state": lambda: truth,
    "map": write_map,
    "goal": send_goal,
    "charger": add_charger,
    "boxes": lambda given: boxes.__setitem__(slice(None), given),
}
for line in sys.stdin:
    order = json.loads(line)
    print(json.dumps(ORDERS[order.pop("op")](**order) or {}), flush=True)
