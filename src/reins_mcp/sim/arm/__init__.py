"""The arm: its description, its physics and controllers, and a stand-in for MoveIt's move_group."""

from importlib import resources

from reins_mcp.kinematics.model import Model

LINKS = resources.files(__name__).joinpath("links.xml").read_text(encoding="utf-8")
"""The arm's part of the robot's URDF."""
SRDF = resources.files(__name__).joinpath("arm.srdf").read_text(encoding="utf-8")
URDF = f'<robot name="reins"><link name="base_link"/>{LINKS}</robot>'
"""The arm alone, on an empty `base_link`."""
MODEL = Model.parse(URDF, SRDF)
