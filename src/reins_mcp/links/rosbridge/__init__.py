"""The `ws://` and `wss://` carriers: a stock rosbridge, worked around where it misbehaves."""
