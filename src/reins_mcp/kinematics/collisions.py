"""Whole-body collision checks of states and of straight moves in joint space."""

import functools
import math
from collections.abc import Iterable
from dataclasses import replace

import mujoco
import numpy as np

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.groups import Pair
from reins_mcp.kinematics.mechanism import Mechanism
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import Contact
from reins_mcp.kinematics.shapes import Array

HORIZON_M = 0.03
"""Distances are measured up to here."""
_SELF_CLEARANCE_M = 0.002
_ALWAYS_SAMPLES = 100


class Checker:
    """Checks every link against every obstacle and every other link that it may not touch."""

    def __init__(self, problem: Problem) -> None:
        self.arm = Mechanism(problem, solid=True)
        if not problem.model.has_collision_matrix and (always := always_touching(problem)):
            model = replace(problem.model, allowed=problem.model.allowed | always)
            self.arm = Mechanism(replace(problem, model=model), solid=True)
        self._model, self._data = self.arm.model, self.arm.data
        self._owner = _owners(self.arm)
        self._is_obstacle = self._owner > len(problem.model.urdf.links) + len(problem.held)
        self.reach = self._reach()
        """For each joint, the most that any point of the robot moves per unit of that joint."""
        if problem.obstacles and not self.reach.any():
            raise CapabilityUnavailableError(
                f"The links that {', '.join(problem.joints)} move have no collision shapes, "
                "so they cannot be kept clear of obstacles.",
                "Give those links <collision> elements in the URDF.",
            )
        self._padding = self._touching = np.zeros(self._model.ngeom)
        self._sweeping = np.full(self._model.ngeom, HORIZON_M / 2)
        self._margins = self._touching

    def contacts(self, q: Array) -> list[Contact]:
        """Return the pairs that collide at joint positions `q`, the deepest first."""
        self._collide(q, self._touching)
        deepest: dict[tuple[int, ...], float] = {}
        for geoms, distance in zip(self._data.contact.geom, self._data.contact.dist, strict=True):
            pair = tuple(sorted(self._owner[geoms]))
            deepest[pair] = max(deepest.get(pair, 0.0), -float(distance))
        found = [Contact(self.arm.names[a], self.arm.names[b], depth) for (a, b), depth in deepest.items()]
        return sorted(map(self._explained, found), key=lambda contact: -contact.depth_m)

    def _explained(self, contact: Contact) -> Contact:
        pair = Pair((contact.first, contact.second))
        is_own = pair <= self.arm.problem.model.urdf.links.keys()
        return replace(contact, is_permanent=True) if is_own and pair in self._permanent else contact

    @functools.cached_property
    def _permanent(self) -> set[Pair]:
        return always_touching(self.arm.problem)

    def gaps(self, q: Array) -> tuple[float, float]:
        """Return the least distance (m) of any checked pair, and that to an obstacle, each at most
        `HORIZON_M`.
        """
        if not self._collide(q, self._sweeping):
            return HORIZON_M, HORIZON_M
        distances = self._data.contact.dist
        outside = self._is_obstacle[self._data.contact.geom].any(axis=1)
        return float(distances.min()), float(distances[outside].min(initial=HORIZON_M))

    def pad(self, ends: Iterable[Array]) -> None:
        """Set the safety margins that `is_clear` uses to the problem's clearance.

        `ends` are the states at the ends of the path. Where a shape is near another in one of them, its
        margin is at most half that gap, so that those states still count as clear.
        """
        wanted = self.arm.problem.clearance_m
        room = np.where(self._is_obstacle, wanted, min(wanted, _SELF_CLEARANCE_M))
        for q in ends:
            self._collide(q, np.where(self._is_obstacle, 2 * wanted, _SELF_CLEARANCE_M))
            for geoms, distance in zip(self._data.contact.geom, self._data.contact.dist, strict=True):
                near = geoms[self._is_obstacle[geoms]] if self._is_obstacle[geoms].any() else geoms
                room[near] = np.minimum(room[near], max(distance, 0.0) / 2)
        # The margins of two shapes add up, so a link's is taken off every obstacle's.
        own = min(room[~self._is_obstacle].min(initial=math.inf) / 2, room.min(initial=0.001))
        self._padding = np.where(self._is_obstacle, room - own, own)

    def is_clear(self, q: Array) -> bool:
        """Whether the state `q` is free of collisions, with the margins that `pad` set."""
        return not self._collide(q, self._padding)

    def is_clear_between(self, a: Array, b: Array, step_m: float) -> bool:
        """Whether the straight joint-space move from `a` to `b` is clear. `a` itself is not checked.

        No point of the robot moves more than `step_m` between two checked states.
        """
        change = b - a
        count = max(1, math.ceil(float(self.reach @ np.abs(change)) / step_m))
        return not any(self._collide(q, self._padding) for q in a + _coarse_to_fine(count) * change)

    def _collide(self, q: Array, margins: Array) -> int:
        if margins is not self._margins:
            self._margins = self._model.geom_margin[:] = margins
            self._model.body_margin[:] = 0
            np.maximum.at(self._model.body_margin, self._model.geom_bodyid, margins)
        self.arm.place(q)
        mujoco.mj_collision(self._model, self._data)
        return int(self._data.ncon)

    def _reach(self) -> Array:
        model = self._model
        extent = np.full(model.nbody, -math.inf)
        np.maximum.at(extent, model.geom_bodyid, np.linalg.norm(model.geom_pos, axis=1) + model.geom_rbound)
        offsets = np.linalg.norm(model.body_pos, axis=1)
        slides = [model.joint(joint.name).id for joint in self.arm.moving if joint.unit == "m"]
        for joint in self.arm.moving:
            if joint.unit == "m":
                offsets[self.arm.body(joint.child)] += max(map(abs, joint.bounds))
        for body in range(model.nbody - 1, 0, -1):
            parent = model.body_parentid[body]
            extent[parent] = max(extent[parent], extent[body] + offsets[body])
        radii = np.maximum(extent[model.jnt_bodyid], 0.0)
        radii[slides] = radii[slides] > 0
        return np.array(radii @ np.abs(self.arm.coupling))


def _owners(arm: Mechanism) -> "np.ndarray[tuple[int], np.dtype[np.int_]]":
    """For each shape, the place of its link or obstacle in `arm.names`."""
    return np.array([int(arm.model.body(body).name) for body in arm.model.geom_bodyid], dtype=int)


@functools.lru_cache(maxsize=1024)
def _coarse_to_fine(count: int) -> Array:
    """The fractions 1/count … 1 as a column: the end first, then by halving, to meet a collision early."""
    order = [count, *sorted(range(1, count), key=lambda step: -(step & -step))]
    return np.array([[step / count] for step in order])


def always_touching(problem: Problem) -> set[Pair]:
    """Return the link pairs that overlap in all of 100 random states.

    Without an SRDF that lists the allowed collisions, such links are taken to overlap by design.
    """
    everything = replace(problem, joints=tuple(problem.model.limits), obstacles=(), held=())
    arm, generator = Mechanism(everything, solid=True), np.random.default_rng(0)
    owner, always = _owners(arm), None
    for _ in range(_ALWAYS_SAMPLES):
        arm.place(generator.uniform(*arm.window()))
        mujoco.mj_collision(arm.model, arm.data)
        touching = {Pair(arm.names[index] for index in owner[geoms]) for geoms in arm.data.contact.geom}
        always = touching if always is None else always & touching
        if not always:
            break
    return always or set()
