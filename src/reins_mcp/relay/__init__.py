"""The relay: a ROS node that Reins starts on the robot's machine, and talks to over a pipe.

It runs under ROS's Python (3.8 or newer), and needs only ROS and the standard library.
"""
