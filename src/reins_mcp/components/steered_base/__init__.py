"""A vehicle with Ackermann steering."""
