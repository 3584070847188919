"""A Yunji WATER chassis. Where its maker's manual is silent, this does what is hardest on a client."""
