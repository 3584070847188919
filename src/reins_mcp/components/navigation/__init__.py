"""Going to a pose by the robot's own navigation, under Reins' watch."""
