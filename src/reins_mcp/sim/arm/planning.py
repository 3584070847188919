"""move_group's answers to kinematics, planning and scene requests, with the real one's pitfalls."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reins_mcp.errors import NotFoundError
from reins_mcp.kinematics.poses import Pose
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.sim.arm import SRDF, paths
from reins_mcp.sim.arm.geometry import MESH, Attached, Geometry, Solid, State
from reins_mcp.sim.ros.payloads import Message

SUCCESS, FAILURE, INVALID_GROUP, INVALID_LINK, NO_IK = 1, 99999, -15, -18, -31
ACCELERATION = 5.0
GROUPS = {"arm": ("joint1", "joint2", "joint3", "joint4"), "gripper": ("gripper_left_joint",)}
ROOT = "base_footprint"
_TIP = "end_effector_link"
_ADD, _REMOVE = 0, 1
_IK_ATTEMPTS = 40
_ROOT_IN_WORLD = Pose((1.0, 2.0, 0.0), (0.0, 0.0, 0.6, 0.8))


def code(value: int) -> Message:
    """Return the `error_code` field of a response, for a MoveItErrorCodes value."""
    return {"error_code": {"val": value}}


class Planning:
    """The planning scene and move_group's service handlers. `now` is always the current joint positions."""

    def __init__(self, urdf: str, ros_version: int, scales_cartesian: bool) -> None:
        self._urdf, self._ros_version, self._scales_cartesian = urdf, ros_version, scales_cartesian
        self.objects: dict[str, Sequence[Solid]] = {}
        self.attached: dict[str, Attached] = {}
        self.frame = ROOT
        """The planning frame."""

    def _root_in(self, frame: str) -> Pose:
        return Pose() if frame in ("", ROOT) else _ROOT_IN_WORLD

    def _start(self, now: dict[str, float], state: Message) -> tuple[Geometry, State]:
        """A joint name that the robot does not have raises NotFoundError, which kills move_group."""
        brought = {each["object"]["id"]: _attached(each) for each in state["attached_collision_objects"]}
        geometry, given = (
            Geometry(self._urdf, SRDF, dict(self.objects), self.attached | brought),
            state["joint_state"],
        )
        if unknown := set(given["name"]) - set(geometry.joints):
            raise NotFoundError(f"The model has no variable {min(unknown)}.")
        if len(given["name"]) == len(given["position"]):
            now = now | dict(zip(given["name"], given["position"], strict=True))
        return geometry, np.array([now.get(name, 0.0) for name in geometry.joints], dtype=float)

    def forward(self, now: dict[str, float], request: Message) -> Message:
        """Answer GetPositionFK. An unknown link is left out, and makes the code INVALID_LINK_NAME."""
        geometry, state = self._start(now, request["robot_state"])
        links = [link for link in request["fk_link_names"] if link in geometry.links]
        frame = request["header"]["frame_id"] or self.frame
        placed = (self._root_in(frame) @ geometry.pose(state, link) for link in links)
        poses = [{"header": {"frame_id": frame}, "pose": pose.message()} for pose in placed]
        known = links and links == request["fk_link_names"]
        return {"pose_stamped": poses, "fk_link_names": links, **code(SUCCESS if known else INVALID_LINK)}

    def inverse(self, now: dict[str, float], request: Message) -> Message:
        """Answer GetPositionIK. The solver is position-only, so it ignores the orientation."""
        ask = request["ik_request"]
        if ask["group_name"] != "arm":
            return code(INVALID_GROUP)
        geometry, start = self._start(now, ask["robot_state"])
        free, goal = _indices(geometry, "arm"), Pose.from_message(ask["pose_stamped"]["pose"])
        seeds = itertools.chain([start], paths.random_states(geometry, start, free))
        for state in _solutions(geometry, seeds, ask["ik_link_name"] or _TIP, goal, turn=False):
            if not (ask["avoid_collisions"] and geometry.contacts(state)):
                joints = {"name": geometry.joints[::-1], "position": state[::-1].tolist()}
                return {"solution": {"joint_state": joints}, **code(SUCCESS)}
        return code(NO_IK)

    def validity(self, now: dict[str, float], request: Message) -> Message:
        """Answer GetStateValidity from collisions alone. Joint limits are not checked."""
        geometry, state = self._start(now, request["robot_state"])
        contacts = [
            {"contact_body_1": _plain(other), "contact_body_2": _plain(link), "depth": depth}
            | {"body_type_1": int(other not in geometry.links)}
            for link, other, depth in geometry.contacts(state)
        ]
        return {"valid": not contacts, "contacts": contacts}

    def plan(self, now: dict[str, float], ask: Message) -> Trajectory | None:
        """Plan for the first goal of a MotionPlanRequest. Return None if there is no plan."""
        geometry, start = self._start(now, ask["start_state"])
        if ask["group_name"] not in GROUPS or not ask["goal_constraints"]:
            return None
        free = _indices(geometry, ask["group_name"])
        for goal in _goals(geometry, start, free, ask["goal_constraints"][0]):
            if path := paths.route(geometry, start, goal, free):
                return _trajectory(geometry, free, list(map(list, itertools.pairwise(path))), ask)
        return None

    def motion_plan(self, now: dict[str, float], request: Message) -> Message:
        """Answer GetMotionPlan. Every failure has the same error code."""
        trajectory = self.plan(now, request["motion_plan_request"])
        if trajectory is None:
            return {"motion_plan_response": code(FAILURE)}
        return {"motion_plan_response": {"trajectory": self.message(trajectory), **code(SUCCESS)}}

    def cartesian(self, now: dict[str, float], request: Message) -> Message:
        """Answer GetCartesianPath. The code is SUCCESS however little of the path was found."""
        if request["max_step"] <= 0 or request["group_name"] not in GROUPS or not request["waypoints"]:
            return code(FAILURE)
        geometry, start = self._start(now, request["start_state"])
        free, poses = (
            _indices(geometry, request["group_name"]),
            list(map(Pose.from_message, request["waypoints"])),
        )
        path, wanted = paths.line(
            geometry, start, free, request["link_name"] or _TIP, poses, request["max_step"]
        )
        if request["avoid_collisions"]:
            path = [start, *itertools.takewhile(lambda state: not geometry.contacts(state), path[1:])]
        trajectory = _trajectory(geometry, free, [path], request if self._scales_cartesian else {})
        return {"solution": self.message(trajectory), "fraction": (len(path) - 1) / wanted, **code(SUCCESS)}

    def message(self, trajectory: Trajectory) -> Message:
        """Return a trajectory as a RobotTrajectory message."""
        return {"joint_trajectory": trajectory.message(self._ros_version)}

    def scene(self, _: Message) -> Message:
        """Answer GetPlanningScene with all world and attached objects, whichever components were
        asked for.
        """
        objects = [
            _described(name, self.frame, self._root_in(self.frame), solids)
            for name, solids in self.objects.items()
        ]
        held = [
            {
                "link_name": each.link,
                "object": _described(name, each.link, Pose(), each.solids),
                "touch_links": each.touch_links,
            }
            for name, each in self.attached.items()
        ]
        state = {"attached_collision_objects": held}
        return {
            "scene": {
                "robot_model_name": "reins",
                "robot_state": state,
                "world": {"collision_objects": objects},
            }
        }

    def apply(self, now: dict[str, float], request: Message) -> Message:
        """Answer ApplyPlanningScene. A scene that is not a diff replaces every object."""
        scene = request["scene"]
        if not scene["is_diff"]:
            self.objects, self.attached = {}, {}
        applied = [self._attach(now, each) for each in scene["robot_state"]["attached_collision_objects"]]
        return {"success": all([*applied, *map(self.change, scene["world"]["collision_objects"])])}

    def _attach(self, now: dict[str, float], given: Message) -> bool:
        """An object that comes without shapes is taken from the world, and a detached one goes back there."""
        name, held = given["object"]["id"], _attached(given)
        geometry, state = self._start(
            now, {"joint_state": {"name": [], "position": []}, "attached_collision_objects": []}
        )
        if given["object"]["operation"] == _REMOVE:
            if was := self.attached.pop(name, None):
                self.objects[name] = _moved(was.solids, geometry.pose(state, was.link))
            return was is not None
        if held.link not in geometry.links or not (held.solids or name in self.objects):
            return False
        in_world = _moved(self.objects.pop(name, ()), geometry.pose(state, held.link).inverse())
        self.attached[name] = replace(held, solids=held.solids or in_world)
        return True

    def change(self, given: Message) -> bool:
        """Add or remove a CollisionObject, and return whether that worked.

        Removing an empty id removes all. An object can be added only in the root link's frame.
        """
        if given["operation"] == _REMOVE:
            if not given["id"]:
                self.objects = {}
            return not given["id"] or self.objects.pop(given["id"], None) is not None
        if given["operation"] != _ADD or given["header"]["frame_id"] != ROOT:
            return False
        if shapes := _solids(given):
            self.objects[given["id"]] = shapes
        return bool(shapes)


def _solids(given: Message) -> tuple[Solid, ...]:
    pairs = zip(given["primitives"], given["primitive_poses"], strict=False)
    solids = [Solid(solid["type"], tuple(solid["dimensions"]), Pose.from_message(at)) for solid, at in pairs]
    meshes = zip(given["meshes"], given["mesh_poses"], strict=False)
    solids += [Solid(MESH, (), Pose.from_message(at), mesh) for mesh, at in meshes]
    return _moved(solids, Pose.from_message(given["pose"]))


def _moved(solids: Sequence[Solid], pose: Pose) -> tuple[Solid, ...]:
    return tuple(replace(solid, pose=pose @ solid.pose) for solid in solids)


def _attached(given: Message) -> Attached:
    return Attached(given["link_name"], _solids(given["object"]), given["touch_links"])


def _plain(body: str) -> str:
    return body.removeprefix("object ").removeprefix("attached ")


def _described(name: str, frame: str, root: Pose, solids: Sequence[Solid]) -> Message:
    """The first shape's pose comes back as the object's, and each shape's relative to that."""
    pose = solids[0].pose
    return {
        "id": name,
        "header": {"frame_id": frame},
        "pose": (root @ pose).message(),
        "primitives": [
            {"type": each.type, "dimensions": each.dimensions} for each in solids if not each.mesh
        ],
        "primitive_poses": [(pose.inverse() @ each.pose).message() for each in solids if not each.mesh],
        "meshes": [each.mesh for each in solids if each.mesh],
        "mesh_poses": [(pose.inverse() @ each.pose).message() for each in solids if each.mesh],
    }


def _indices(geometry: Geometry, group: str) -> list[int]:
    return [geometry.joints.index(name) for name in GROUPS[group]]


def _solutions(
    geometry: Geometry, seeds: Iterator[State], link: str, goal: Pose, *, turn: bool
) -> Iterator[State]:
    for seed in itertools.islice(seeds, _IK_ATTEMPTS):
        if (state := geometry.solve(seed, _indices(geometry, "arm"), link, goal, turn=turn)) is not None:
            yield state


def _goals(geometry: Geometry, start: State, free: list[int], goal: Message) -> Iterator[State]:
    """A joint goal is moved within the limits. A pose goal is solved from random states, however far off."""
    if wanted := {each["joint_name"]: each["position"] for each in goal["joint_constraints"]}:
        state = np.array([wanted.get(name, at) for name, at in zip(geometry.joints, start, strict=True)])
        yield state.clip(geometry.lower, geometry.upper)
        return
    for place in goal["position_constraints"][:1]:
        if place["header"]["frame_id"] == ROOT and place["link_name"] in geometry.links:
            position = Pose.from_message(place["constraint_region"]["primitive_poses"][0]).position
            turns = [Pose.from_message(each).orientation for each in goal["orientation_constraints"]]
            seeds = paths.random_states(geometry, start, free)
            yield from _solutions(
                geometry, seeds, place["link_name"], Pose(position, *turns[:1]), turn=bool(turns)
            )


def _trajectory(geometry: Geometry, free: list[int], legs: list[paths.Path], ask: Message) -> Trajectory:
    """Time the legs, with a stop after each. A scaling factor that is missing, 0 or over 1 means
    full speed.
    """
    factors = (ask.get(f"max_{kind}_scaling_factor", math.inf) for kind in ("velocity", "acceleration"))
    velocity, acceleration = (factor if 0 < factor <= 1 else 1.0 for factor in factors)
    points: list[tuple[float, tuple[float, ...], tuple[float, ...]]] = []
    for leg in legs:
        began = points.pop()[0] if points else 0.0
        for time, at, speed in paths.timed(leg, geometry.speeds * velocity, ACCELERATION * acceleration):
            points.append((began + time, tuple(at[free].tolist()), tuple(speed[free].tolist())))
    times, positions, velocities = zip(*points, strict=True)
    return Trajectory(tuple(geometry.joints[index] for index in free), times, positions, velocities)
