"""Named poses in the simulator's flat, as x (m), y (m) and yaw (rad) in the map frame."""

PLACES = {"home": (0.0, 0.0, 0.0), "kitchen": (4.3, 0.0, 0.0), "couch": (0.4, -1.5, -1.57)}
STATIONS = {"dock": (-2.2, -1.5, 3.1416), "workbench": (-2.08, 1.2, 3.1416)}
"""Where the robot stands to charge, and to reach the block and the tray."""
