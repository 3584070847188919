"""Poses and transforms as messages."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from reins_mcp.sim.ros.payloads import Message


class Pose(NamedTuple):
    """A pose in the plane, in metres and radians."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @classmethod
    def of(cls, pose: Message) -> "Pose":
        """Take x, y and yaw from a geometry_msgs/Pose."""
        x, y, z, w = (pose["orientation"][axis] for axis in "xyzw")
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        return cls(pose["position"]["x"], pose["position"]["y"], yaw)

    def then(self, other: "Pose") -> "Pose":
        """Compose poses: return `other`, which is relative to this pose, in this pose's parent frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.x + cos * other.x - sin * other.y, self.y + sin * other.x + cos * other.y
        return Pose(x, y, self.yaw + other.yaw)

    def inverse(self) -> "Pose":
        """Return the pose of the parent frame relative to this pose."""
        return Pose(yaw=-self.yaw).then(Pose(-self.x, -self.y))

    def message(self) -> Message:
        """Return the pose as a geometry_msgs/Pose."""
        return {"position": {"x": self.x, "y": self.y}, "orientation": quaternion(0, 0, self.yaw)}


def quaternion(roll: float, pitch: float, yaw: float) -> Message:
    """Return a Quaternion message for roll, pitch and yaw (rad) about the fixed axes."""
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(a / 2), math.sin(a / 2)) for a in (roll, pitch, yaw))
    return {
        "x": sr * cp * cy - cr * sp * sy,
        "y": cr * sp * cy + sr * cp * sy,
        "z": cr * cp * sy - sr * sp * cy,
        "w": cr * cp * cy + sr * sp * sy,
    }


def transform(
    parent: str, child: str, xyz: Sequence[float], rpy: Sequence[float] = (0, 0, 0), stamp: float = 0.0
) -> Message:
    """Return a TransformStamped with the pose of `child` in `parent`. `stamp` is in seconds."""
    return {
        "header": {"stamp": stamp, "frame_id": parent},
        "child_frame_id": child,
        "transform": {"translation": dict(zip("xyz", xyz, strict=True)), "rotation": quaternion(*rpy)},
    }
