"""Driving to a pose with the robot's own navigation stack, while Reins monitors it."""
