"""Stopping, the robot's state, and running commands."""
