"""A simulated robot, served over the wire protocols that real robots speak."""
