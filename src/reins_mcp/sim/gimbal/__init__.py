"""A two-axis gimbal under rm-controls, and the controller manager that runs it."""
