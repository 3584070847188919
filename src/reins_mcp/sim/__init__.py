"""The simulator: MuJoCo physics served over the wire protocols of real robots."""
