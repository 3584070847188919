"""Starting and ending programs on the robot's host."""
