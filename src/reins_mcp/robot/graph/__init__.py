"""Inspecting the ROS graph: parameters, logs, interface definitions, and why a topic is silent."""
