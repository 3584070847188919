"""Exciting a controller, recording and analysing its response, and finding and proving its gains."""
