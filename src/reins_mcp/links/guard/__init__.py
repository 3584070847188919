"""The guard: a small process that stops the robot if Reins fails, for carriers that have no relay.

It has its own connection to the robot, and reads JSON lines from Reins. When the lease's renewals no longer
come, because Reins was killed or is frozen, it sends the stops that Reins registered with it.
"""
