"""A small move, bounded by time and not by distance."""

from reins_mcp.links.writes import Publish
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.base.held import HeldVelocity
from reins_mcp.robot.base.move import _UNITS, Direction
from reins_mcp.robot.discovery.capability import Capability
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.limits import require_at_most

MAX_DURATION_SEC = 2
_SPEED_MPS, _SPEED_RPS = 0.1, 0.3


class Nudge(HeldVelocity):
    needs_odometry = True

    def __init__(
        self, robot: Robot, base: Capability, direction: Direction, duration_sec: float, speed: float | None
    ) -> None:
        require_at_most("A duration", duration_sec, MAX_DURATION_SEC, "s", "a timed move is a small one")
        safety, unit = robot.settings.safety, _UNITS[direction]
        usual = min(_SPEED_RPS, safety.max_angular_rps) if unit.wz else min(_SPEED_MPS, safety.max_linear_mps)
        velocity = Velocity(*((speed or usual) * share + 0.0 for share in unit))
        super().__init__(
            robot, Publish(base.topic, base.type, velocity.to_message(base.type, {})), duration_sec
        )
