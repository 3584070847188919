"""The TCP API of a Yunji WATER chassis."""
