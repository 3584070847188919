"""What is particular to a Yunji chassis."""
