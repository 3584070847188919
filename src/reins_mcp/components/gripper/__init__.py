"""A gripper that takes GripperCommand or ParallelGripperCommand goals."""
