"""Waveforms, response analysis and controller design, as pure functions."""
