"""`--turtlesim`: the base with turtlesim's two topics, and so with no odometry, scan or transforms."""

import math
from argparse import Namespace

from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.ros.payloads import Message

_MIDDLE_OF_WINDOW = 5.544445


class Turtlesim(Part):
    """The `turtlesim` node, which drives `Base`. Unlike the real one, it has no command timeout."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist only with `--turtlesim`."""
        return bool(options.turtlesim)

    def start(self) -> None:
        """Subscribe to `turtle1/cmd_vel`, and publish `turtle1/pose`."""
        self._base = base = self.sim.part(Base)
        node = self.sim.node("turtlesim")
        node.subscribe(
            "turtle1/cmd_vel",
            "geometry_msgs/msg/Twist",
            lambda twist: base.drive(twist["linear"]["x"], twist["angular"]["z"]),
        )
        node.stream("turtle1/pose", "turtlesim/msg/Pose", 62.5, self._pose)

    def _pose(self) -> Message:
        (x, y, yaw), (linear, angular) = self._base.odometry, self._base.velocity
        return {
            "x": x + _MIDDLE_OF_WINDOW,
            "y": y + _MIDDLE_OF_WINDOW,
            "theta": math.remainder(yaw, math.tau),
            "linear_velocity": abs(linear),
            "angular_velocity": angular,
        }
