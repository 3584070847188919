"""The flight recorder's view of one robot: what it takes from the gate and from the robot's topics."""
