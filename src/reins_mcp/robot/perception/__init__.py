"""Cameras, and the objects that they see."""
