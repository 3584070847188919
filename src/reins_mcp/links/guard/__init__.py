"""The guard: a small process that holds the lease for carriers that have no relay.

It has a connection of its own to the robot, and reads JSON lines from Reins. When they cease, because Reins
was killed or is frozen, it sends the stops that are armed.
"""
