"""Parameters: those of ROS 2 nodes, of ROS 1's dynamic_reconfigure, and of ROS 1's parameter server."""
