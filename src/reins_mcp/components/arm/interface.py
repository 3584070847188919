"""What other kinds may use of the arm, for the joints that they share with it."""

from reins_mcp.components.arm.actuator import ArmActuator
from reins_mcp.components.arm.controllers import joints_of
from reins_mcp.components.arm.manipulator import arm_resources, joint_states_of, require_permitted
from reins_mcp.components.arm.raw import raw_job
from reins_mcp.components.arm.wiring import ArmWiring, read_arms

__all__ = [
    "ArmActuator",
    "ArmWiring",
    "arm_resources",
    "joint_states_of",
    "joints_of",
    "raw_job",
    "read_arms",
    "require_permitted",
]
