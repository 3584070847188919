"""The kinematics and collisions of the MoveIt stand-in. It shares no code with Reins' planner.

MuJoCo reads the URDF itself. A state is an array of every joint's position (rad or m), in the URDF's order.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np
from numpy.typing import NDArray

from reins_mcp.kinematics.poses import Pose

State = NDArray[np.float64]
MESH, BOX, SPHERE = 0, 1, 2
_SOLVED = 1e-6
_ITERATIONS = 60


@dataclass(frozen=True)
class Solid:
    """A SolidPrimitive or a Mesh, in the root's frame. A cone counts as a cylinder, a mesh as its hull."""

    type: int
    dimensions: Sequence[float]
    pose: Pose
    mesh: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Attached:
    """An object attached to a link, with the links that it may touch. Its solids are in the frame
    of `link`.
    """

    link: str
    solids: Sequence[Solid]
    touch_links: Sequence[str]


class Geometry:
    """Kinematics and collision checks for the robot in one planning scene."""

    def __init__(
        self, urdf: str, srdf: str, objects: Mapping[str, Sequence[Solid]], attached: Mapping[str, Attached]
    ) -> None:
        spec = mujoco.MjSpec.from_string(urdf)
        spec.compiler.fusestatic = False
        spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
        for name, solids in objects.items():
            _add_object(spec, spec.worldbody.add_body(name=f"object {name}"), solids)
        for name, held in attached.items():
            _add_object(spec, spec.body(held.link).add_body(name=f"attached {name}"), held.solids)
        self._model = model = spec.compile()
        self._data = mujoco.MjData(model)
        self.joints: list[str] = [model.joint(index).name for index in range(model.njnt)]
        self.lower, self.upper = np.array(model.jnt_range).T
        robot = ElementTree.fromstring(urdf)
        self.links = [link.attrib["name"] for link in robot.findall("link")]
        self.speeds = np.array([float(_attribute(robot, name, "limit", "velocity")) for name in self.joints])
        self._leaders = [
            self.joints.index(_attribute(robot, name, "mimic", "joint") or name) for name in self.joints
        ]
        allowed = [
            {_attribute(robot, joint.attrib["name"], end, "link") for end in ("parent", "child")}
            for joint in robot.findall("joint")
        ] + [
            {pair.attrib["link1"], pair.attrib["link2"]}
            for pair in ElementTree.fromstring(srdf).findall("disable_collisions")
        ]
        allowed += [
            {f"attached {name}", link}
            for name, held in attached.items()
            for link in (held.link, *held.touch_links)
        ]
        carriers = {f"attached {name}": held.link for name, held in attached.items()}
        self._owners = owners = [model.body(body).name for body in model.geom_bodyid]
        self._pairs = [
            (a, b)
            for a, b in itertools.combinations(range(model.ngeom), 2)
            if not owners[a].startswith("object ")
            and carriers.get(owners[a], owners[a]) != carriers.get(owners[b], owners[b])
            and {owners[a], owners[b]} not in allowed
        ]

    def pose(self, state: State, link: str) -> Pose:
        """Return the pose of a link in the root link's frame."""
        self._put(state)
        body = self._data.body(link)
        w, x, y, z = body.xquat.tolist()
        return Pose(tuple(body.xpos.tolist()), (x, y, z, w))

    def contacts(self, state: State) -> list[tuple[str, str, float]]:
        """Return each contact as the link, the other link or `object NAME`, and the depth (m)."""
        self._put(state)
        gaps = (
            (a, b, mujoco.mj_geomDistance(self._model, self._data, a, b, 1e-3, None)) for a, b in self._pairs
        )
        return [(self._owners[a], self._owners[b], -gap) for a, b, gap in gaps if gap <= 0]

    def solve(self, seed: State, free: Sequence[int], link: str, goal: Pose, *, turn: bool) -> State | None:
        """Solve inverse kinematics for `link` by damped least squares, or return None.

        Only the joints whose indices are in `free` move. Unless `turn` is set, the orientation is left free.
        """
        state, rows = seed.copy(), 6 if turn else 3
        jacobian, error = np.zeros((6, len(seed))), np.zeros(6)
        for _ in range(_ITERATIONS):
            self._put(state)
            body = self._data.body(link)
            error[:3] = goal.position - body.xpos
            mujoco.mju_subQuat(error[3:], np.roll(goal.orientation, 1), body.xquat)
            error[3:] = body.xmat.reshape(3, 3) @ error[3:]
            if np.abs(error[:rows]).max() < _SOLVED:
                return state
            mujoco.mj_comPos(self._model, self._data)
            mujoco.mj_jacBody(self._model, self._data, jacobian[:3], jacobian[3:], body.id)
            used = jacobian[:rows, free]
            step = used.T @ np.linalg.solve(used @ used.T + 1e-5 * np.eye(rows), error[:rows])
            state[free] = np.clip(state[free] + step.clip(-0.3, 0.3), self.lower[free], self.upper[free])
        return None

    def _put(self, state: State) -> None:
        self._data.qpos[:] = state[self._leaders]
        mujoco.mj_kinematics(self._model, self._data)


def _attribute(robot: ElementTree.Element, joint: str, tag: str, name: str) -> str:
    element = robot.find(f"joint[@name='{joint}']/{tag}")
    return "" if element is None else element.attrib[name]


def _add_object(spec: "mujoco.MjSpec", body: "mujoco.MjsBody", solids: Sequence[Solid]) -> None:
    for index, solid in enumerate(solids):
        placed = {"pos": solid.pose.position, "quat": np.roll(solid.pose.orientation, 1)}
        if solid.mesh:
            points = [vertex[axis] for vertex in solid.mesh["vertices"] for axis in "xyz"]
            mesh = spec.add_mesh(name=f"{body.name} {index}", uservert=points)
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, **placed)
            continue
        if solid.type == BOX:
            kind, size = mujoco.mjtGeom.mjGEOM_BOX, [each / 2 for each in solid.dimensions]
        elif solid.type == SPHERE:
            kind, size = mujoco.mjtGeom.mjGEOM_SPHERE, [solid.dimensions[0], 0, 0]
        else:
            kind, size = mujoco.mjtGeom.mjGEOM_CYLINDER, [solid.dimensions[1], solid.dimensions[0] / 2, 0]
        body.add_geom(type=kind, size=size, **placed)
