"""move_group's answers to kinematics, planning and scene requests, with the traps that the real one has.

The geometry is Reins' own planner. What this stands in for is MoveIt's interface and its behaviour.
"""

import math
from dataclasses import replace

from reins_mcp.errors import NoSolutionError, ReinsError
from reins_mcp.kinematics import planner
from reins_mcp.kinematics.model import Model
from reins_mcp.kinematics.poses import Pose, Target, link_pose
from reins_mcp.kinematics.problem import Problem
from reins_mcp.kinematics.scene import DIMENSIONS, Obstacle, Shape
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.sim.ros.payloads import Message

SUCCESS, FAILURE, INVALID_GROUP, INVALID_LINK, NO_IK = 1, 99999, -15, -18, -31
_ADD, _REMOVE = 0, 1
_KINDS = list(DIMENSIONS)
_ROOT_IN_WORLD = Pose((1.0, 2.0, 0.0), (0.0, 0.0, 0.6, 0.8))


def code(value: int) -> Message:
    return {"error_code": {"val": value}}


class Planning:
    def __init__(self, model: Model, ros_version: int, scales_cartesian: bool) -> None:
        self.model, self._ros_version, self._scales_cartesian = model, ros_version, scales_cartesian
        self.objects: dict[str, Obstacle] = {}
        self.frame = model.urdf.root
        """The planning frame."""

    def _root_in(self, frame: str) -> Pose:
        return Pose() if frame in ("", self.model.urdf.root) else _ROOT_IN_WORLD

    def _problem(self, now: dict[str, float], state: Message, group: str) -> Problem:
        """A joint name that the robot does not have raises NotFoundError, which kills move_group."""
        given = state["joint_state"]
        for name in set(given["name"]) - set(self.model.urdf.joints):
            self.model.limits_of(name)
        if len(given["name"]) == len(given["position"]):
            now = now | dict(zip(given["name"], given["position"], strict=True))
        joints = self.model.groups[group].joints if group in self.model.groups else tuple(self.model.limits)
        return Problem(self.model, joints, self.model.rest() | now, tuple(self.objects.values()))

    def forward(self, now: dict[str, float], request: Message) -> Message:
        state, urdf = self._problem(now, request["robot_state"], "").start, self.model.urdf
        links = [link for link in request["fk_link_names"] if link in urdf.links]
        frame = request["header"]["frame_id"] or self.frame
        placed = (self._root_in(frame) @ link_pose(urdf, link, state) for link in links)
        poses = [{"header": {"frame_id": frame}, "pose": pose.message()} for pose in placed]
        known = links and links == request["fk_link_names"]
        return {"pose_stamped": poses, "fk_link_names": links, **code(SUCCESS if known else INVALID_LINK)}

    def inverse(self, now: dict[str, float], request: Message) -> Message:
        """The solver is position-only, so it succeeds whatever the orientation."""
        ask = request["ik_request"]
        if ask["group_name"] != "arm":
            return code(INVALID_GROUP)
        problem = self._problem(now, ask["robot_state"], "arm")
        target = Target(Pose.from_message(ask["pose_stamped"]["pose"]).position)
        try:
            link = ask["ik_link_name"] or "end_effector_link"
            state = {**problem.start, **planner.solve_pose(problem, link, target, ask["avoid_collisions"])}
        except NoSolutionError:
            return code(NO_IK)
        names = sorted(state)
        return {
            "solution": {"joint_state": {"name": names, "position": [state[n] for n in names]}},
            **code(SUCCESS),
        }

    def validity(self, now: dict[str, float], request: Message) -> Message:
        """Joint limits are not looked at."""
        found = planner.contacts_at_start(self._problem(now, request["robot_state"], request["group_name"]))
        contacts = [
            {"contact_body_1": c.second, "contact_body_2": c.first, "depth": c.depth_m}
            | {"body_type_1": int(c.second in self.objects)}
            for c in found
        ]
        return {"valid": not contacts, "contacts": contacts}

    def plan(self, now: dict[str, float], ask: Message) -> Trajectory | None:
        problem = _scaled(self._problem(now, ask["start_state"], ask["group_name"]), ask)
        problem = replace(problem, time_sec=ask["allowed_planning_time"] or 1.0)
        try:
            goal = ask["goal_constraints"][0]
            if goal["joint_constraints"]:
                wanted = {}
                for each in goal["joint_constraints"]:
                    limits = self.model.limits_of(each["joint_name"])
                    wanted[each["joint_name"]] = min(max(each["position"], limits.lower), limits.upper)
                return planner.plan_to_joints(problem, {**problem.start, **wanted}).trajectory
            place = goal["position_constraints"][0]
            position = Pose.from_message(place["constraint_region"]["primitive_poses"][0]).position
            turns = [Pose.from_message(each).orientation for each in goal["orientation_constraints"]]
            if place["header"]["frame_id"] != self.model.urdf.root:
                return None
            return planner.plan_to_pose(problem, place["link_name"], Target(position, *turns[:1])).trajectory
        except (ReinsError, IndexError):
            return None

    def motion_plan(self, now: dict[str, float], request: Message) -> Message:
        """Every failure has the same code."""
        trajectory = self.plan(now, request["motion_plan_request"])
        if trajectory is None:
            return {"motion_plan_response": code(FAILURE)}
        return {"motion_plan_response": {"trajectory": self.message(trajectory), **code(SUCCESS)}}

    def cartesian(self, now: dict[str, float], request: Message) -> Message:
        """The code is SUCCESS however little of the path was found."""
        if request["max_step"] <= 0:
            return code(FAILURE)
        problem = self._problem(now, request["start_state"], request["group_name"])
        problem = _scaled(problem, request) if self._scales_cartesian else problem
        problem = problem if request["avoid_collisions"] else replace(problem, obstacles=())
        link = request["link_name"] or "end_effector_link"
        poses = [Pose.from_message(each) for each in request["waypoints"]]
        targets, fraction = [Target(pose.position, pose.orientation) for pose in poses], 1.0
        try:
            trajectory = planner.plan_line(problem, link, targets).trajectory
        except NoSolutionError as error:
            fraction = error.data.get("fraction", 0.0)
            trajectory = Trajectory(
                problem.joints, (0.0,), (tuple(problem.start[j] for j in problem.joints),)
            )
        return {"solution": self.message(trajectory), "fraction": fraction, **code(SUCCESS)}

    def message(self, trajectory: Trajectory) -> Message:
        return {"joint_trajectory": trajectory.message(self._ros_version)}

    def scene(self, _: Message) -> Message:
        objects = []
        for obstacle in self.objects.values():
            # The first shape's pose comes back as the object's, and each shape's relative to that.
            pose = obstacle.shapes[0].pose
            objects.append(
                {
                    "id": obstacle.id,
                    "header": {"frame_id": self.frame},
                    "pose": (self._root_in(self.frame) @ pose).message(),
                    "primitives": [
                        {"type": _KINDS.index(s.kind) + 1, "dimensions": s.dimensions}
                        for s in obstacle.shapes
                    ],
                    "primitive_poses": [(pose.inverse() @ s.pose).message() for s in obstacle.shapes],
                }
            )
        return {"scene": {"robot_model_name": "reins", "world": {"collision_objects": objects}}}

    def apply(self, request: Message) -> Message:
        if not request["scene"]["is_diff"]:
            self.objects = {}
        applied = [self.change(each) for each in request["scene"]["world"]["collision_objects"]]
        return {"success": all(applied)}

    def change(self, given: Message) -> bool:
        if given["operation"] == _REMOVE:
            if not given["id"]:
                self.objects = {}
            return not given["id"] or self.objects.pop(given["id"], None) is not None
        if given["operation"] != _ADD or given["header"]["frame_id"] != self.model.urdf.root:
            return False
        pose = Pose.from_message(given["pose"])
        shapes = tuple(
            Shape(_KINDS[solid["type"] - 1], tuple(solid["dimensions"]), pose @ Pose.from_message(at))
            for solid, at in zip(given["primitives"], given["primitive_poses"], strict=False)
        )
        if shapes:
            self.objects[given["id"]] = Obstacle(given["id"], shapes)
        return bool(shapes)


def _scaled(problem: Problem, ask: Message) -> Problem:
    """A factor that is left out, zero or over 1 means full speed."""
    factors = (ask.get(f"max_{kind}_scaling_factor", math.inf) for kind in ("velocity", "acceleration"))
    velocity, acceleration = (factor if 0 < factor <= 1 else 1.0 for factor in factors)
    return replace(problem, velocity_scaling=velocity, acceleration_scaling=acceleration)
