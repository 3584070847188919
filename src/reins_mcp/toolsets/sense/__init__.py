"""Lidar, cameras and maps."""
