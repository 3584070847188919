"""A second node, until its input ends: `rival VX`, `static FRAME`, `old_tf FRAME` or `stranger TOPIC`."""

import select
import sys

from anyros import VERSION, Node, load
from base import transform

TWIST = "geometry_msgs/TwistStamped" if VERSION == 2 else "geometry_msgs/Twist"

role, argument = sys.argv[1:]
node = Node(f"{argument}_mount" if role == "static" else role)
if role == "rival":
    publisher, message = node.publisher("/cmd_vel", TWIST), load(TWIST)()
    getattr(message, "twist", message).linear.x = float(argument)
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        publisher.publish(message)
elif role == "stranger":
    publisher = node.publisher(argument, "std_msgs/Int32")
    sys.stdin.read()
elif role == "old_tf":
    old = type("tfMessage", (load("tf2_msgs/TFMessage"),), {"_type": "tf/tfMessage"})
    publisher = sys.modules["rospy"].Publisher("/tf", old, queue_size=1, latch=True)
    publisher.publish(old(transform(0, "base_link", argument, (0.1, 0.0, 0.3)).transforms))
    sys.stdin.read()
else:
    publisher = node.publisher("/tf_static", "tf2_msgs/TFMessage", latched=True)
    publisher.publish(transform(0, "base_link", argument, (0.1, 0.0, 0.3)))
    sys.stdin.read()
node.leave()
