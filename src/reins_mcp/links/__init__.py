"""Connections to a robot. The layers above use one `Link`, whatever its carrier is.

A carrier is the transport: rosbridge, the relay (a program that Reins runs beside ROS), or Yunji's TCP API.
"""
