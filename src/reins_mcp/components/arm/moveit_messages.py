"""Building MoveIt's requests and reading its replies.

Each request has only fields that MoveIt 1, Humble and Jazzy all have, except the scaling of a Cartesian path.
"""

import struct
from collections.abc import Iterable, Sequence

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.kinematics.poses import Pose, Positions, Target
from reins_mcp.kinematics.problem import ORIENTATION_TOLERANCE_RAD, POSITION_TOLERANCE_M, STEP_M, Problem
from reins_mcp.kinematics.scene import DIMENSIONS, AttachedObject, Mesh, Obstacle, Shape
from reins_mcp.links.writes import Message

SUCCESS, PREEMPTED = 1, -7
ADD, REMOVE = 0, 1
SCENE_COMPONENTS = 4 | 16 | 128 | 256
"""Attached objects, object geometry, allowed collisions and padding. An octomap changes with every scan."""
_KINDS = list(DIMENSIONS)  # In the order of SolidPrimitive's numbers, from 1.
_SPHERE = 2
_JOINT_TOLERANCE = 1e-4
_MEANINGS = {
    -1: "planning failed",
    -2: "the plan is invalid",
    -3: "the surroundings changed",
    -4: "the controller failed, or the arm was not at the plan's start",
    -6: "it timed out",
    -7: "it was stopped",
    -10: "the start is in collision",
    -12: "the goal is in collision",
    -15: "it does not know the group",
    -16: "the goal constraints are invalid",
    -17: "the robot state is invalid",
    -18: "it does not know the link",
    -21: "a frame cannot be transformed",
    -23: "its robot state is stale",
    -26: "the start is invalid",
    -27: "the goal is invalid",
    -31: "there is no IK solution",
}


def code_of(reply: Message) -> int:
    """The MoveItErrorCodes value of a reply, or 0 if it has none."""
    return int(reply.get("error_code", {}).get("val", 0))


def meaning(code: int) -> str:
    """A MoveItErrorCodes value in words, followed by its number."""
    return f"{_MEANINGS.get(code, 'it failed')} (code {code})"


def robot_state(problem: Problem) -> Message:
    """The problem's start as a RobotState, with the objects that MoveIt's scene does not have.

    It is a diff, since attached objects would otherwise be dropped. An unknown joint name raises here,
    because it would crash move_group.
    """
    names = [name for name in problem.start if problem.model.limits_of(name)]
    state = {"is_diff": True, "joint_state": {"name": names, "position": [problem.start[n] for n in names]}}
    # A request cannot add to the world, but an object that is attached to the root stands just as still.
    urdf = problem.model.urdf
    still = tuple(link for link in urdf.links if not {j.name for j in urdf.chain(link)} & set(problem.joints))
    extra = [
        *problem.held,
        *(AttachedObject(each.id, urdf.root, each.shapes, still) for each in problem.obstacles),
    ]
    unlisted = [attached(each, is_new=True) for each in extra if each.id in problem.unlisted]
    return state | ({"attached_collision_objects": unlisted} if unlisted else {})


def attached(held: AttachedObject, *, is_new: bool) -> Message:
    """An AttachedCollisionObject.

    Unless `is_new` it has no shapes, and MoveIt then takes the object of that id from its world, with its
    meshes.
    """
    given = _added(held.id, held.shapes if is_new else ())
    return {
        "link_name": held.link,
        "object": {"header": {"frame_id": held.link}, **given},
        "touch_links": list(held.touch_links),
    }


def _added(object_id: str, shapes: Sequence[Shape]) -> Message:
    solids = [shape for shape in shapes if not shape.mesh]
    return {
        "id": object_id,
        "operation": ADD,
        "pose": Pose().message(),
        "primitives": [
            {
                "type": _KINDS.index("box" if s.kind == "mesh" else s.kind) + 1,
                "dimensions": list(s.dimensions),
            }
            for s in solids
        ],
        "primitive_poses": [shape.pose.message() for shape in solids],
        "meshes": [_mesh(shape.mesh) for shape in shapes if shape.mesh],
        "mesh_poses": [shape.pose.message() for shape in shapes if shape.mesh],
    }


def _mesh(mesh: Mesh) -> Message:
    return {
        "vertices": [{"x": x, "y": y, "z": z} for x, y, z in struct.iter_unpack("3d", mesh.vertices)],
        "triangles": [{"vertex_indices": list(each)} for each in struct.iter_unpack("3I", mesh.triangles)],
    }


def _header(problem: Problem) -> Message:
    return {"frame_id": problem.model.urdf.root}


def _scaling(problem: Problem) -> Message:
    """The scaling factors of a request. If they are left out, MoveIt uses full speed."""
    return {
        "max_velocity_scaling_factor": problem.velocity_scaling,
        "max_acceleration_scaling_factor": problem.acceleration_scaling,
    }


def ik_request(problem: Problem, group: str, link: str, pose: Pose, avoid: bool) -> Message:
    """A GetPositionIK request for a pose in the root link's frame, seeded with the start state."""
    request = {
        "group_name": group,
        "robot_state": robot_state(problem),
        "avoid_collisions": avoid,
        "ik_link_name": link,
        "pose_stamped": {"header": _header(problem), "pose": pose.message()},
        "timeout": 1,  # MoveIt 2 reads only the whole seconds.
    }
    return {"ik_request": request}


def joint_goal(goal: Positions) -> Message:
    """The Constraints message for a goal in joint space."""
    rest = {"tolerance_above": _JOINT_TOLERANCE, "tolerance_below": _JOINT_TOLERANCE, "weight": 1.0}
    return {"joint_constraints": [{"joint_name": name, "position": at, **rest} for name, at in goal.items()]}


def pose_goal(problem: Problem, link: str, target: Target) -> Message:
    """The Constraints message for a pose of `link`.

    The position and the orientation share one message, because separate ones would be alternatives.
    """
    common = {"header": _header(problem), "link_name": link, "weight": 1.0}
    region = {
        "primitives": [{"type": _SPHERE, "dimensions": [POSITION_TOLERANCE_M / 2]}],
        "primitive_poses": [Pose(target.position).message()],
    }
    goal = {"position_constraints": [{**common, "constraint_region": region}]}
    if target.orientation:
        tolerances = {f"absolute_{axis}_axis_tolerance": ORIENTATION_TOLERANCE_RAD / 2 for axis in "xyz"}
        orientation = Pose(orientation=target.orientation).message()["orientation"]
        goal["orientation_constraints"] = [{**common, "orientation": orientation, **tolerances}]
    return goal


def plan_request(problem: Problem, group: str, goal: Message) -> Message:
    """A MotionPlanRequest from the problem's start to the Constraints in `goal`."""
    return {
        "group_name": group,
        "start_state": robot_state(problem),
        "goal_constraints": [goal],
        "num_planning_attempts": 1,
        "allowed_planning_time": problem.time_sec,
        **_scaling(problem),
    }


def cartesian_request(
    problem: Problem, group: str, link: str, poses: Sequence[Pose], scalable: bool
) -> Message:
    """A GetCartesianPath request. `scalable` says whether this MoveIt has the scaling fields."""
    return {
        "header": _header(problem),
        "start_state": robot_state(problem),
        "group_name": group,
        "link_name": link,
        "waypoints": [pose.message() for pose in poses],
        "max_step": STEP_M,
        "avoid_collisions": True,
        **(_scaling(problem) if scalable else {}),
    }


def scene_change(frame: str, added: Iterable[Obstacle] = (), removed: Iterable[str] = ()) -> Message:
    """An ApplyPlanningScene request. It is a diff, because anything else replaces the whole scene."""
    objects: list[Message] = [{"id": name, "operation": REMOVE} for name in removed]
    objects += [_added(obstacle.id, obstacle.shapes) for obstacle in added]
    if not all(each["id"] for each in objects):
        raise InvalidArgumentError("An object's id cannot be empty: to MoveIt that means every object.")
    world = {"collision_objects": [{"header": {"frame_id": frame}, **each} for each in objects]}
    return {"scene": {"is_diff": True, "robot_state": {"is_diff": True}, "world": world}}


def read_object(message: Message, frame: Pose) -> Obstacle:
    """Convert a CollisionObject, whose header's frame has the pose `frame`, to an obstacle.

    A mesh is read as its bounding box, without its triangles. Planes are left out.
    """
    pose = frame @ Pose.from_message(message.get("pose", {}))
    shapes = [
        Shape(_KINDS[solid["type"] - 1], tuple(solid["dimensions"]), pose @ Pose.from_message(at))
        for solid, at in zip(message["primitives"], message["primitive_poses"], strict=False)
        if 1 <= solid["type"] <= len(_KINDS)
    ]
    for mesh, at in zip(message["meshes"], message["mesh_poses"], strict=False):
        axes = [[vertex[axis] for vertex in mesh["vertices"]] or [0.0] for axis in "xyz"]
        centre = Pose(tuple((min(values) + max(values)) / 2 for values in axes))
        size = tuple(max(values) - min(values) for values in axes)
        shapes.append(Shape("mesh", size, pose @ Pose.from_message(at) @ centre))
    return Obstacle(message["id"], tuple(shapes))
