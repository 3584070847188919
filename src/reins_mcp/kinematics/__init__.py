"""Arm models, kinematics, collisions and planning."""
