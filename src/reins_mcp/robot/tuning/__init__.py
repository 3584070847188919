"""Exciting, recording and tuning a robot's control loops."""
