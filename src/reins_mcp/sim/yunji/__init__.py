"""A simulated Yunji WATER chassis. Where the maker's manual is silent, it does what is hardest for
a client.
"""
