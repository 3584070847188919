"""ROS names, types and messages as plain data. Nothing here touches a network."""
