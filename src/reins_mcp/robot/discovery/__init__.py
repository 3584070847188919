"""Discovering a robot's components and capabilities from the types and connections in its ROS graph."""
