"""The program that runs beside ROS, under its Python (3.8 or newer), with the standard library alone."""
