"""A map and a localizer for the real ROS test robot. The odometry's origin is at x = 1 on the map.

An argument makes the map a square of so many cells a side.
"""

import array
import sys
import time

from anyros import VERSION, Node, load
from base import transform

ODOM_AT = 1.0

if __name__ == "__main__":
    node = Node("localizer")
    transforms = node.publisher("/tf", "tf2_msgs/TFMessage")
    grid = load("nav_msgs/OccupancyGrid")(data=[100] * 400 + [0] * 79_000 + [-1] * 600)
    grid.header.frame_id, grid.info.resolution, grid.info.width, grid.info.height = "map", 0.025, 400, 200
    grid.info.origin.position.y, grid.info.origin.orientation.w = -2.5, 1.0
    if side := int(sys.argv[1]) if sys.argv[1:] else 0:
        grid.info.width = grid.info.height = side
        cells = array.array("b", bytes([100]) * side + bytes(side * (side - 3)) + b"\xff" * 2 * side)
        grid.data = cells if VERSION == 2 else cells.tolist()
    maps = node.publisher("/map", "nav_msgs/OccupancyGrid", latched=True)
    maps.publish(grid)
    while True:
        transforms.publish(transform(time.time() + 1, "map", "odom", (ODOM_AT, 0.0, 0.0)))
        time.sleep(0.1)
