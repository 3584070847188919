"""A gripper's geometry from the URDF and SRDF: its fingers, its open and closed states, and grasp poses."""

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.groups import Group, rigid_links
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import (
    Pose,
    Positions,
    Vector,
    about,
    driver,
    link_pose,
    multiply,
    rotate,
    unit,
)

_NAMES = {"open": ("open", "opened", "release"), "closed": ("closed", "close", "grasp")}
# Below the horizontal. An arm of few joints cannot turn its hand afterwards, so it leans for the most reach.
_PITCHES_DEG, _LEANING_DEG = (90, 60, 45, 30, 0), (45, 60, 30, 75, 90, 15, 0)
_BEHIND_M = 0.01


@dataclass(frozen=True)
class Hand:
    """A gripper, given by the group of its joints in a robot's model."""

    model: Model
    group: Group

    @property
    def fingers(self) -> list[str]:
        """The links that its joints move."""
        urdf = self.model.urdf
        own = {j for j in urdf.joints.values() if j.moves and driver(urdf, j)[0] in self.group.joints}
        return [link for link in urdf.links if own.intersection(urdf.chain(link))]

    @property
    def links(self) -> tuple[str, ...]:
        """The fingers and the palm, which may touch what it holds."""
        urdf = self.model.urdf
        return tuple(
            dict.fromkeys([*rigid_links(urdf, urdf.joints[self.group.joints[0]].parent), *self.fingers])
        )

    def state(self, name: str) -> Positions:
        """Return the joint positions for `open` or `closed`.

        They are the SRDF's named state, or else the joint limits at which the fingers are furthest apart or
        closest. Raises `CapabilityUnavailableError` if the description shows neither.
        """
        named = {key.casefold(): state for key, state in self.group.named_states.items()}
        if state := next((named[key] for key in _NAMES[name] if key in named), None):
            return state
        limits = {joint: self.model.limits[joint] for joint in self.group.joints}
        ends = [{joint: getattr(each, side) for joint, each in limits.items()} for side in ("lower", "upper")]
        narrow, wide = sorted(ends, key=self._span)
        if not self._span(wide) > self._span(narrow) + 1e-4:
            raise CapabilityUnavailableError(
                f"The robot's description does not show where {', '.join(limits)} is {name}.",
                "Give the gripper's group the states `open` and `closed` in the SRDF. set_gripper also "
                "takes a position.",
            )
        return wide if name == "open" else narrow

    def axes(self, link: str) -> tuple[Vector, Vector]:
        """Return the approach direction and the closing direction, as unit vectors in the frame of `link`."""
        urdf, opened = self.model.urdf, self.state("open")
        inverse = link_pose(urdf, link, opened).inverse()
        wide, narrow = (
            [(inverse @ Pose(at)).position for at in self._centres(s)] for s in (opened, self.state("closed"))
        )
        closing = max(
            (_minus(a, b) for a, b in zip(wide, narrow, strict=True)), key=lambda way: math.hypot(*way)
        )
        if len(wide) > 1:
            closing = _minus(*max(itertools.combinations(wide, 2), key=lambda pair: math.dist(*pair)))
        closing, middle = unit(closing), tuple(sum(axis) / len(narrow) for axis in zip(*narrow, strict=True))
        wrist = next(
            j for j in reversed(urdf.chain(self.fingers[0])) if j.moves and j.child not in self.fingers
        )
        outward = _minus(middle, (inverse @ link_pose(urdf, wrist.child, opened)).position)
        pointing = unit(_minus(outward, [_dot(outward, closing) * each for each in closing]))
        if _dot(middle, pointing) > _BEHIND_M:
            raise CapabilityUnavailableError(
                f"Reins grasps at the link {link}, but that is behind the fingers.",
                "Give target_link: a link between the fingertips.",
            )
        return pointing, closing

    def _centres(self, state: Positions) -> list[Vector]:
        """A point of each finger: its last shape's origin, or else its own."""
        urdf = self.model.urdf
        shapes = {
            link: Pose.from_origin(urdf.links[link][-1].origin) for link in self.fingers if urdf.links[link]
        }
        shapes = shapes or dict.fromkeys(self.fingers, Pose())
        return [(link_pose(urdf, link, state) @ shape).position for link, shape in shapes.items()]

    def _span(self, state: Positions) -> float:
        is_finite = all(map(math.isfinite, state.values()))
        return (
            max(itertools.starmap(math.dist, itertools.combinations(self._centres(state), 2)), default=0)
            if is_finite
            else 0
        )


def find_hand(model: Model, arm: Group | None, joints: Collection[str]) -> Hand:
    """Return the gripper with these joints or, if none are given, the one group beyond the end of `arm`.

    Raises `CapabilityUnavailableError` if there is not exactly one such group.
    """
    urdf = model.urdf
    if joints:
        for name in joints:
            model.limits_of(name)
        named = (group for group in model.groups.values() if set(group.joints) == set(joints))
        return Hand(model, next(named, Group("", tuple(joints), None)))
    last = urdf.joints[arm.joints[-1]] if arm else None
    below = [
        g for g in model.groups.values() if all(last in urdf.chain(urdf.joints[n].parent) for n in g.joints)
    ]
    if len({group.joints for group in below}) != 1:
        raise CapabilityUnavailableError(
            "Reins does not find exactly one gripper at the end of the arm.",
            "Give its joints a group in the SRDF, and name its controller in arm.controllers.",
            capability="gripper",
        )
    return Hand(model, below[0])


def grasp_orientations(
    axes: tuple[Vector, Vector], bearing: float, yaw: float, joint_count: int
) -> Iterator[Vector]:
    """Yield grasp orientations (x, y, z, w) in which the fingers close horizontally, the most promising
    first.

    `axes` come from `Hand.axes`. `bearing` is the object's direction from the arm, and `yaw` the direction of
    the object's own sides, both in radians.
    """
    is_free = joint_count >= 6
    square = yaw + round((bearing - yaw) / (math.pi / 2)) * math.pi / 2
    ways = [(square, 90), (square + math.pi / 2, 90)] * is_free
    ways += [(bearing, pitch) for pitch in (_PITCHES_DEG if is_free else _LEANING_DEG)]
    for (heading, pitch), side in itertools.product(ways, (1, -1)):
        turn = multiply(about((0, 0, 1), heading), about((0, 1, 0), math.radians(pitch)))
        yield _aligning(axes, (rotate(turn, (1, 0, 0)), rotate(turn, (0, side, 0))))


def _aligning(given: tuple[Vector, Vector], wanted: tuple[Vector, Vector]) -> Vector:
    """The turn that takes two unit vectors at right angles to two others."""
    first = _turn_about(_cross(given[0], wanted[0]), given[0], wanted[0], given[1])
    return multiply(_turn_about(wanted[0], rotate(first, given[1]), wanted[1], wanted[0]), first)


def _turn_about(axis: Vector, start: Vector, end: Vector, otherwise: Vector) -> Vector:
    axis = unit(axis if math.hypot(*axis) > 1e-6 else otherwise)
    return about(axis, math.atan2(_dot(_cross(start, end), axis), _dot(start, end)))


def _minus(a: Collection[float], b: Collection[float]) -> Vector:
    return tuple(p - q for p, q in zip(a, b, strict=True))


def _dot(a: Vector, b: Vector) -> float:
    return sum(p * q for p, q in zip(a, b, strict=True))


def _cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])
