"""A robot in MuJoCo in which only some joints move: fast poses, Jacobians and contacts."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from reins_mcp.errors import CapabilityUnavailableError
from reins_mcp.kinematics.groups import Pair
from reins_mcp.kinematics.poses import Pose, driver, joint_transform
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import AttachedObject, Obstacle
from reins_mcp.kinematics.shapes import Array, link_pieces, outline, require_shapes, solid_pieces
from reins_mcp.kinematics.urdf import Joint, Urdf

_HELD_SLACK_M = 0.001
"""A held object counts as this much smaller, since it still touches what it stood on."""
_ROUND = {
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
}


class Mechanism:
    """A MuJoCo model for one problem. With `solid`, it has collision shapes and obstacles too.

    The problem's joints move, with those that mimic them. The rest are fixed at their start positions, so
    links that cannot move against each other are never checked.
    """

    def __init__(self, problem: Problem, *, solid: bool = False) -> None:
        self.problem = problem
        urdf, limits = problem.model.urdf, [problem.model.limits[name] for name in problem.joints]
        self.start = np.array([problem.start[name] for name in problem.joints], dtype=float)
        self.lower = np.array([limit.lower for limit in limits])
        self.upper = np.array([limit.upper for limit in limits])
        self.moving = [j for j in urdf.joints.values() if j.moves and driver(urdf, j)[0] in problem.joints]
        self._things: list[AttachedObject | Obstacle] = [*problem.held, *problem.obstacles] if solid else []
        self.names = ["", *urdf.links, *(thing.id for thing in self._things)]
        """Bodies are named by their place in this list, since an obstacle may share a link's name."""
        self.model = self._compile(solid)
        self.data = mujoco.MjData(self.model)
        self.coupling = np.zeros((self.model.nq, len(problem.joints)))
        self._offset = np.zeros(self.model.nq)
        for joint in self.moving:
            name, multiplier, offset = driver(urdf, joint)
            row = self.model.joint(joint.name).id
            self.coupling[row, problem.joints.index(name)], self._offset[row] = multiplier, offset
        self._direct = np.array_equal(self.coupling, np.eye(len(self.start))) and not self._offset.any()
        self._qpos = self.data.qpos

    def place(self, q: Array) -> None:
        """Set the joint positions, in the order of `problem.joints`, and update the poses in `data`."""
        self._qpos[:] = q if self._direct else self.coupling @ q + self._offset
        mujoco.mj_kinematics(self.model, self.data)

    def body(self, link: str) -> int:
        """Return the MuJoCo body id of a link."""
        return int(self.model.body(str(self.names.index(link, 1))).id)

    def named(self, q: Array) -> dict[str, float]:
        """Convert an array in the order of `problem.joints` to positions by joint name."""
        return dict(zip(self.problem.joints, q.tolist(), strict=True))

    def window(self) -> tuple[Array, Array]:
        """Return the bounds for sampling: the limits or, for a nearly unlimited joint, the start ± pi."""
        endless = self.upper - self.lower > 2.1 * math.tau
        lower = np.where(endless, np.maximum(self.lower, self.start - math.pi), self.lower)
        return lower, np.where(endless, np.minimum(self.upper, self.start + math.pi), self.upper)

    def _compile(self, solid: bool) -> Any:
        model, spec = self.problem.model, mujoco.MjSpec()
        spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        spec.compiler.boundmass = spec.compiler.boundinertia = 1.0
        off = mujoco.mjtDisableBit
        spec.option.disableflags |= int(off.mjDSBL_FILTERPARENT) | int(off.mjDSBL_MULTICCD)
        number = {link: str(index + 1) for index, link in enumerate(model.urdf.links)}
        bodies = {model.urdf.root: spec.worldbody.add_body(name=number[model.urdf.root])}
        for joint in model.urdf.joints.values():
            moves = joint in self.moving
            pose = (
                Pose.from_origin(joint.origin)
                if moves
                else joint_transform(model.urdf, joint, self.problem.start)
            )
            bodies[joint.child] = bodies[joint.parent].add_body(name=number[joint.child], **_placed(pose))
            if moves:
                kind = mujoco.mjtJoint.mjJNT_SLIDE if joint.unit == "m" else mujoco.mjtJoint.mjJNT_HINGE
                bodies[joint.child].add_joint(name=joint.name, type=kind, axis=joint.axis)
        if solid:
            self._add_shapes(spec, bodies)
        try:
            return spec.compile()
        except ValueError as error:
            raise CapabilityUnavailableError(
                f"The robot's collision shapes cannot be used: {error}", "Correct the URDF or its meshes."
            ) from None

    def _add_links(self, spec: Any, bodies: dict[str, Any]) -> None:
        model = self.problem.model
        require_shapes(model)
        for link, shapes in model.urdf.links.items():
            for index, shape in enumerate(shapes):
                pose = _placed(Pose.from_origin(shape.origin))
                if shape.kind != "mesh" and min(shape.size) <= 0:
                    continue  # Descriptions give frames a shape of no size.
                if shape.kind in _ROUND:
                    bodies[link].add_geom(**_round(shape.kind, shape.size), **pose)
                else:
                    # A box too: MuJoCo's box-to-box routine does not give the distance of boxes apart.
                    for piece, points in enumerate(link_pieces(model, link, shape)):
                        bodies[link].add_geom(**_hull(spec, f"{link}/{index}/{piece}", points), **pose)

    def _add_shapes(self, spec: Any, bodies: dict[str, Any]) -> None:
        model = self.problem.model
        self._add_links(spec, bodies)
        for index, thing in enumerate(self._things, len(bodies) + 1):
            is_held = isinstance(thing, AttachedObject)
            body = (bodies[thing.link] if isinstance(thing, AttachedObject) else spec.worldbody).add_body(
                name=str(index)
            )
            for part, solid in enumerate(thing.shapes):
                size = (
                    tuple(max(side - _HELD_SLACK_M, side / 2) for side in solid.dimensions)
                    if is_held
                    else solid.dimensions
                )
                if solid.kind in _ROUND:
                    forms = [_round(solid.kind, size)]
                elif solid.kind == "box" and not is_held:
                    forms = [{"type": mujoco.mjtGeom.mjGEOM_BOX, "size": np.array(size) / 2}]
                elif solid.mesh:
                    shrink = [
                        new / old if old else 1 for new, old in zip(size, solid.dimensions, strict=True)
                    ]
                    pieces = enumerate(solid_pieces(solid))
                    forms = [_hull(spec, f"{index}:{part}:{n}", points * shrink) for n, points in pieces]
                else:
                    forms = [_hull(spec, f"{index}:{part}", outline(solid.kind, size))]
                for form in forms:
                    body.add_geom(**form, **_placed(solid.pose))
        allowed = model.allowed | set(_neighbours(model.urdf))
        allowed |= {Pair((each.id, link)) for each in self.problem.held for link in each.touch_links}
        for (i, first), (j, second) in itertools.combinations(enumerate(self.names), 2):
            # An obstacle does not get the allowances of a link whose name it has.
            impostor = j > len(bodies) and second in bodies
            if Pair((first, second)) in allowed and not impostor:
                spec.add_exclude(bodyname1=str(i), bodyname2=str(j))


def _placed(pose: Pose) -> dict[str, Any]:
    return {"pos": pose.position, "quat": (pose.orientation[3], *pose.orientation[:3])}


def _round(kind: str, size: tuple[float, ...]) -> dict[str, Any]:
    return {"type": _ROUND[kind], "size": (size[-1], size[0] / 2, 0)}


def _hull(spec: Any, name: str, points: Array) -> dict[str, Any]:
    spec.add_mesh(name=name, uservert=points.ravel(), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    return {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": name}


def _neighbours(urdf: Urdf) -> Iterator[Pair]:
    """Each link with the nearest one above it that has a shape: they meet at their joint."""
    for link in urdf.links:
        above: list[Joint] = [joint for joint in urdf.chain(link) if urdf.links[joint.parent]]
        if above:
            yield Pair((link, above[-1].parent))
