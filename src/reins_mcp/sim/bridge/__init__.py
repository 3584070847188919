"""rosbridge and rosapi as upstream 0.11.17 (ROS 1) and 2.1.0 (ROS 2) behave, faults included."""
