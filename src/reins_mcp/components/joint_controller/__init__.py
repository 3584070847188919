"""A forward or PID controller of ros_control or ros2_control, which holds its last command for ever."""
