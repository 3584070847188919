"""Launching and ending programs on the robot's host, here or over SSH."""
