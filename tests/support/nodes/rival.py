"""Another node that drives the base, at 10 Hz until its input ends: rival.py VX."""

import select
import sys

from anyros import VERSION, Node, load

TYPE = "geometry_msgs/TwistStamped" if VERSION == 2 else "geometry_msgs/Twist"

node = Node("rival")
publisher, message = node.publisher("/cmd_vel", TYPE), load(TYPE)()
getattr(message, "twist", message).linear.x = float(sys.argv[1])
while not select.select([sys.stdin], [], [], 0.1)[0]:
    publisher.publish(message)
node.leave()
