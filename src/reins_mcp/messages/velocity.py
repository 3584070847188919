"""The message types that command a velocity."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"

# How deep each type keeps its Twist.
_NESTING = {
    TWIST: 0,
    TWIST_STAMPED: 1,
    "geometry_msgs/msg/TwistWithCovariance": 1,
    "geometry_msgs/msg/TwistWithCovarianceStamped": 2,
}
VELOCITY_TYPES = frozenset(_NESTING)
ACKERMANN_TYPES = ("ackermann_msgs/msg/AckermannDrive", "ackermann_msgs/msg/AckermannDriveStamped")


class Velocity(NamedTuple):
    """A twist in the moving body's frame: m/s along its axes, then rad/s about them."""

    vx: float = 0.0
    vy: float = 0.0
    vz: float = 0.0
    wx: float = 0.0
    wy: float = 0.0
    wz: float = 0.0

    @classmethod
    def from_message(cls, type_name: str, message: Mapping[str, Any]) -> Self:
        """Read a message of one of `VELOCITY_TYPES`. An omitted axis is zero, and a null is NaN."""
        for _ in range(_NESTING[type_name]):
            message = message.get("twist", {})
        values = (message.get(part, {}).get(axis, 0) for part in ("linear", "angular") for axis in "xyz")
        return cls(*(math.nan if value is None else float(value) for value in values))

    @property
    def linear(self) -> float:
        """The magnitude of the linear velocity, in m/s."""
        return math.hypot(*self[:3])

    @property
    def angular(self) -> float:
        """The magnitude of the angular velocity, in rad/s."""
        return math.hypot(*self[3:])

    def to_message(self, type_name: str, header: Mapping[str, Any]) -> dict[str, Any]:
        """Build a message of one of `VELOCITY_TYPES`. `header` is used only by the stamped types."""
        message: dict[str, Any] = {
            "linear": dict(zip("xyz", self[:3], strict=True)),
            "angular": dict(zip("xyz", self[3:], strict=True)),
        }
        for _ in range(_NESTING[type_name]):
            message = {"twist": message}
        return {"header": dict(header), **message} if type_name.endswith("Stamped") else message
