"""An arm as the planner knows it: its description, groups and limits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from reins_mcp.errors import InvalidArgumentError, not_found
from reins_mcp.kinematics.groups import Group, Pair, Semantics, chain_groups, parse_srdf
from reins_mcp.kinematics.poses import Positions, driver
from reins_mcp.kinematics.urdf import Urdf, parse_urdf

# A URDF rarely gives an acceleration and may give no speed. These are slow for nearly any arm.
DEFAULT_VELOCITY = {"rad": 1.0, "m": 0.1}
DEFAULT_ACCELERATION = {"rad": 4.0, "m": 0.5}
_SEE = "describe_manipulator lists the groups, joints and limits."


@dataclass(frozen=True)
class Limits:
    """One joint's range, top speed and top acceleration, in `unit` (`rad` or `m`) and seconds."""

    lower: float
    upper: float
    velocity: float
    acceleration: float
    unit: str


@dataclass(frozen=True)
class Model:
    """A robot for planning: its URDF, planning groups, joint limits and allowed collisions."""

    urdf: Urdf
    groups: Mapping[str, Group]
    limits: Mapping[str, Limits]
    """The limits of every joint that can be commanded, by name."""
    allowed: frozenset[Pair] = frozenset()
    """The pairs of links, or of a link and an obstacle, that may touch."""
    has_collision_matrix: bool = False
    fixed_frames: tuple[str, ...] = ()
    mesh_folders: tuple[str, ...] = ()
    """Where meshes and the packages that hold them are looked for."""

    @classmethod
    def parse(
        cls, urdf_text: str | bytes, srdf_text: str | bytes | None = None, mesh_folders: Iterable[str] = ()
    ) -> Self:
        """Build a model from a URDF and an optional SRDF, or raise `InvalidArgumentError`.

        A joint with no velocity or acceleration limit gets a slow default.
        """
        urdf = parse_urdf(urdf_text)
        semantics = parse_srdf(srdf_text, urdf) if srdf_text else Semantics(chain_groups(urdf))
        limits = {}
        for name, joint in urdf.joints.items():
            if joint.moves and not any(joint.axis):
                raise InvalidArgumentError(f"The axis of joint {name} is zero.", "Correct the URDF.")
            if joint.moves and not joint.mimic:
                velocity = abs(joint.velocity or DEFAULT_VELOCITY[joint.unit])
                acceleration = abs(joint.acceleration or DEFAULT_ACCELERATION[joint.unit])
                limits[name] = Limits(*joint.bounds, velocity, acceleration, joint.unit)
        allowed, frames = semantics.allowed, semantics.fixed_frames
        return cls(urdf, semantics.groups, limits, allowed, bool(allowed), frames, tuple(mesh_folders))

    def with_limits(self, changes: Mapping[str, Mapping[str, float]]) -> Self:
        """Return the model with changed limits. A range can only narrow, and a speed cannot exceed the
        URDF's.
        """
        limits = dict(self.limits)
        for name, change in changes.items():
            old = self.limits_of(name)
            limits[name] = Limits(
                max(old.lower, change.get("lower", -math.inf)),
                min(old.upper, change.get("upper", math.inf)),
                min(abs(self.urdf.joints[name].velocity or math.inf), change.get("velocity", old.velocity)),
                change.get("acceleration", old.acceleration),
                old.unit,
            )
        return replace(self, limits=limits)

    def limits_of(self, name: str) -> Limits:
        """Return a joint's limits. Raise `NotFoundError`, or `InvalidArgumentError` if it cannot be
        commanded.
        """
        if name in self.limits:
            return self.limits[name]
        if joint := self.urdf.joints.get(name):
            why = f"follows {driver(self.urdf, joint)[0]}" if joint.mimic else f"is {joint.type}"
            raise InvalidArgumentError(f"Joint {name} {why} and cannot be commanded.", _SEE)
        raise not_found("joint", name, self.limits, _SEE)

    def group(self, name: str | None = None, joints: Iterable[str] = ()) -> Group:
        """Return the named group, or else the smallest that has all of `joints`, or else the longest chain.

        Raises if the name is unknown, if no group fits, or if several chains are equally long.
        """
        wanted = list(joints)
        for joint in wanted:
            self.limits_of(joint)
        if name is not None and name not in self.groups:
            raise not_found("planning group", name, self.groups, _SEE)
        offered = list(self.groups.values()) if name is None else [self.groups[name]]
        fitting = [group for group in offered if set(wanted) <= set(group.joints)]
        if not fitting:
            subject = f"Group {name} does not have" if name else "No planning group has"
            raise InvalidArgumentError(f"{subject} {', '.join(wanted) or 'a joint that moves'}.", _SEE)
        if wanted or name:
            return min(fitting, key=lambda group: len(group.joints))
        if len(longest := self.longest_chains()) > 1:
            names = ", ".join(group.name for group in longest)
            raise InvalidArgumentError(f"The robot has several arms: {names}.", "Name one as planning_group.")
        return longest[0]

    def longest_chains(self) -> list[Group]:
        """Return the robot's arms: the chain groups with the most joints, without duplicates."""
        chains = [group for group in self.groups.values() if group.tip] or list(self.groups.values())
        most = max((len(group.joints) for group in chains), default=0)
        return list({g.joints: g for g in reversed(chains) if len(g.joints) == most}.values())[::-1]

    def named_state(self, state: str, group: str | None = None) -> tuple[Group, Positions]:
        """Return the group that has this SRDF state, and its joint positions.

        Raises `NotFoundError` if no group has it, and `InvalidArgumentError` if several do.
        """
        groups = list(self.groups.values()) if group is None else [self.group(group)]
        having = [candidate for candidate in groups if state in candidate.named_states]
        if not having:
            raise not_found("named state", state, [name for g in groups for name in g.named_states], _SEE)
        if len(having) > 1:
            names = ", ".join(candidate.name for candidate in having)
            raise InvalidArgumentError(f"Groups {names} each have {state}.", "Name one as planning_group.")
        return having[0], having[0].named_states[state]

    def rest(self) -> dict[str, float]:
        """Every joint at zero, or at the limit that is nearest to it."""
        return {name: min(max(0.0, limits.lower), limits.upper) for name, limits in self.limits.items()}

    def beyond_limits(self, positions: Positions, slack: float = 1e-6) -> list[str]:
        """Describe each joint that is outside its range by more than `slack` (rad; see `tolerance`)."""
        findings = []
        for name, value in positions.items():
            limits = self.limits_of(name)
            margin = self.tolerance(name, slack)
            if not limits.lower - margin <= value <= limits.upper + margin:
                side, limit = ("lower", limits.lower) if value < limits.lower else ("upper", limits.upper)
                findings.append(
                    f"{name} at {value:.5g} {limits.unit} is past its {side} limit of {limit:.5g}"
                )
        return findings

    def tolerance(self, joint: str, radians: float) -> float:
        """Convert a tolerance in radians to the joint's unit. For a prismatic joint, 0.01 rad
        counts as 1 mm.
        """
        return radians / 10 if self.limits[joint].unit == "m" else radians
