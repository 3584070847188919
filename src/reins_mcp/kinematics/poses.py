"""Rigid transforms and forward kinematics, in plain Python so that the server can use them directly."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from reins_mcp.kinematics.urdf import Joint, Origin, Urdf

Vector = tuple[float, ...]
Positions = Mapping[str, float]


@dataclass(frozen=True)
class Pose:
    """A position in metres and a unit quaternion (x, y, z, w).

    `a @ b` composes them: if `b` is relative to `a`, the result is `b` in the parent frame of `a`.
    """

    position: Vector = (0.0, 0.0, 0.0)
    orientation: Vector = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def from_origin(cls, origin: Origin) -> Self:
        """Convert a URDF `<origin>`, whose roll, pitch and yaw are about the fixed axes."""
        roll, pitch, yaw = origin.rpy
        turn = multiply(multiply(about((0, 0, 1), yaw), about((0, 1, 0), pitch)), about((1, 0, 0), roll))
        return cls(origin.xyz, turn)

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> Self:
        """Convert a geometry_msgs/Pose. An all-zero orientation means no rotation, as it does to MoveIt."""
        position = tuple(float(message.get("position", {}).get(axis, 0)) for axis in "xyz")
        turn = tuple(float(message.get("orientation", {}).get(axis, 0)) for axis in "xyzw")
        return cls(position, unit(turn)) if any(turn) else cls(position)

    def message(self, digits: int = 15) -> dict[str, Any]:
        """Return the pose as a geometry_msgs/Pose, rounded to `digits` decimals."""

        def named(values: Vector) -> dict[str, float]:
            return {axis: round(value, digits) + 0.0 for axis, value in zip("xyzw", values, strict=False)}

        return {"position": named(self.position), "orientation": named(self.orientation)}

    def __matmul__(self, other: "Pose") -> "Pose":
        position = add(self.position, rotate(self.orientation, other.position))
        return Pose(position, multiply(self.orientation, other.orientation))

    def inverse(self) -> "Pose":
        """Return the pose of the parent frame relative to this pose."""
        back = conjugate(self.orientation)
        return Pose(rotate(back, [-value for value in self.position]), back)


@dataclass(frozen=True)
class Target:
    """Where a link is to be, in the root link's frame. With no orientation, any will do."""

    position: Vector
    orientation: Vector | None = None


def add(a: Sequence[float], b: Sequence[float]) -> Vector:
    """Return the sum of two vectors of the same length."""
    return tuple(p + q for p, q in zip(a, b, strict=True))


def unit(vector: Sequence[float]) -> Vector:
    """Scale a vector or a quaternion to length 1. It must not be zero."""
    length = math.hypot(*vector)
    return tuple(value / length for value in vector)


def about(axis: Sequence[float], angle: float) -> Vector:
    """The quaternion of a turn about a unit axis."""
    return (*(value * math.sin(angle / 2) for value in axis), math.cos(angle / 2))


def conjugate(turn: Sequence[float]) -> Vector:
    """Return a quaternion's conjugate, which for a unit quaternion is the inverse rotation."""
    return (-turn[0], -turn[1], -turn[2], turn[3])


def multiply(a: Sequence[float], b: Sequence[float]) -> Vector:
    """Return the Hamilton product of two (x, y, z, w) quaternions: the rotation `b`, followed by `a`."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def rotate(turn: Sequence[float], vector: Sequence[float]) -> Vector:
    """Rotate a 3D vector by the unit quaternion `turn`."""
    return multiply(multiply(turn, (*vector, 0.0)), conjugate(turn))[:3]


def angle_between(a: Sequence[float], b: Sequence[float]) -> float:
    """The angle of the shortest turn from one orientation to the other."""
    *axis, w = multiply(conjugate(a), b)
    return 2 * math.atan2(math.hypot(*axis), abs(w))


def slerp(a: Sequence[float], b: Sequence[float], fraction: float) -> Vector:
    """The orientation part of the way along the shortest turn from `a` to `b`."""
    *axis, w = multiply(conjugate(a), b)
    if math.hypot(*axis) < 1e-12:
        return tuple(a)
    return multiply(a, about(unit(axis), math.copysign(angle_between(a, b) * fraction, w)))


def driver(urdf: Urdf, joint: Joint) -> tuple[str, float, float]:
    """Follow mimic joints to the commanded joint, and return its name, the multiplier and the offset.

    A joint that mimics no other gives its own name, 1 and 0.
    """
    multiplier, offset = 1.0, 0.0
    for _ in urdf.joints:  # Bounded, since joints may mimic each other in a ring.
        if not joint.mimic:
            break
        offset += multiplier * joint.mimic.offset
        multiplier *= joint.mimic.multiplier
        joint = urdf.joints[joint.mimic.joint]
    return joint.name, multiplier, offset


def joint_transform(urdf: Urdf, joint: Joint, positions: Positions) -> Pose:
    """The pose of a joint's child in its parent. A joint that is not in `positions` is at zero."""
    origin = Pose.from_origin(joint.origin)
    if not joint.moves:
        return origin
    name, multiplier, offset = driver(urdf, joint)
    value, axis = multiplier * positions.get(name, 0.0) + offset, unit(joint.axis)
    if joint.type == "prismatic":
        return origin @ Pose(tuple(value * component for component in axis))
    return origin @ Pose(orientation=about(axis, value))


def link_pose(urdf: Urdf, link: str, positions: Positions) -> Pose:
    """The pose of a link in the root link's frame."""
    pose = Pose()
    for joint in urdf.chain(link):
        pose @= joint_transform(urdf, joint, positions)
    return pose


def link_poses(urdf: Urdf, positions: Positions) -> dict[str, Pose]:
    """Return the pose of every link in the root link's frame. A joint that is not in `positions` is
    at zero.
    """
    poses = {urdf.root: Pose()}
    for joint in urdf.joints.values():
        poses[joint.child] = poses[joint.parent] @ joint_transform(urdf, joint, positions)
    return poses
