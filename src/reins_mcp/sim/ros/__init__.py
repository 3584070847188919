"""A ROS graph in one process, which looks like ROS 1 or ROS 2 from outside and the same to every part."""
