"""Poses in the simulator's flat that are worth a name, as x, y and yaw."""

PLACES = {"home": (0.0, 0.0, 0.0), "kitchen": (4.3, 0.0, 0.0), "couch": (0.4, -1.5, -1.57)}
