"""The speed limits of `safety:`, for whatever takes a velocity."""

from reins_mcp.messages.velocity import Velocity
from reins_mcp.safety.limits import require_at_most
from reins_mcp.settings.sections import Safety


def check_speed(velocity: Velocity, safety: Safety) -> None:
    """Raise SafetyRejectedError for a velocity over `safety.max_linear_mps` or `safety.max_angular_rps`."""
    require_at_most("A speed", velocity.linear, safety.max_linear_mps, "m/s", "safety.max_linear_mps")
    require_at_most(
        "A turning speed", velocity.angular, safety.max_angular_rps, "rad/s", "safety.max_angular_rps"
    )
