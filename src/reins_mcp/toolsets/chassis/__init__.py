"""The read-only queries of a Yunji chassis."""
