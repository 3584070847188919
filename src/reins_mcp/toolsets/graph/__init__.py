"""Reading the ROS graph."""
