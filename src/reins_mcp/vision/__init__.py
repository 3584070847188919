"""Pixels: decoding, drawing, detecting and placing. This runs in worker processes, with no network."""
