"""The control laws of base motion, as pure functions."""

import math
from dataclasses import dataclass

from reins_mcp.messages.velocity import Velocity

# A proportional loop with delay τ does not overshoot while gain·τ < 1/e: this gain allows 0.18 s.
_GAIN_PER_SEC = 2.0
# Braking is planned gentler than the limit, which leaves room for the delay.
_BRAKING_SHARE = 0.6
_STEERING_PER_M = 2.0


@dataclass(frozen=True)
class Axis:
    """The limits of one axis of motion, in metres or in radians."""

    speed: float
    acceleration: float
    min_speed: float
    """The least speed worth sending: drivers ignore very small ones."""

    def approach(self, error: float) -> float:
        """The speed at which to close an error: cruise, then v = √(2ae), then proportional, then creep."""
        braking = math.sqrt(2 * _BRAKING_SHARE * self.acceleration * abs(error))
        speed = max(min(braking, _GAIN_PER_SEC * abs(error)), self.min_speed)
        return math.copysign(min(speed, self.speed), error)

    def duration(self, distance: float) -> float:
        """An estimate of the seconds that a move of this distance or angle takes."""
        return distance / self.speed + 1.5 * self.speed / self.acceleration + 1


def hold_line(heading_error: float, lateral_error: float, forward_mps: float, max_rps: float) -> float:
    """The yaw rate in rad/s that steers a base back to its starting line.

    The errors are in radians and metres, positive to the left.
    """
    towards_line = math.atan(_STEERING_PER_M * lateral_error) * min(max(forward_mps / 0.2, -1), 1)
    return min(max(-_GAIN_PER_SEC * (heading_error + towards_line), -max_rps), max_rps)


def slew(current: Velocity, wanted: Velocity, max_linear_step: float, max_angular_step: float) -> Velocity:
    """Move `current` towards `wanted` by at most the given steps, in m/s and rad/s.

    All axes change in proportion, so the path keeps its curvature while the base speeds up.
    """
    change = Velocity(*(to - start for start, to in zip(current, wanted, strict=True)))
    share = min(max_linear_step / (change.linear or 1e-12), max_angular_step / (change.angular or 1e-12))
    if share >= 1:
        return wanted
    return Velocity(*(start + share * step for start, step in zip(current, change, strict=True)))
