"""The flight recorder's files: buffering messages, writing them as MCAP, and explaining a motion."""
